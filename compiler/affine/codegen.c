/* Translates the syntax trees that isl generates. */
#include "compiler/affine/codegen.h"

#include "compiler/affine/storage.h"

#include <stdlib.h>

struct translator {
    struct model *model;
    GHashTable *counters; /* from the names of isl's iterators to expressions */
    instance_emitter *emit;
    void *data;
};

struct expr *index_constant(int64_t value)
{
    return expr_int(type_index(), value);
}

struct expr *index_add(struct expr *a, struct expr *b)
{
    return expr_binary(OP_ADD, a, b);
}

struct expr *index_sub(struct expr *a, struct expr *b)
{
    return expr_binary(OP_SUB, a, b);
}

struct expr *index_mul(struct expr *a, struct expr *b)
{
    return expr_binary(OP_MUL, a, b);
}

struct expr *index_min(struct expr *a, struct expr *b)
{
    return expr_binary(OP_MIN, a, b);
}

struct expr *index_plus(struct expr *a, int64_t constant)
{
    return expr_binary_int(constant < 0 ? OP_SUB : OP_ADD, a, ABS(constant));
}

struct expr *index_ceil_div(struct expr *a, struct expr *b)
{
    return expr_binary(OP_DIV, index_add(a, index_plus(b, -1)), b);
}

struct expr *index_tidy(struct expr *value)
{
    return poly_to_expr(poly_from_expr(value, NULL), type_index());
}

static struct expr *tidy_subscript(struct expr *expr, G_GNUC_UNUSED void *data)
{
    if (expr->kind != EXPR_INDEX)
        return NULL;
    return expr_index(subscripts_tidy(expr->operands[0]),
                      index_tidy(subscripts_tidy(expr->operands[1])));
}

struct expr *subscripts_tidy(struct expr *expr)
{
    return expr_map(expr, tidy_subscript, NULL);
}

struct expr *block_let_index(struct stmt *block, const char *name, struct expr *value)
{
    return value->count ? block_let(block, name, value) : value;
}

struct stmt *block_loop(struct stmt *block, const char *name, struct span span, int64_t step)
{
    struct stmt *loop =
        stmt_for(block->loc, var_new(name, type_index()), span.lower, span.upper, step, NULL);
    block_append(block, loop);
    return loop;
}

struct stmt *block_plain_loop(struct stmt *block, const char *name, struct span span, int64_t step)
{
    struct stmt *loop = block_loop(block, name, span, step);
    loop->pragma = "unroll(disable) vectorize(disable)";
    return loop;
}

struct expr *span_whole_end(struct span span, int64_t step)
{
    return index_sub(span.upper,
                     expr_binary_int(OP_AND, index_sub(span.upper, span.lower), step - 1));
}

struct stmt *block_when(struct stmt *block, struct expr *condition)
{
    if (expr_is_int(condition, 1))
        return block;
    struct stmt *branch = stmt_if(block->loc, condition, NULL, NULL);
    block_append(block, branch);
    return branch->body;
}

static struct expr *give_up(struct translator *translator)
{
    translator->model->refused = true;
    return index_constant(1);
}

static enum op binary_op(enum isl_ast_expr_op_type type)
{
    static const enum op ops[] = {
        [isl_ast_expr_op_and] = OP_LOGICAL_AND,
        [isl_ast_expr_op_and_then] = OP_LOGICAL_AND,
        [isl_ast_expr_op_or] = OP_LOGICAL_OR,
        [isl_ast_expr_op_or_else] = OP_LOGICAL_OR,
        [isl_ast_expr_op_max] = OP_MAX,
        [isl_ast_expr_op_min] = OP_MIN,
        [isl_ast_expr_op_add] = OP_ADD,
        [isl_ast_expr_op_sub] = OP_SUB,
        [isl_ast_expr_op_mul] = OP_MUL,
        [isl_ast_expr_op_div] = OP_DIV,
        [isl_ast_expr_op_fdiv_q] = OP_FLOOR_DIV,
        [isl_ast_expr_op_pdiv_q] = OP_DIV,
        [isl_ast_expr_op_pdiv_r] = OP_MOD,
        [isl_ast_expr_op_zdiv_r] = OP_MOD,
        [isl_ast_expr_op_eq] = OP_EQ,
        [isl_ast_expr_op_le] = OP_LE,
        [isl_ast_expr_op_lt] = OP_LT,
        [isl_ast_expr_op_ge] = OP_GE,
        [isl_ast_expr_op_gt] = OP_GT,
    };
    return type >= 0 && type < (int)G_N_ELEMENTS(ops) ? ops[type] : OP_NONE;
}

static struct expr *translate(struct translator *translator, isl_ast_expr *taken);

static struct expr *translate_operand(struct translator *translator, isl_ast_expr *expr, int at)
{
    return translate(translator, isl_ast_expr_op_get_arg(expr, at));
}

static struct expr *translate_operation(struct translator *translator, isl_ast_expr *expr)
{
    enum isl_ast_expr_op_type type = isl_ast_expr_op_get_type(expr);
    struct expr *result = translate_operand(translator, expr, 0);
    if (type == isl_ast_expr_op_minus)
        return expr_unary(OP_NEGATE, result);
    if (type == isl_ast_expr_op_cond || type == isl_ast_expr_op_select)
        return expr_select(result, translate_operand(translator, expr, 1),
                           translate_operand(translator, expr, 2));
    if (binary_op(type) == OP_NONE)
        return give_up(translator);
    for (int i = 1; i < isl_ast_expr_op_get_n_arg(expr); i++)
        result = expr_binary(binary_op(type), result, translate_operand(translator, expr, i));
    return result;
}

static struct expr *translate(struct translator *translator, isl_ast_expr *taken)
{
    g_autoptr(isl_ast_expr) expr = taken;
    switch (isl_ast_expr_get_type(expr)) {
    case isl_ast_expr_int: {
        g_autoptr(isl_val) value = isl_ast_expr_int_get_val(expr);
        long number = isl_val_get_num_si(value);
        if (number < type_min(type_index()) || number > type_max(type_index()))
            return give_up(translator);
        return index_constant(number);
    }
    case isl_ast_expr_id: {
        g_autoptr(isl_id) id = isl_ast_expr_id_get_id(expr);
        struct expr *parameter = isl_id_get_user(id);
        return parameter ? parameter
                         : g_hash_table_lookup(translator->counters, isl_id_get_name(id));
    }
    case isl_ast_expr_op:
        return translate_operation(translator, expr);
    default:
        return give_up(translator);
    }
}

/* Takes `parameters`, a space that has those of the object to be translated. */
static isl_ast_build *new_build(isl_space *parameters, isl_set *context)
{
    isl_set *known = isl_set_universe(isl_space_params(parameters));
    if (context)
        known = isl_set_intersect(known, isl_set_copy(context));
    return isl_ast_build_from_context(known);
}

struct expr *codegen_condition(struct model *model, isl_set *parameters, isl_set *context)
{
    g_autoptr(isl_ast_build) build = new_build(isl_set_get_space(parameters), context);
    isl_set *set = isl_set_copy(parameters);
    if (context)
        set = isl_set_gist(set, isl_set_copy(context));
    isl_ast_expr *holds = isl_ast_build_expr_from_set(build, isl_set_coalesce(set));
    return expr_cast(type_int(), translate(&(struct translator){ .model = model }, holds));
}

/* A function of the parameters, where it is defined. Takes it. */
static struct expr *codegen_value(struct model *model, isl_pw_aff *value, isl_set *context)
{
    g_autoptr(isl_ast_build) build = new_build(isl_pw_aff_get_domain_space(value), context);
    return translate(&(struct translator){ .model = model },
                     isl_ast_build_expr_from_pw_aff(build, isl_pw_aff_coalesce(value)));
}

struct span codegen_span(struct model *model, isl_set *set, int dimension, isl_set *context)
{
    struct expr *first =
        codegen_value(model, isl_set_dim_min(isl_set_copy(set), dimension), context);
    struct expr *last =
        codegen_value(model, isl_set_dim_max(isl_set_copy(set), dimension), context);
    return (struct span){ first, index_plus(last, 1) };
}

static void translate_node(struct translator *translator, struct stmt *block, isl_ast_node *taken);

static void translate_loop(struct translator *translator, struct stmt *block, isl_ast_node *node)
{
    g_autoptr(isl_ast_expr) iterator = isl_ast_node_for_get_iterator(node);
    g_autoptr(isl_id) id = isl_ast_expr_id_get_id(iterator);
    g_autoptr(isl_ast_expr) test = isl_ast_node_for_get_cond(node);
    struct expr *step = translate(translator, isl_ast_node_for_get_inc(node));
    struct span span = { translate(translator, isl_ast_node_for_get_init(node)),
                         translate_operand(translator, test, 1) };
    if (isl_ast_expr_op_get_type(test) == isl_ast_expr_op_le)
        span.upper = index_plus(span.upper, 1);
    else if (isl_ast_expr_op_get_type(test) != isl_ast_expr_op_lt)
        give_up(translator);
    if (model_failed(translator->model))
        return;

    const char *name = g_intern_string(isl_id_get_name(id));
    struct stmt *loop = block_loop(block, name, span, step->value);
    g_hash_table_insert(translator->counters, (void *)name, expr_var(loop->var));
    translate_node(translator, loop->body, isl_ast_node_for_get_body(node));
}

static void translate_instance(struct translator *translator, struct stmt *block,
                               isl_ast_node *node)
{
    g_autoptr(isl_ast_expr) call = isl_ast_node_user_get_expr(node);
    g_autoptr(isl_ast_expr) callee = isl_ast_expr_op_get_arg(call, 0);
    g_autoptr(isl_id) id = isl_ast_expr_id_get_id(callee);
    g_autoptr(GPtrArray) at = g_ptr_array_new();
    for (int i = 1; i < isl_ast_expr_op_get_n_arg(call); i++)
        g_ptr_array_add(at, translate_operand(translator, call, i));
    if (model_failed(translator->model))
        return;
    if (translator->emit)
        translator->emit(block, isl_id_get_user(id), (struct expr **)at->pdata, translator->data);
    else
        statement_emit(block, isl_id_get_user(id), (struct expr **)at->pdata);
}

static void translate_node(struct translator *translator, struct stmt *block, isl_ast_node *taken)
{
    g_autoptr(isl_ast_node) node = taken;
    switch (isl_ast_node_get_type(node)) {
    case isl_ast_node_for:
        translate_loop(translator, block, node);
        break;
    case isl_ast_node_if: {
        struct expr *condition = translate(translator, isl_ast_node_if_get_cond(node));
        struct stmt *branch = stmt_if(block->loc, condition, NULL, NULL);
        block_append(block, branch);
        translate_node(translator, branch->body, isl_ast_node_if_get_then_node(node));
        if (isl_ast_node_if_has_else_node(node) == isl_bool_true)
            translate_node(translator, branch->otherwise, isl_ast_node_if_get_else_node(node));
        break;
    }
    case isl_ast_node_block: {
        g_autoptr(isl_ast_node_list) children = isl_ast_node_block_get_children(node);
        for (int i = 0; i < isl_ast_node_list_size(children); i++)
            translate_node(translator, block, isl_ast_node_list_get_at(children, i));
        break;
    }
    case isl_ast_node_user:
        translate_instance(translator, block, node);
        break;
    default:
        give_up(translator);
    }
}

void codegen_map(struct model *model, struct stmt *block, isl_union_map *schedule, isl_set *context,
                 instance_emitter *emit, void *data)
{
    g_autoptr(isl_ast_build) build = new_build(isl_union_map_get_space(schedule), context);
    g_autoptr(GHashTable) counters = g_hash_table_new(g_str_hash, g_str_equal);
    translate_node(&(struct translator){ model, counters, emit, data }, block,
                   isl_ast_build_node_from_schedule_map(build, schedule));
}
