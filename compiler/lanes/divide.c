/* Integer division, which vector units lack. clang turns a constant divisor of up to 32 bits into
 * a multiplication; the rest go through floating point, which is exact here and never traps. */
#include "compiler/analysis/summary.h"
#include "compiler/lanes/gang.h"

static struct expr *real(struct type *vector, const char *spelling)
{
    return vector_splat(vector, expr_float(type_float(8), spelling));
}

/* A quotient is an integer, or at least 1 / |b| from one: further than the rounding of a / b, as
 * long as a is smaller than the significand. */
static struct expr *quotient_by_lanes(struct gang *gang, struct expr *expr, struct expr *a,
                                      struct expr *b)
{
    struct range range =
        range_union(range_of_expr(expr->operands[0]), range_of_expr(expr->operands[1]));
    /* Rounding in one direction errs twice as far as rounding to nearest. */
    int limit = program_habits()->sets_rounding ? 1 << 23 : 1 << 24;
    bool is_short = range.low > -limit && range.high < limit;
    struct type *reals = gang_type(gang, type_float(is_short ? 4 : 8));
    /* A lane that is off may hold a zero, and clang makes poison of an infinite quotient. */
    struct range divisors = range_of_expr(expr->operands[1]);
    if (divisors.low <= 0 && divisors.high >= 0)
        b = expr_binary(OP_OR, b,
                        expr_cast(b->type, expr_binary(OP_EQ, b, vector_splat_int(b->type, 0))));
    return expr_cast(a->type,
                     PRIMITIVE(reals, "weft_quotient", expr_cast(reals, a), expr_cast(reals, b)));
}

/* The reciprocal is made a little too large, so that an exact quotient is not rounded down. The
 * excess, 2^-40 of the quotient, is too small to carry any other up to the next integer. */
static struct expr *quotient_by_scalar(struct gang *gang, struct expr *a, struct expr *divisor)
{
    struct type *reals = gang_type(gang, type_float(8));
    struct expr *reciprocal = expr_binary(OP_DIV, expr_float(reals->element, "0x1.0000000001p0"),
                                          expr_cast(reals->element, divisor));
    return expr_cast(a->type,
                     expr_binary(OP_MUL, expr_cast(reals, a), vector_splat(reals, reciprocal)));
}

/* Unsigned, 64 bits. Each of two estimates errs low by at most 2^-48 of what is left to divide,
 * plus one, so that a single comparison finishes the job. */
static struct expr *long_quotient(struct gang *gang, struct expr *a, struct expr *b)
{
    struct type *reals = gang_type(gang, type_float(8));
    struct expr *reciprocal = gang_hold(
        gang, expr_binary(OP_DIV, real(reals, "0x1.ffffffffffff0p-1"), expr_cast(reals, b)));
    struct expr *quotient = NULL, *rest = a;
    for (int round = 0; round < 2; round++) {
        struct expr *estimate = gang_hold(
            gang, expr_cast(a->type, expr_binary(OP_MUL, expr_cast(reals, rest), reciprocal)));
        quotient = quotient ? expr_binary(OP_ADD, quotient, estimate) : estimate;
        rest = gang_hold(gang, expr_binary(OP_SUB, rest, expr_binary(OP_MUL, estimate, b)));
    }
    return expr_binary(OP_SUB, quotient, expr_cast(a->type, expr_binary(OP_GE, rest, b)));
}

static struct expr *signed_long_quotient(struct gang *gang, struct expr *a, struct expr *b)
{
    struct type *magnitudes = gang_type(gang, type_integer(8, false));
    struct expr *sign =
        gang_hold(gang, expr_binary(OP_LT, expr_binary(OP_XOR, a, b), vector_zero(a->type)));
    struct expr *dividend = gang_hold(gang, expr_cast(magnitudes, vector_abs(a)));
    struct expr *divisor = gang_hold(gang, expr_cast(magnitudes, vector_abs(b)));
    struct expr *quotient = expr_cast(a->type, long_quotient(gang, dividend, divisor));
    return expr_binary(OP_SUB, expr_binary(OP_XOR, quotient, sign), sign);
}

static bool clang_multiplies(struct expr *divisor, const struct type *type)
{
    return divisor->kind == EXPR_INT && divisor->value > 0 &&
           (type->size < 8 || (divisor->value & (divisor->value - 1)) == 0);
}

static struct expr *truncated_quotient(struct gang *gang, struct expr *expr, struct expr *a,
                                       struct expr *b)
{
    struct expr *divisor = expr->operands[1];
    struct type *type = a->type->element;
    if (clang_multiplies(divisor, type))
        return expr_binary(OP_DIV, a, b);
    gang_note(gang, "vector division");
    if (type->size == 8)
        return type->is_signed ? signed_long_quotient(gang, a, b) : long_quotient(gang, a, b);
    if (!nest_varies(gang->nest, divisor))
        return quotient_by_scalar(gang, a, gang_scalar(gang, divisor));
    return quotient_by_lanes(gang, expr, a, b);
}

struct expr *gang_divide(struct gang *gang, struct expr *expr)
{
    struct expr *divisor = expr->operands[1];
    struct range dividends = range_of_expr(expr->operands[0]);
    struct range range = range_union(dividends, range_of_expr(divisor));
    if (range.low < 0 && range.low > INT64_MIN && range.high < INT64_MAX)
        range.high = MAX(range.high, -range.low);
    int bytes = clang_multiplies(divisor, type_int()) ? MAX(gang->nest->narrowest, 2) : 4;
    struct type *type = type_for_range(range, bytes, expr->type);
    if (range.low >= 0 && (type->size == 8 || clang_multiplies(divisor, type)))
        type = type_integer((int)type->size, false);
    struct expr *a = gang_hold(gang, gang_integer(gang, expr->operands[0], type));
    struct expr *b = gang_integer(gang, divisor, type);
    if (!clang_multiplies(divisor, type))
        b = gang_hold(gang, b);
    struct expr *result = truncated_quotient(gang, expr, a, b);
    if (expr->op == OP_MOD) {
        result = clang_multiplies(divisor, type)
                     ? expr_binary(OP_MOD, a, b)
                     : expr_binary(OP_SUB, a, expr_binary(OP_MUL, result, b));
    } else if (expr->op == OP_FLOOR_DIV && type->is_signed && dividends.low < 0) {
        result = gang_hold(gang, result);
        struct expr *rest = expr_binary(OP_SUB, a, expr_binary(OP_MUL, result, b));
        result = expr_binary(OP_ADD, result, expr_binary(OP_LT, rest, vector_zero(a->type)));
    }
    return type->size < expr->type->size ? result : expr_cast(gang_type(gang, expr->type), result);
}
