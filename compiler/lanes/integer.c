/* Integer arithmetic in lanes that are no wider than they need be. C promotes everything to int,
 * but a narrower lane will do where the value is known to fit, or only its low bits are used. */
#include "compiler/lanes/gang.h"

/* Gives a vector, no wider than the expression's type, whose conversion to that type has the right
 * low `bits`. A narrow result is either exact or has that many bits itself. */
static struct expr *low_bits(struct gang *gang, struct expr *expr, int bits);

static int bits_of(const struct type *type)
{
    return 8 * (int)type->size;
}

/* An operand that is converted later, once the width of its operation is known. */
struct operand {
    struct expr *scalar, *vector;
};

static struct operand operand_of(struct gang *gang, struct expr *expr, int bits)
{
    if (!nest_varies(gang->nest, expr))
        return (struct operand){ .scalar = gang_scalar(gang, expr) };
    return (struct operand){ .vector = low_bits(gang, expr, MIN(bits, bits_of(expr->type))) };
}

static int operand_bytes(struct operand operand)
{
    return operand.vector ? (int)operand.vector->type->element->size : 1;
}

/* Narrows two registers with one permutation, where clang would convert each and join them. */
static struct expr *convert(struct gang *gang, struct type *type, struct expr *value)
{
    int ratio = (int)(value->type->size / type->size), lanes = gang->lanes;
    if (ratio < 2 || gang->target->vector_bytes < 64 || value->type->size < 128)
        return expr_cast(type, value);
    int pair = (int)(128 / value->type->element->size), picks[VECTOR_MAX_LANES];
    for (int lane = 0; lane < pair; lane++)
        picks[lane] = lane * ratio;
    struct type *parts = type_vector(type->element, (int)(64 / type->element->size));
    struct expr *pieces[VECTOR_MAX_LANES];
    value = gang_hold(gang, value);
    for (int at = 0; at < lanes; at += pair)
        pieces[at / pair] = vector_shuffle(
            vector_bitcast(parts, vector_slice(value, at, pair / 2)),
            vector_bitcast(parts, vector_slice(value, at + pair / 2, pair / 2)), pair, picks);
    return vector_concat(lanes / pair, pieces);
}

static struct expr *operand_as(struct gang *gang, struct operand operand, struct type *element)
{
    struct type *type = gang_type(gang, element);
    return operand.vector ? convert(gang, type, operand.vector)
                          : vector_splat(type, operand.scalar);
}

/* The type of at least `bytes` that holds either all of the value or its low `bits`. */
static struct type *modular_type(struct expr *expr, int bytes, int bits)
{
    struct type *exact = type_for_range(range_of_expr(expr), bytes, expr->type);
    for (; bytes < exact->size; bytes *= 2)
        if (8 * bytes >= bits)
            return type_integer(bytes, false);
    return exact;
}

static struct range operands_range(struct expr *expr)
{
    return range_union(range_of_expr(expr->operands[0]), range_of_expr(expr->operands[1]));
}

/* Whether a 32-bit product is the sum of the products of its halves, the upper of which is zero.
 * That instruction is faster, and takes a following addition along. */
static bool is_short_product(const struct gang *gang, struct expr *expr)
{
    struct range a = range_of_expr(expr->operands[0]),
                 b = range_of_expr(expr->operands[expr->count - 1]);
    return expr->op == OP_MUL && gang->lanes >= 4 && gang->target->has_vector_masks &&
           range_fits(range_union(a, b), type_integer(2, true)) && (a.low >= 0 || b.low >= 0);
}

/* Operations whose low bits come from their operands' low bits. */
static struct expr *ring_operation(struct gang *gang, struct expr *expr, int bits)
{
    struct expr *right = expr->operands[expr->count - 1];
    bool is_short = bits > 16 && is_short_product(gang, expr);
    int needed = is_short ? 64 : bits;
    if (expr->op == OP_AND && right->kind == EXPR_INT && right->value > 0)
        needed = MIN(bits, 64 - __builtin_clzll(right->value));
    struct operand a = operand_of(gang, expr->operands[0], needed);
    struct operand b = expr->count == 2 ? operand_of(gang, right, MAX(bits, needed)) : a;
    int bytes = MAX(MAX(operand_bytes(a), operand_bytes(b)), expr->op == OP_MUL ? 2 : 1);
    struct type *type = modular_type(expr, bytes, bits);
    struct expr *first = operand_as(gang, a, type);
    if (is_short && type->size == 4)
        return PRIMITIVE(first->type, "weft_sum_products", vector_zero(first->type), first,
                         operand_as(gang, b, type));
    return expr->count == 1 ? expr_unary(expr->op, first)
                            : expr_binary(expr->op, first, operand_as(gang, b, type));
}

static struct expr *shift(struct gang *gang, struct expr *expr, int bits)
{
    struct expr *value = expr->operands[0], *count = expr->operands[1];
    struct range counts = range_of_expr(count);
    int most = counts.low < 0 ? 63 : (int)MIN(counts.high, 63), bytes = 2;
    while (8 * bytes <= most)
        bytes *= 2;
    if (expr->op == OP_SHR)
        bits += most;
    struct operand a = operand_of(gang, value, bits);
    struct type *type =
        modular_type(expr->op == OP_SHR ? value : expr, MAX(bytes, operand_bytes(a)), bits);
    struct expr *by = operand_as(gang, operand_of(gang, count, 64), type);
    /* Waiting lanes may hold any count, and clang makes poison of one that is too large. */
    if (gang->mask && nest_varies(gang->nest, count))
        by = expr_binary(OP_AND, by, vector_splat_int(by->type, bits_of(type) - 1));
    return expr_binary(expr->op, operand_as(gang, a, type), by);
}

/* Both operands in full, in one type. */
static void whole_operands(struct gang *gang, struct expr *expr, struct expr **vectors)
{
    struct operand a = operand_of(gang, expr->operands[0], 64);
    struct operand b = operand_of(gang, expr->operands[1], 64);
    struct type *type = type_for_range(
        operands_range(expr), MAX(operand_bytes(a), operand_bytes(b)), expr->operands[0]->type);
    vectors[0] = operand_as(gang, a, type);
    vectors[1] = operand_as(gang, b, type);
}

struct expr *gang_compare_integers(struct gang *gang, struct expr *comparison)
{
    struct expr *vectors[2];
    whole_operands(gang, comparison, vectors);
    return expr_binary(comparison->op, vectors[0], vectors[1]);
}

static struct expr *extreme(struct gang *gang, struct expr *expr)
{
    struct expr *vectors[2], *signed_value = expr_abs_operand(expr);
    if (signed_value) {
        struct operand x = operand_of(gang, signed_value, 64);
        struct range range = range_union(operands_range(expr), (struct range){ -1, -1 });
        return vector_abs(operand_as(gang, x, type_for_range(range, operand_bytes(x), expr->type)));
    }
    whole_operands(gang, expr, vectors);
    return (expr->op == OP_MIN ? vector_min : vector_max)(vectors[0], vectors[1]);
}

static struct expr *integer_side(struct gang *gang, struct expr *side, void *type)
{
    return gang_integer(gang, side, type);
}

static struct expr *counter_lanes(struct gang *gang, struct expr *counter)
{
    const struct nest *nest = gang->nest;
    struct type *type = gang_type(
        gang, type_for_range(range_of_expr(counter), MAX(nest->narrowest, 2), counter->type));
    struct expr *steps[VECTOR_MAX_LANES];
    for (int lane = 0; lane < gang->lanes; lane++) {
        int64_t step = counter->var == nest->loop->var
                           ? gang_outer_trip(gang, lane) * nest->loop->step
                           : gang_inner_trip(gang, lane) * nest->inner->step;
        steps[lane] = expr_int(type->element, step);
    }
    return expr_binary(OP_ADD, vector_splat(type, counter), vector_of(type, steps));
}

static struct expr *conversion(struct gang *gang, struct expr *cast, int bits)
{
    struct expr *source = cast->operands[0];
    struct type *type = gang_type(gang, cast->type);
    if (source->type->kind == TYPE_FLOAT) {
        /* Waiting lanes may be out of range, and clang makes poison of such a conversion. */
        struct expr *real = gang_value(gang, source);
        real = vector_blend(gang->mask, real, vector_zero(real->type));
        return expr_cast(type, cast->type->size < 4 ? expr_cast(gang_type(gang, type_int()), real)
                                                    : real);
    }
    if (source->type->kind != TYPE_INT) {
        struct expr *value = gang_value(gang, source);
        return source->type->kind == TYPE_BOOL && cast->type->size > 1 ? value
                                                                       : expr_cast(type, value);
    }
    struct expr *value = low_bits(gang, source, MIN(bits, bits_of(source->type)));
    if (value->type->element->size >= cast->type->size)
        return convert(gang, type, value);
    /* Narrow signed lanes must not spread their sign past an unsigned source's width. */
    if (value->type->element->is_signed && !source->type->is_signed &&
        bits > bits_of(source->type) && !range_fits(range_of_expr(source), value->type->element))
        return expr_cast(gang_type(gang, source->type), value);
    return value;
}

static struct expr *truth_value(struct gang *gang, struct expr *expr)
{
    struct expr *truth = gang_truth(gang, expr);
    if (truth->type->element->size > expr->type->size)
        truth = expr_cast(gang_type(gang, expr->type), truth);
    return expr_unary(OP_NEGATE, truth);
}

static struct expr *operation(struct gang *gang, struct expr *expr, int bits)
{
    switch (expr->op) {
    case OP_NEGATE:
    case OP_COMPLEMENT:
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
        return ring_operation(gang, expr, bits);
    case OP_SHL:
    case OP_SHR:
        return shift(gang, expr, bits);
    case OP_MIN:
    case OP_MAX:
        return extreme(gang, expr);
    case OP_DIV:
    case OP_MOD:
    case OP_FLOOR_DIV:
        return gang_divide(gang, expr);
    default:
        return truth_value(gang, expr);
    }
}

static struct expr *low_bits(struct gang *gang, struct expr *expr, int bits)
{
    if (expr_is_register(expr))
        return nest_is_counter(gang->nest, expr->var) ? counter_lanes(gang, expr)
                                                      : g_hash_table_lookup(gang->wide, expr->var);
    switch (expr->kind) {
    case EXPR_UNARY:
    case EXPR_BINARY:
        return operation(gang, expr, bits);
    case EXPR_CAST:
        return conversion(gang, expr, bits);
    case EXPR_SELECT:
        return gang_select(gang, expr, integer_side,
                           modular_type(expr, MAX(gang->nest->narrowest, 2), bits));
    case EXPR_CALL:
        return gang_call(gang, expr);
    default:
        return gang_load(gang, expr);
    }
}

struct expr *gang_integer(struct gang *gang, struct expr *expr, struct type *type)
{
    return operand_as(gang, operand_of(gang, expr_cast(type, expr), bits_of(type)), type);
}

struct expr *gang_integer_to_float(struct gang *gang, struct expr *cast)
{
    struct expr *source = cast->operands[0];
    struct type *type = source->type->size < 4
                            ? type_int()
                            : type_for_range(range_of_expr(source), 4, source->type);
    return expr_cast(gang_type(gang, cast->type), gang_integer(gang, source, type));
}
