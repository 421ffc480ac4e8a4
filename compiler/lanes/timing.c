/* Times of operations, rounded from those of recent x86-64 cores. */
#include "compiler/lanes/timing.h"

#include <string.h>

double timing_registers(const struct target *target, const struct type *type)
{
    return type->kind == TYPE_VECTOR ? MAX(1, type->size / target->vector_bytes) : 1;
}

struct timing timing_scaled(struct timing timing, double count)
{
    return (struct timing){ timing.issue * count, timing.delay };
}

static struct timing division(const struct expr *expr, const struct type *element, bool is_vector)
{
    struct expr *divisor = expr->operands[1];
    if (element->kind == TYPE_FLOAT)
        return (struct timing){ (element->size == 4 ? 3 : 4.5) + is_vector, 12 };
    if (is_vector)
        divisor = divisor->operands[divisor->count - 1];
    if (divisor->kind != EXPR_INT)
        return (struct timing){ 6, 13 };
    if ((divisor->value & (divisor->value - 1)) == 0)
        return (struct timing){ element->is_signed ? 0.8 : 0.3, 2 };
    double more = expr->op == OP_MOD ? 1.4 : 1;
    return (struct timing){ more * (is_vector && element->size > 2 ? 2.2 : 1), more * 7 };
}

static struct timing arithmetic(const struct target *target, const struct expr *expr)
{
    const struct type *type = expr->operands[0]->type;
    bool is_vector = type->kind == TYPE_VECTOR;
    const struct type *element = type_lane(type);
    struct timing timing = { is_vector ? 0.3 : 0.2, 1 + is_vector };
    if (expr->op == OP_DIV || expr->op == OP_MOD || expr->op == OP_FLOOR_DIV)
        timing = division(expr, element, is_vector);
    else if (expr->op == OP_MUL && is_vector && element->size == 8 && element->kind == TYPE_INT)
        timing = (struct timing){ target->vector_bytes < 64 ? 2.5 : 1, 6 };
    else if (element->kind == TYPE_FLOAT || expr->op == OP_MUL)
        timing = (struct timing){ 0.35, 3 };
    else if (is_vector && (op_is_comparison(expr->op) || expr->op == OP_SHL || expr->op == OP_SHR))
        timing = (struct timing){ 0.45, 2 };
    return timing_scaled(timing, timing_registers(target, type));
}

static struct timing conversion(const struct target *target, const struct expr *cast)
{
    const struct type *to = cast->type, *from = cast->operands[0]->type;
    if (to->kind != TYPE_VECTOR)
        return to->kind == TYPE_FLOAT || from->kind == TYPE_FLOAT ? (struct timing){ 0.8, 5 }
                                                                  : (struct timing){ 0, 0 };
    bool changes_kind = to->element->kind != from->element->kind;
    if (!changes_kind && to->size == from->size)
        return (struct timing){ 0, 0 };
    const struct type *integer = to->element->kind == TYPE_INT ? to->element : from->element;
    if (changes_kind && (integer->size == 8 || !integer->is_signed) && target->vector_bytes < 64)
        return (struct timing){ integer->size == 8 ? 2.0 * (double)to->count : 3, 10 };
    double registers = MAX(timing_registers(target, to), timing_registers(target, from));
    return (struct timing){ registers * (to->size == from->size  ? 0.5
                                         : to->size < from->size ? 0.9
                                                                 : 0.7),
                            4 };
}

static struct timing library_call(const struct expr *call)
{
    static const char *const simple[] = { "abs",  "floor", "ceil",     "trunc", "rint",
                                          "fmin", "fmax",  "copysign", "fma" };
    const char *name = call->function->name;
    if (g_str_has_prefix(name, "pow") && !expr_any(call->operands[1], expr_is_any_var, NULL))
        return (struct timing){ 0.4, 3 }; /* mostly a square */
    if (strstr(name, "sqrt"))
        return (struct timing){ call->type->size == 4 ? 4.5 : 8, 16 };
    for (size_t i = 0; i < G_N_ELEMENTS(simple); i++)
        if (strstr(name, simple[i]))
            return (struct timing){ 0.5, 2 };
    return type_is_integer(call->type) ? (struct timing){ 1, 3 } : (struct timing){ 18, 40 };
}

/* Taking or joining whole registers needs no instruction. */
static struct timing shuffle(const struct target *target, const struct expr *expr)
{
    bool is_run = true;
    for (int i = 3; i < expr->count; i++)
        is_run &= expr->operands[i]->value == expr->operands[i - 1]->value + 1;
    int64_t smaller = MIN(expr->type->size, expr->operands[0]->type->size);
    bool is_low_part = smaller == expr->type->size && expr->operands[2]->value == 0;
    if (is_run && (smaller >= target->vector_bytes || is_low_part))
        return (struct timing){ 0, 0 };
    double each = target->vector_bytes == 32 && !is_run ? 1.2 : is_run ? 0.35 : 0.6;
    return (struct timing){ each * timing_registers(target, expr->type), 4 };
}

static struct timing memory(const struct target *target, const char *name, const struct type *data)
{
    double lanes = (double)data->count, registers = timing_registers(target, data);
    bool has_instruction = target->has_vector_masks && data->element->size >= 4;
    if (strcmp(name, "gather") == 0)
        return (struct timing){ lanes * (has_instruction ? 1.2 : 2), 25 };
    if (strcmp(name, "scatter") == 0)
        return (struct timing){ lanes * 2.2, 0 };
    if (strstr(name, "masked") && !has_instruction && target->vector_bytes < 64)
        return (struct timing){ lanes * 3, 10 };
    /* Most vectors straddle two cache lines. */
    double share = MAX(0.6, (double)data->size / registers / target->line_bytes);
    return (struct timing){ registers * share * (name[0] == 's' ? 1.2 : 0.7), 7 };
}

static const struct primitive_timing PRIMITIVES[] = {
    { "count_ones", { 1, 3 } }, { "count_lanes", { 0.8, 0 } },
    { "splat", { 0.4, 4 } },    { "bitcast", { 0, 0 } },
    { "blend", { 0.25, 2 } },   { "any", { 0.6, 0 } },
    { "extract", { 1, 5 } },    { "lookup", { 1.2, 5 } },
    { "sum_", { 0.5, 3 } },     { "lane_m", { 0.3, 2 } },
    { "abs", { 0.3, 2 } },      { "mask_bits", { 1, 3 } },
    { "lowest_bit", { 2, 3 } }, { NULL, { 0, 0 } },
};

const struct type *timing_data(const struct expr *primitive)
{
    const struct type *data = primitive->type;
    for (int i = 0; data->kind != TYPE_VECTOR && i < primitive->count; i++)
        data = primitive->operands[i]->type;
    return data;
}

bool timing_look_up(const struct target *target, const struct primitive_timing *table,
                    const struct expr *primitive, struct timing *timing)
{
    while (table->name && !g_str_has_prefix(primitive->text + strlen("weft_"), table->name))
        table++;
    if (table->name)
        *timing =
            timing_scaled(table->each_register, timing_registers(target, timing_data(primitive)));
    return table->name != NULL;
}

static struct timing primitive(const struct target *target, const struct expr *expr)
{
    const char *name = expr->text + strlen("weft_");
    const struct type *data = timing_data(expr);
    double registers = timing_registers(target, data);
    if (strcmp(name, "shuffle") == 0)
        return shuffle(target, expr);
    if (strcmp(name, "of") == 0)
        return (struct timing){ 0.7 * (double)data->count, 10 };
    if (g_str_has_prefix(name, "reduce"))
        return (struct timing){ 0.3 * registers + 3, 14 };
    if (g_str_has_prefix(name, "try_"))
        return (struct timing){ 1.7 * (double)data->count, 60 };
    if (strcmp(name, "quotient") == 0)
        return timing_scaled(division(expr, data->element, true), registers);
    if (strcmp(name, "sqrt") == 0)
        return (struct timing){ registers * (data->element->size == 4 ? 5 : 9), 18 };
    if (g_str_has_prefix(name, "load") || g_str_has_prefix(name, "store") ||
        strcmp(name, "gather") == 0 || strcmp(name, "scatter") == 0)
        return memory(target, name, data);
    struct timing timing = { 0.5 * registers, 4 };
    timing_look_up(target, PRIMITIVES, expr, &timing);
    return timing;
}

struct timing timing_of(const struct target *target, const struct expr *expr)
{
    if (target->scratchpad_bytes)
        return timing_with_local_store(target, expr);
    switch (expr->kind) {
    case EXPR_INDEX:
    case EXPR_MEMBER:
        return type_is_scalar(expr->type) ? (struct timing){ 0.35, 4 } : (struct timing){ 0, 0 };
    case EXPR_UNARY:
    case EXPR_BINARY:
        return arithmetic(target, expr);
    case EXPR_CAST:
        return conversion(target, expr);
    case EXPR_SELECT:
        return (struct timing){ 0.4, 1 };
    case EXPR_CALL:
        return library_call(expr);
    case EXPR_PRIMITIVE:
        return primitive(target, expr);
    default:
        return (struct timing){ 0, 0 };
    }
}
