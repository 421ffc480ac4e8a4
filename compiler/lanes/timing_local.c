/* Times of operations on a core with a local store: in order, with nothing but 128-bit registers,
 * as the SPU is. They are in its own cycles until the end, and floats cost what exact ones do. */
#include "compiler/lanes/timing.h"

#include <string.h>

/* Its cycles in one of the prices', and the part of a delay that other work does not hide. */
static const double CYCLES_IN_ONE = 4, UNHIDDEN = 0.3;
static const struct timing SIMPLE = { 1, 2 }, SHUFFLE = { 1, 4 }, DOUBLE = { 7, 13 };
static const struct timing DOUBLE_DIVISION = { 90, 130 }, BY_LANE = { 4, 10 }, MISSING = { 1e5, 0 };

static double lanes_in(const struct type *type)
{
    return type->kind == TYPE_VECTOR ? (double)type->count : 1;
}

static struct timing in_doubles(struct timing timing, const struct type *type)
{
    if (type_lane(type)->size == 4)
        timing =
            (struct timing){ timing.issue + 2 * DOUBLE.issue, timing.delay + 2 * DOUBLE.delay };
    return timing_scaled(timing, MAX(1, lanes_in(type) / 2));
}

static struct timing arithmetic(const struct target *target, const struct expr *expr)
{
    const struct type *type = expr->operands[0]->type, *element = type_lane(type);
    bool divides = expr->op == OP_DIV || expr->op == OP_MOD || expr->op == OP_FLOOR_DIV;
    bool shifts = expr->op == OP_SHL || expr->op == OP_SHR;
    if (element->kind == TYPE_FLOAT && expr->op != OP_NEGATE)
        return in_doubles(divides ? DOUBLE_DIVISION : DOUBLE, type);
    struct timing timing = shifts ? SHUFFLE : SIMPLE;
    if (divides) {
        const struct expr *by = expr->operands[1];
        by = type->kind == TYPE_VECTOR && by->count ? by->operands[by->count - 1] : by;
        timing = by->kind != EXPR_INT                 ? (struct timing){ 60, 120 }
                 : (by->value & (by->value - 1)) == 0 ? (struct timing){ 3, 10 }
                                                      : (struct timing){ 12, 30 };
    } else if (expr->op == OP_MUL) {
        timing = (struct timing){ element->size == 2 ? 2 : 5, 13 };
    } else if (element->size == 1 && shifts) {
        timing.issue = 5;
    }
    if (element->size == 8 &&
        (divides || shifts || expr->op == OP_MUL || op_is_comparison(expr->op)))
        return timing_scaled(timing, 3 * lanes_in(type));
    return timing_scaled(timing, timing_registers(target, type));
}

static struct timing conversion(const struct target *target, const struct expr *cast)
{
    const struct type *to = type_lane(cast->type), *from = type_lane(cast->operands[0]->type);
    bool is_vector = cast->type->kind == TYPE_VECTOR;
    if (to->kind != TYPE_FLOAT && from->kind != TYPE_FLOAT)
        return timing_scaled(SHUFFLE,
                             is_vector && to->size != from->size
                                 ? 1.5 * timing_registers(target, to->size > from->size
                                                                      ? cast->type
                                                                      : cast->operands[0]->type)
                                 : 0);
    if (is_vector && (to->kind == TYPE_FLOAT ? from : to)->size == 8 && to->kind != from->kind)
        return MISSING;
    return timing_scaled(DOUBLE,
                         MAX(1, lanes_in(cast->type) / 2) * (to->kind == from->kind ? 1 : 1.5));
}

static struct timing primitive(const struct target *target, const struct expr *expr)
{
    static const struct primitive_timing KNOWN[] = {
        { "load_masked", { 10, 30 } }, { "store_masked", { 18, 0 } },
        { "load", { 3, 11 } },         { "store", { 7, 0 } },
        { "splat", { 0.5, 4 } },       { "blend", { 1, 2 } },
        { "any", { 3, 16 } },          { "extract", { 1, 4 } },
        { "shuffle", { 1, 4 } },       { "lane_m", { 2, 4 } },
        { "abs", { 2, 4 } },           { "reduce", { 8, 30 } },
        { "lowest_bit", { 6, 10 } },   { NULL, { 0, 0 } },
    };
    const char *name = expr->text + strlen("weft_");
    const struct type *data = timing_data(expr);
    struct timing timing;
    if (timing_look_up(target, KNOWN, expr, &timing))
        return timing;
    if (strcmp(name, "sqrt") == 0 || strcmp(name, "quotient") == 0)
        return in_doubles(DOUBLE_DIVISION, data);
    if (strcmp(name, "gather") == 0 || strcmp(name, "scatter") == 0)
        return timing_scaled(BY_LANE, 2 * lanes_in(data));
    if (strcmp(name, "of") == 0 || strcmp(name, "mask_bits") == 0 ||
        strcmp(name, "count_lanes") == 0)
        return timing_scaled(BY_LANE, lanes_in(data) / 2);
    bool is_free = expr->operands[0]->kind == EXPR_INT ||
                   (strcmp(name, "bitcast") == 0 && data->count == expr->operands[1]->type->count);
    return is_free ? (struct timing){ 0, 0 } : MISSING;
}

static struct timing own_timing(const struct target *target, const struct expr *expr)
{
    switch (expr->kind) {
    case EXPR_INDEX:
    case EXPR_MEMBER:
        return timing_scaled((struct timing){ 2, 10 }, type_is_scalar(expr->type));
    case EXPR_UNARY:
    case EXPR_BINARY:
        return arithmetic(target, expr);
    case EXPR_CAST:
        return conversion(target, expr);
    case EXPR_SELECT:
        return SIMPLE;
    case EXPR_CALL:
        return strstr(expr->function->name, "abs") ? timing_scaled(SIMPLE, 2) : DOUBLE_DIVISION;
    case EXPR_PRIMITIVE:
        return primitive(target, expr);
    default:
        return (struct timing){ 0, 0 };
    }
}

struct timing timing_with_local_store(const struct target *target, const struct expr *expr)
{
    struct timing own = own_timing(target, expr);
    if (own.issue == 0)
        return (struct timing){ 0, 0 };
    return (struct timing){ (own.issue + UNHIDDEN * own.delay) / CYCLES_IN_ONE,
                            own.delay / CYCLES_IN_ONE };
}
