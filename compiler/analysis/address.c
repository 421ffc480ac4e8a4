/* Between expressions and polynomials. */
#include "compiler/analysis/polynomial.h"

/* A larger factor is a hash's, and is meant to wrap. */
enum { MAX_PLAIN_FACTOR = 1 << 26 };

static struct poly *congruent(struct expr *expr, GPtrArray *assumptions);

static bool is_ring_operation(const struct expr *expr)
{
    if (expr->op == OP_SHL)
        return expr->operands[1]->kind == EXPR_INT && expr->operands[1]->value >= 0 &&
               expr->operands[1]->value < 31;
    if (expr->kind == EXPR_CAST)
        return expr->type->kind == TYPE_INT && type_is_integer(expr->operands[0]->type);
    return expr->op == OP_ADD || expr->op == OP_SUB || expr->op == OP_MUL ||
           expr->op == OP_NEGATE || expr->op == OP_COMPLEMENT;
}

typedef struct poly *converter(struct expr *expr, GPtrArray *assumptions);

static struct poly *apply(struct expr *expr, converter *convert, GPtrArray *assumptions)
{
    struct poly *first = convert(expr->operands[0], assumptions);
    switch (expr->op) {
    case OP_ADD:
        return poly_add(first, convert(expr->operands[1], assumptions));
    case OP_SUB:
        return poly_sub(first, convert(expr->operands[1], assumptions));
    case OP_MUL:
        return poly_mul(first, convert(expr->operands[1], assumptions));
    case OP_SHL:
        return poly_scale(first, (int64_t)1 << expr->operands[1]->value);
    case OP_NEGATE:
        return poly_scale(first, -1);
    case OP_COMPLEMENT:
        return poly_plus(poly_scale(first, -1), -1);
    default:
        return first;
    }
}

static bool wraps(const struct expr *expr)
{
    if (expr->kind == EXPR_CAST)
        return !expr->value && !type_includes(expr->type, expr->operands[0]->type);
    return !expr->type->is_signed || expr->op == OP_SHL;
}

/* Equal to the expression modulo two to the power of its width. */
static struct poly *congruent(struct expr *expr, GPtrArray *assumptions)
{
    if (expr->kind == EXPR_INT) {
        bool is_small_negative =
            expr->type->size == 4 && expr->value > UINT32_MAX - MAX_PLAIN_FACTOR;
        return poly_constant(is_small_negative ? (int32_t)expr->value : expr->value);
    }
    if (!is_ring_operation(expr))
        return poly_atom(expr);
    bool widens = expr->kind == EXPR_CAST && expr->operands[0]->type->size < expr->type->size;
    struct poly *poly = apply(expr, widens ? poly_from_expr : congruent, assumptions);
    return poly ? poly : poly_atom(expr);
}

static bool looks_like_hash(const struct poly *poly)
{
    for (int i = 0; i < poly->count; i++)
        if (poly->terms[i].degree > 0 && ABS(poly->terms[i].coefficient) > MAX_PLAIN_FACTOR)
            return true;
    return false;
}

/* Whether the polynomial is, or is assumed to be, a value of the type. */
static bool stays_in_type(struct poly *poly, const struct type *type, GPtrArray *assumptions)
{
    struct range range = poly_range(poly);
    if (range_fits(range, type))
        return true;
    if (looks_like_hash(poly) || type->size < 4)
        return false;
    if (type->size == 8 && type->is_signed)
        return true;
    struct poly *above = poly_plus(poly, -type_min(type));
    struct poly *below = poly_plus(poly_scale(poly, -1), type_max(type));
    if (!assumptions || !above || (!below && type->size < 8))
        return false;
    if (range.low < type_min(type))
        g_ptr_array_add(assumptions, above);
    if (range.high > type_max(type) && type->size < 8)
        g_ptr_array_add(assumptions, below);
    return true;
}

/* (16 * n + 8) / 2 is 8 * n + 4. */
static struct poly *exact_quotient(struct expr *expr)
{
    if ((expr->op != OP_DIV && expr->op != OP_FLOOR_DIV && expr->op != OP_SHR) ||
        expr->operands[1]->kind != EXPR_INT || !expr->type->is_signed)
        return NULL;
    int64_t by = expr->operands[1]->value;
    if (by <= 0 || (expr->op == OP_SHR && by > 30))
        return NULL;
    return poly_divide(poly_from_expr(expr->operands[0], NULL),
                       poly_constant(expr->op == OP_SHR ? 1 << by : by));
}

struct poly *poly_from_expr(struct expr *expr, GPtrArray *assumptions)
{
    bool is_huge = expr->kind == EXPR_INT && expr->value < 0 && !expr->type->is_signed;
    if (expr->kind == EXPR_INT && !is_huge)
        return poly_constant(expr->value);
    guint mark = assumptions ? assumptions->len : 0;
    struct poly *poly = exact_quotient(expr);
    if (poly)
        return poly;
    if (is_ring_operation(expr) && !wraps(expr)) {
        poly = apply(expr, poly_from_expr, assumptions);
    } else {
        poly = congruent(expr, assumptions);
        if (!stays_in_type(poly, expr->type, assumptions))
            poly = NULL;
    }
    if (!poly && assumptions)
        g_ptr_array_set_size(assumptions, (gint)mark);
    return poly ? poly : poly_atom(expr);
}

struct poly *poly_modular(struct expr *expr)
{
    return congruent(expr, NULL);
}

static struct expr *term_to_expr(const struct term *term, int64_t coefficient, struct type *type)
{
    struct expr *product = expr_int(type, 1);
    for (int k = 0; k < term->degree; k++)
        product = expr_binary(OP_MUL, product, expr_cast(type, term->atoms[k]));
    return expr_binary_int(OP_MUL, product, coefficient);
}

struct expr *poly_to_expr(const struct poly *a, struct type *type)
{
    if (!a)
        return NULL;
    struct expr *sum = expr_int(type, 0);
    for (int i = a->count - 1; i >= 0; i--) {
        const struct term *term = &a->terms[i];
        if (term->coefficient < 0 && term->coefficient != INT64_MIN && i != a->count - 1)
            sum = expr_binary(OP_SUB, sum, term_to_expr(term, -term->coefficient, type));
        else
            sum = expr_binary(OP_ADD, sum, term_to_expr(term, term->coefficient, type));
    }
    return sum;
}

struct address address_of_lvalue(struct expr *lvalue, GPtrArray *assumptions)
{
    struct address address;
    if (lvalue->kind == EXPR_MEMBER) {
        address = address_of_lvalue(lvalue->operands[0], assumptions);
        address.offset = poly_plus(address.offset, lvalue->field->offset_bits / 8);
    } else if (lvalue->kind == EXPR_INDEX) {
        struct expr *base = lvalue->operands[0];
        address = base->type->kind == TYPE_POINTER ? address_of_pointer(base, assumptions)
                                                   : address_of_lvalue(base, assumptions);
        struct poly *subscript = poly_from_expr(lvalue->operands[1], assumptions);
        address.offset = poly_add(address.offset, poly_scale(subscript, lvalue->type->size));
    } else {
        address = (struct address){ expr_address(lvalue), expr_root_var(lvalue), poly_constant(0) };
    }
    return address;
}

struct address address_of_pointer(struct expr *pointer, GPtrArray *assumptions)
{
    if (pointer->kind == EXPR_ADDRESS)
        return address_of_lvalue(pointer->operands[0], assumptions);
    if (pointer->kind == EXPR_CAST && pointer->operands[0]->type->kind == TYPE_POINTER)
        return address_of_pointer(pointer->operands[0], assumptions);
    return (struct address){ pointer, NULL, poly_constant(0) };
}
