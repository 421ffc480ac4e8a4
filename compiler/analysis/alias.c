/* Whether two lvalues may meet, by their fields, their types and what their pointers point to. */
#include "compiler/analysis/pointsto.h"
#include "compiler/analysis/polynomial.h"

static bool are_in_one_array(const struct expr *a, const struct expr *b)
{
    return a == b ||
           (a->kind == EXPR_INDEX && b->kind == EXPR_INDEX && a->operands[0] == b->operands[0]);
}

/* An array field is sometimes indexed past its end on purpose, but not before its start. */
static bool may_overrun(const struct field *field)
{
    return field->type->kind == TYPE_ARRAY && field->type->count <= 1;
}

static bool are_sibling_fields(const struct expr *a, const struct expr *b)
{
    const struct field *first = a->field->offset_bits < b->field->offset_bits ? a->field : b->field;
    const struct type *record = a->operands[0]->type;
    return a->field != b->field && record == b->operands[0]->type && !record->is_union &&
           !a->field->width_bits && !b->field->width_bits && !may_overrun(first) &&
           are_in_one_array(a->operands[0], b->operands[0]);
}

/* The innermost field that an lvalue is, or is an element of; or NULL. */
static struct expr *field_around(struct expr *lvalue)
{
    while (lvalue->kind == EXPR_INDEX && lvalue->operands[0]->type->kind == TYPE_ARRAY)
        lvalue = lvalue->operands[0];
    return lvalue->kind == EXPR_MEMBER ? lvalue : NULL;
}

static struct expr *next_field_around(const struct expr *member)
{
    return may_overrun(member->field) ? NULL : field_around(member->operands[0]);
}

/* Whether two lvalues lie in different fields of one kind of record, each reached without a cast.
 */
static bool are_different_fields(struct expr *a, struct expr *b)
{
    for (struct expr *x = field_around(a); x; x = next_field_around(x))
        for (struct expr *y = field_around(b); y; y = next_field_around(y))
            if (are_sibling_fields(x, y))
                return true;
    return false;
}

static bool is_punning(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return (expr->kind == EXPR_CAST && expr->type->kind == TYPE_POINTER) ||
           (expr->kind == EXPR_MEMBER && expr->operands[0]->type->is_union);
}

/* C's rule, where nothing is known of the pointers: floating-point data is not a count or a
 * pointer. */
static bool differ_in_type(struct expr *a, struct expr *b)
{
    return pointsto_types_matter() && type_is_scalar(a->type) && type_is_scalar(b->type) &&
           a->type->size > 1 && b->type->size > 1 &&
           (a->type->kind == TYPE_FLOAT) != (b->type->kind == TYPE_FLOAT) &&
           !expr_any(a, is_punning, NULL) && !expr_any(b, is_punning, NULL) &&
           address_of_lvalue(a, NULL).base != address_of_lvalue(b, NULL).base;
}

static bool is_fixed(struct expr *lvalue, int64_t *offset)
{
    return expr_root_var(lvalue) && lvalue->type->size > 0 &&
           !(lvalue->kind == EXPR_MEMBER && lvalue->field->width_bits) &&
           poly_is_constant(address_of_lvalue(lvalue, NULL).offset, offset);
}

bool may_alias(struct expr *a, struct expr *b)
{
    struct var *a_object = address_of_lvalue(a, NULL).object;
    struct var *b_object = address_of_lvalue(b, NULL).object;
    if (a_object && b_object && a_object != b_object)
        return false;
    struct var *named = a_object ? a_object : b_object;
    if (named && !(a_object && b_object) && named->storage == STORAGE_LOCAL &&
        !named->address_taken)
        return false;
    int64_t a_at, b_at;
    if (is_fixed(a, &a_at) && is_fixed(b, &b_at))
        return a_at < b_at + b->type->size && b_at < a_at + a->type->size;
    return !are_different_fields(a, b) && !differ_in_type(a, b) &&
           pointsto_overlap(pointsto_storage(a), pointsto_storage(b));
}
