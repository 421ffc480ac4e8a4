/* The model's lifetime, its parameters and its guard. */
#include "compiler/affine/codegen.h"
#include "compiler/affine/extract.h"

/* isl counts allocations and pivots, about three million in a second. */
enum { OPERATIONS_TO_BUILD = 400 * 1000, OPERATIONS_TO_SCHEDULE = 4 * 1000 * 1000 };

static void free_set(void *set)
{
    isl_set_free(set);
}

static void free_map(void *map)
{
    isl_map_free(map);
}

struct model *model_new(struct stmt *tree)
{
    g_autoptr(Model) model = g_new0(struct model, 1);
    model->isl = isl_ctx_alloc();
    isl_options_set_on_error(model->isl, ISL_ON_ERROR_CONTINUE);
    isl_ctx_set_max_operations(model->isl, OPERATIONS_TO_BUILD);
    model->tree = tree;
    model->region = region_new(tree);
    model->guard = guard_new();
    model->statements = g_ptr_array_new();
    model->arrays = g_ptr_array_new();
    model->dims = g_ptr_array_new();
    model->temporaries = g_hash_table_new(NULL, NULL);
    model->required = g_hash_table_new(NULL, NULL);
    model->kept_sets = g_ptr_array_new_with_free_func(free_set);
    model->kept_maps = g_ptr_array_new_with_free_func(free_map);

    extract_statements(model);
    if (!model_failed(model))
        model_find_references(model);
    if (model_failed(model) || !guard_require_apart(model->guard, model->region))
        return NULL;
    return g_steal_pointer(&model);
}

void model_extend_budget(struct model *model)
{
    isl_ctx_set_max_operations(model->isl, OPERATIONS_TO_SCHEDULE);
}

void model_free(struct model *model)
{
    g_ptr_array_unref(model->kept_sets);
    g_ptr_array_unref(model->kept_maps);
    g_hash_table_unref(model->required);
    g_hash_table_unref(model->temporaries);
    g_ptr_array_unref(model->dims);
    g_ptr_array_unref(model->arrays);
    g_ptr_array_unref(model->statements);
    region_free(model->region);
    isl_ctx_free(model->isl);
    g_free(model);
}

bool model_failed(const struct model *model)
{
    return model->refused || isl_ctx_last_error(model->isl) != isl_error_none;
}

isl_set *model_keep_set(struct model *model, isl_set *set)
{
    model->refused |= !set;
    g_ptr_array_add(model->kept_sets, set);
    return set;
}

isl_map *model_keep_map(struct model *model, isl_map *map)
{
    model->refused |= !map;
    g_ptr_array_add(model->kept_maps, map);
    return map;
}

struct statement *model_add_statement(struct model *model, const struct statement *shape,
                                      isl_set *domain)
{
    struct statement *statement = arena_copy(shape, sizeof *shape);
    statement->index = (int)model->statements->len;
    /* The number of sets kept so far makes a name that no earlier statement has had. */
    isl_id *id = isl_id_alloc(model->isl, arena_printf("S%u", model->kept_sets->len), statement);
    statement->domain = model_keep_set(model, isl_set_set_tuple_id(domain, id));
    g_ptr_array_add(model->statements, statement);
    model->refused |= model->statements->len > MODEL_MAX_STATEMENTS;
    return statement;
}

struct array *model_add_temporary(struct model *model, struct var *var, int key_count,
                                  struct dim *const *keys)
{
    struct array *array = NEW(struct array);
    array->is_temporary = true;
    array->key_count = key_count;
    for (int i = 0; i < key_count; i++)
        array->keys[i] = keys[i];
    g_hash_table_insert(model->temporaries, var, array);
    return array;
}

static void require(struct model *model, struct expr *condition)
{
    if (g_hash_table_add(model->required, condition))
        model->refused |= !guard_require(model->guard, condition);
}

void model_exclude(struct model *model, isl_set *violations)
{
    g_autoptr(isl_set) when = isl_set_coalesce(isl_set_params(violations));
    if (isl_set_is_empty(when) != isl_bool_true)
        require(model, expr_unary(OP_NOT, codegen_condition(model, when, NULL)));
}

struct statement *model_statement(const struct model *model, int index)
{
    return g_ptr_array_index(model->statements, index);
}

int statement_find_dim(const struct statement *statement, const struct dim *dim)
{
    for (int i = 0; i < statement->depth; i++)
        if (statement->dims[i] == dim)
            return i;
    return -1;
}

struct reference *statement_find_read(const struct statement *statement, const struct expr *lvalue)
{
    FOR_EACH(struct reference, read, statement->reads)
        if (read->lvalue == lvalue)
            return read;
    return NULL;
}

bool statement_uses(const struct statement *statement, const struct array *array)
{
    FOR_EACH(struct reference, reference, statement->references)
        if (reference->array == array)
            return true;
    return false;
}

void statement_replace(struct statement *statement, struct expr *part, struct expr *value)
{
    if (statement->condition)
        statement->condition = expr_replace(statement->condition, part, value);
    statement->target = expr_replace(statement->target, part, value);
    statement->value = expr_replace(statement->value, part, value);
}

bool reference_follows(const struct reference *reference, const struct dim *dim)
{
    for (int i = 0; i < reference->array->key_count; i++)
        if (reference->array->keys[i] == dim)
            return true;
    return expr_mentions(reference->lvalue, dim->var);
}

isl_set *reference_range(const struct reference *reference, isl_set *instances)
{
    return isl_set_apply(isl_set_copy(instances), isl_map_copy(reference->elements));
}

int statement_common_depth(const struct statement *a, const struct statement *b)
{
    int depth = 0;
    while (depth < MIN(a->depth, b->depth) && a->positions[depth] == b->positions[depth])
        depth++;
    return depth;
}

isl_id *model_parameter(struct model *model, struct expr *value)
{
    return isl_id_alloc(model->isl, arena_printf("p%d", value->id), value);
}

/* The new code computes bounds that the old did not, such as the end of a tile. They cannot
 * overflow if each parameter leaves an eighth of an index's bits free. */
static void require_headroom(struct model *model, struct expr *value)
{
    int64_t limit = (int64_t)1 << (7 * type_index()->size);
    struct range range = range_of_expr(value);
    if (range.low < -limit)
        require(model, expr_binary_int(OP_GE, value, -limit));
    if (range.high > limit)
        require(model, expr_binary_int(OP_LE, value, limit));
}

static bool is_dim(struct expr *expr, void *data)
{
    const struct model *model = data;
    FOR_EACH(struct dim, dim, model->dims)
        if (expr == expr_var(dim->var))
            return true;
    return false;
}

/* The product of a term's atoms. */
static isl_pw_aff *affine_product(struct model *model, isl_space *space, struct dim *const *dims,
                                  struct term term)
{
    for (int i = 0; term.degree == 1 && i < isl_space_dim(space, isl_dim_set); i++)
        if (term.atoms[0] == expr_var(dims[i]->var))
            return isl_pw_aff_var_on_domain(isl_local_space_from_space(isl_space_copy(space)),
                                            isl_dim_set, i);
    isl_set *everywhere = isl_set_universe(isl_space_copy(space));
    if (term.degree == 0)
        return isl_pw_aff_val_on_domain(everywhere, isl_val_one(model->isl));
    term.coefficient = 1;
    struct expr *value = poly_to_expr(poly_of_term(&term), type_index());
    if (expr_any(value, is_dim, model) || !region_is_invariant(model->region, value)) {
        isl_set_free(everywhere);
        return NULL;
    }
    require_headroom(model, value);
    return isl_pw_aff_param_on_domain_id(everywhere, model_parameter(model, value));
}

isl_pw_aff *model_affine(struct model *model, isl_space *space, struct dim *const *dims,
                         const struct poly *value)
{
    if (!value)
        return NULL;
    isl_pw_aff *sum = isl_pw_aff_zero_on_domain(isl_local_space_from_space(isl_space_copy(space)));
    for (int i = 0; i < value->count; i++) {
        isl_pw_aff *product = affine_product(model, space, dims, value->terms[i]);
        if (!product)
            return isl_pw_aff_free(sum);
        isl_val *factor = isl_val_int_from_si(model->isl, value->terms[i].coefficient);
        sum = isl_pw_aff_add(sum, isl_pw_aff_scale_val(product, factor));
    }
    return sum;
}

struct poly *lvalue_stride(struct expr *lvalue, struct var *var)
{
    struct address address = address_of_lvalue(lvalue, NULL);
    struct poly *stride, *rest;
    if (expr_mentions(address.base, var) ||
        !poly_split(address.offset, expr_var(var), &stride, &rest) || poly_mentions(rest, var) ||
        poly_mentions(stride, var))
        return NULL;
    return stride;
}
