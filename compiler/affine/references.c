/* The arrays that statements touch, and the subscripts of each access.
 *
 * An address such as a + i * n + j is not affine, but the pair (i, j) is, and names an element
 * uniquely as long as 0 <= j < n. The strides are read off the dims' coefficients, and what cannot
 * be proved about the ranges goes into the guard. A table of rows gives a subscript of its own. */
#include "compiler/affine/model.h"

/* A smaller constant ratio between strides is taken for a step within a row. */
enum { MIN_ROW_LENGTH = 8 };

/* A reference whose last offset is still to be split into subscripts. */
struct flat_reference {
    struct reference *reference;
    struct poly *offset; /* in elements; NULL if it is not a whole number of them */
};

struct finder {
    struct model *model;
    struct statement *statement;
    GPtrArray *earlier_arrays;
    GPtrArray *flat; /* of struct flat_reference */
};

/* Strides in elements, rising from 1. lengths[i] is strides[i + 1] / strides[i]. */
struct layout {
    int rank;
    struct poly *strides[MODEL_MAX_DEPTH + 1], *lengths[MODEL_MAX_DEPTH];
};

static struct array *array_among(GPtrArray *arrays, const struct expr *base, int tables)
{
    FOR_EACH(struct array, array, arrays)
        if (array->base == base && array->tables == tables)
            return array;
    return NULL;
}

static struct array *find_array(struct finder *finder, struct expr *base, struct var *var,
                                int tables, struct type *element)
{
    struct model *model = finder->model;
    struct array *array = array_among(model->arrays, base, tables);
    if (array)
        return array;
    array = array_among(finder->earlier_arrays, base, tables);
    if (!array && tables == 0)
        array = g_hash_table_lookup(model->temporaries, var);
    if (!array)
        array = NEW(struct array);
    array->index = (int)model->arrays->len;
    array->base = base;
    array->tables = tables;
    array->element = element;
    array->is_written = false;
    g_ptr_array_add(model->arrays, array);
    return array;
}

static struct poly *offset_in_elements(struct address address, const struct expr *lvalue)
{
    return poly_divide(address.offset, poly_constant(lvalue->type->size));
}

static struct reference *add_reference(struct finder *finder, struct expr *lvalue, bool certain)
{
    struct flat_reference *flat = NEW(struct flat_reference);
    struct reference *reference = NEW(struct reference);
    *reference =
        (struct reference){ .statement = finder->statement, .lvalue = lvalue, .certain = certain };
    g_ptr_array_add(finder->statement->references, reference);
    struct address address = address_of_lvalue(lvalue, NULL);
    *flat = (struct flat_reference){ reference, offset_in_elements(address, lvalue) };
    g_ptr_array_add(finder->flat, flat);

    struct poly *rows[MODEL_MAX_RANK - MODEL_MAX_DEPTH];
    int tables = 0;
    while (address.base->kind == EXPR_INDEX && tables < (int)G_N_ELEMENTS(rows)) {
        struct expr *entry = address.base;
        address = address_of_lvalue(entry, NULL);
        rows[tables++] = offset_in_elements(address, entry);
    }
    struct array *array = find_array(finder, expr_is_register(lvalue) ? lvalue : address.base,
                                     address.object, tables, lvalue->type);
    reference->array = array;
    for (int i = 0; i < array->key_count; i++)
        reference->subscripts[reference->rank++] = poly_atom(expr_var(array->keys[i]->var));
    while (tables > 0)
        reference->subscripts[reference->rank++] = rows[--tables];
    if (array->element != lvalue->type)
        flat->offset = NULL;
    return reference;
}

static void note_read(struct expr *lvalue, bool certain, void *data)
{
    struct finder *finder = data;
    struct model *model = finder->model;
    struct statement *statement = finder->statement;
    if (expr_is_register(lvalue) && !g_hash_table_contains(model->temporaries, lvalue->var) &&
        !g_hash_table_contains(model->region->assigned, lvalue->var))
        return;
    struct reference *known = statement_find_read(statement, lvalue);
    if (known)
        known->certain |= certain;
    else
        g_ptr_array_add(statement->reads, add_reference(finder, lvalue, certain));
}

static void note_possible_read(struct expr *lvalue, G_GNUC_UNUSED bool certain, void *data)
{
    note_read(lvalue, false, data);
}

static void find_in_statement(struct finder *finder, struct statement *statement)
{
    read_visitor *note = statement->condition ? note_possible_read : note_read;
    finder->statement = statement;
    statement->reads = g_ptr_array_new();
    statement->references = g_ptr_array_new();
    statement->write = add_reference(finder, statement->target, !statement->condition);
    statement->write->array->is_written = true;
    if (statement->condition)
        expr_visit_reads(statement->condition, note_read, finder);
    expr_visit_address_reads(statement->target, note, finder);
    expr_visit_reads(statement->value, note, finder);
}

static const struct term *leading_term(const struct poly *poly)
{
    return &poly->terms[poly->count - 1];
}

static int64_t rounded_quotient(int64_t a, int64_t b)
{
    return a / b + (ABS(a % b) > b / 2 ? (a < 0 ? -1 : 1) : 0);
}

/* Long division by a stride, whose leading coefficient is positive. `*value` becomes the rest. */
static struct poly *divide(struct poly **value, const struct poly *stride)
{
    struct term unit = *leading_term(stride);
    int64_t scale = unit.coefficient;
    unit.coefficient = 1;
    struct poly *quotient = poly_constant(0);
    for (int i = *value ? (*value)->count - 1 : -1; *value && i >= 0; i--) {
        struct poly *part = poly_divide(poly_of_term(&(*value)->terms[i]), poly_of_term(&unit));
        if (!part)
            continue;
        struct term term = part->terms[0];

        term.coefficient = rounded_quotient(term.coefficient, scale);
        if (term.coefficient == 0)
            continue;
        quotient = poly_add(quotient, poly_of_term(&term));
        *value = poly_sub(*value, poly_mul(poly_of_term(&term), stride));
        i = *value ? (*value)->count : 0;
    }
    return quotient;
}

static int compare_strides(const void *left, const void *right)
{
    const struct term *a = leading_term(*(struct poly *const *)left);
    const struct term *b = leading_term(*(struct poly *const *)right);
    if (a->degree != b->degree)
        return a->degree - b->degree;
    if (a->coefficient != b->coefficient)
        return a->coefficient > b->coefficient ? 1 : -1;
    /* A diagonal, with the stride n + 1, is a step along rows of length n. */
    return (*(struct poly *const *)left)->count - (*(struct poly *const *)right)->count;
}

static struct layout guess_layout(GPtrArray *references, bool constant_rows)
{
    g_autoptr(GPtrArray) strides = g_ptr_array_new();
    FOR_EACH(struct flat_reference, flat, references)
        for (int i = 0; i < flat->reference->statement->depth; i++) {
            struct poly *slope, *rest;
            if (poly_split(flat->offset, expr_var(flat->reference->statement->dims[i]->var), &slope,
                           &rest) &&
                slope && slope->count > 0)
                g_ptr_array_add(strides,
                                poly_scale(slope, leading_term(slope)->coefficient < 0 ? -1 : 1));
        }
    g_ptr_array_sort(strides, compare_strides);

    struct layout layout = { 1, { poly_constant(1) }, { NULL } };
    FOR_EACH(struct poly, stride, strides) {
        struct poly *rest = stride;
        struct poly *length = divide(&rest, layout.strides[layout.rank - 1]);
        int64_t constant;
        bool is_step =
            poly_is_constant(length, &constant) && (constant < MIN_ROW_LENGTH || !constant_rows);
        if (length && rest && rest->count == 0 && !is_step && layout.rank <= MODEL_MAX_DEPTH) {
            layout.lengths[layout.rank - 1] = length;
            layout.strides[layout.rank++] = stride;
        }
    }
    return layout;
}

static isl_pw_aff *affine_in(struct model *model, struct statement *statement, struct poly *value)
{
    g_autoptr(isl_space) space = isl_set_get_space(statement->domain);
    return model_affine(model, space, statement->dims, value);
}

/* The instances for which a subscript is outside [0, length); NULL if that cannot be told. */
static isl_set *outside_row(struct model *model, struct statement *statement,
                            struct poly *subscript, struct poly *length)
{
    isl_pw_aff *before = affine_in(model, statement, subscript);
    isl_pw_aff *after = affine_in(model, statement, poly_plus(poly_sub(length, subscript), -1));
    isl_set *inside =
        isl_set_intersect(isl_pw_aff_nonneg_set(before), isl_pw_aff_nonneg_set(after));
    return inside ? isl_set_subtract(isl_set_copy(statement->domain), inside) : NULL;
}

/* Moves whole rows between subscripts[0] and subscripts[1] until the first is in range, or can be:
 * (i + 1) * n - 1 - j is column n - 1 - j of row i. Gives the instances that are out of range. */
static isl_set *settle_carry(struct model *model, struct statement *statement,
                             struct poly **subscripts, struct poly *length)
{
    static const int carries[] = { 0, 1, -1 };
    g_autoptr(isl_set) runs = isl_set_params(isl_set_copy(statement->domain));
    isl_set *best = NULL;
    int carry = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(carries); i++) {
        struct poly *moved = poly_add(subscripts[0], poly_scale(length, carries[i]));
        g_autoptr(isl_set) fails = isl_set_params(outside_row(model, statement, moved, length));
        if (!fails || isl_set_is_subset(runs, fails) != isl_bool_false)
            continue;
        bool is_proved = isl_set_is_empty(fails) == isl_bool_true;
        if (!best || is_proved) {
            isl_set_free(best);
            best = g_steal_pointer(&fails);
            carry = carries[i];
        }
        if (is_proved)
            break;
    }
    subscripts[0] = poly_add(subscripts[0], poly_scale(length, carry));
    subscripts[1] = poly_plus(subscripts[1], -carry);
    return best;
}

static isl_map *element_map(struct model *model, const struct flat_reference *flat)
{
    const struct reference *reference = flat->reference;
    isl_map *map = isl_map_from_domain(
        isl_set_universe(isl_set_get_space(flat->reference->statement->domain)));
    for (int i = 0; i < reference->rank; i++) {
        isl_pw_aff *subscript =
            affine_in(model, flat->reference->statement, reference->subscripts[i]);
        if (!subscript)
            return isl_map_free(map);
        map = isl_map_flat_range_product(map, isl_map_from_pw_aff(subscript));
    }
    const char *name = arena_printf("A%d", reference->array->index);
    return model_keep_map(model, isl_map_set_tuple_name(map, isl_dim_out, name));
}

/* Adds to `violations` the parameters for which the subscripts are ambiguous. */
static bool split_offset(struct model *model, struct flat_reference *flat,
                         const struct layout *layout, GPtrArray *violations)
{
    struct reference *reference = flat->reference;
    struct array *array = reference->array;
    struct poly *subscripts[MODEL_MAX_DEPTH + 1], *rest = flat->offset;
    reference->rank = array->key_count + array->tables;
    reference->elements = NULL;
    if (!rest || reference->rank + layout->rank > MODEL_MAX_RANK)
        return false;
    for (int i = layout->rank - 1; i > 0; i--)
        subscripts[i] = divide(&rest, layout->strides[i]);
    subscripts[0] = rest;
    for (int i = 0; array->is_written && i + 1 < layout->rank; i++) {
        isl_set *fails =
            settle_carry(model, flat->reference->statement, subscripts + i, layout->lengths[i]);
        if (!fails)
            return false;
        g_ptr_array_add(violations, model_keep_set(model, fails));
    }
    for (int i = layout->rank - 1; i >= 0 && !expr_is_register(reference->lvalue); i--)
        reference->subscripts[reference->rank++] = subscripts[i];
    reference->elements = element_map(model, flat);
    return reference->elements != NULL;
}

static bool has_term(const struct poly *poly, const struct term *term)
{
    struct poly *without = poly_sub(poly, poly_of_term(term));
    return without && without->count < poly->count;
}

static bool bounds_a_loop(struct model *model, const struct term *term)
{
    for (int i = 0; i < term->degree; i++) {
        g_autoptr(isl_id) id = model_parameter(model, expr_cast(type_index(), term->atoms[i]));
        FOR_EACH(struct statement, statement, model->statements)
            if (isl_set_find_dim_by_id(statement->domain, isl_dim_param, id) >= 0)
                return true;
    }
    return false;
}

/* a[start + i * n + j] is row i of an array that begins at a + start. */
static void drop_common_start(struct model *model, GPtrArray *references)
{
    struct flat_reference *first = g_ptr_array_index(references, 0);
    const struct poly *terms = first->offset;
    g_autoptr(isl_space) no_dims = isl_space_set_alloc(model->isl, 0, 0);
    for (int i = 0; terms && i < terms->count; i++) {
        const struct term *term = &terms->terms[i];
        bool is_common = term->degree > 0 && !(term->degree == 1 && bounds_a_loop(model, term));
        FOR_EACH(struct flat_reference, flat, references)
            is_common &= has_term(flat->offset, term);
        g_autoptr(isl_pw_aff) invariant =
            is_common ? model_affine(model, no_dims, NULL, poly_of_term(term)) : NULL;
        if (invariant)
            FOR_EACH(struct flat_reference, flat, references)
                flat->offset = poly_sub(flat->offset, poly_of_term(term));
    }
}

static bool delinearize(struct model *model, GPtrArray *references, bool constant_rows)
{
    struct array *array = ((struct flat_reference *)references->pdata[0])->reference->array;
    struct layout layout =
        array->layout && constant_rows ? *array->layout : guess_layout(references, constant_rows);
    g_autoptr(GPtrArray) violations = g_ptr_array_new();
    bool all_affine = true;
    FOR_EACH(struct flat_reference, flat, references)
        all_affine &= split_offset(model, flat, &layout, violations);
    if (!all_affine)
        return false;
    FOR_EACH(isl_set, fails, violations)
        model_exclude(model, isl_set_copy(fails));
    array->layout = arena_copy(&layout, sizeof layout);
    return true;
}

static bool base_varies(struct model *model, const struct array *array)
{
    FOR_EACH(struct dim, dim, model->dims)
        if (expr_mentions(array->base, dim->var))
            return true;
    return !array->is_temporary && array->base->kind != EXPR_ADDRESS &&
           array->base->type->kind == TYPE_POINTER &&
           !region_is_invariant(model->region, array->base);
}

void model_find_references(struct model *model)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_autoptr(GPtrArray) earlier = model->arrays;
    struct finder finder = { .model = model, .earlier_arrays = earlier, .flat = all };
    model->arrays = g_ptr_array_new();
    for (guint i = 0; i < model->statements->len; i++) {
        model_statement(model, (int)i)->index = (int)i;
        find_in_statement(&finder, model_statement(model, (int)i));
    }
    FOR_EACH(struct array, array, model->arrays) {
        g_autoptr(GPtrArray) references = g_ptr_array_new();
        FOR_EACH(struct flat_reference, flat, all)
            if (flat->reference->array == array)
                g_ptr_array_add(references, flat);
        drop_common_start(model, references);
        bool must_be_affine = array->is_written || array->is_temporary;
        if (!delinearize(model, references, true) && must_be_affine)
            model->refused |= !delinearize(model, references, false);
        if (base_varies(model, array)) {
            model->refused |= must_be_affine;
            FOR_EACH(struct flat_reference, flat, references)
                flat->reference->elements = NULL;
        }
    }
    size_t pairs = (size_t)model->statements->len * model->statements->len;
    model->conflicts = arena_alloc(pairs * sizeof(isl_map *));
    model->orderings = arena_alloc(pairs * sizeof(isl_map *));
}
