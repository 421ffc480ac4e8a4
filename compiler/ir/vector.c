#include "compiler/ir/vector.h"

static struct expr *number(int64_t value)
{
    return expr_int(type_int(), value);
}

struct type *vector_mask_type(const struct type *vector)
{
    return type_vector(type_integer(vector->element->size, true), vector->count);
}

/* The mask with lanes as wide as those of `vector`. */
static struct expr *mask_for(const struct type *vector, struct expr *mask)
{
    struct type *type = vector_mask_type(vector);
    return mask ? expr_cast(type, mask) : vector_splat_int(type, -1);
}

struct expr *vector_zero(struct type *vector)
{
    const struct type *element = vector->element;
    char letter = element->kind == TYPE_FLOAT ? 'f' : element->is_signed ? 'i' : 'u';
    char name[16];
    g_snprintf(name, sizeof name, "weft_%c%d", letter, (int)element->size * 8);
    return PRIMITIVE(vector, g_intern_string(name), number(vector->count));
}

struct expr *vector_splat(struct type *vector, struct expr *scalar)
{
    return PRIMITIVE(vector, "weft_splat", vector_zero(vector), expr_cast(vector->element, scalar));
}

struct expr *vector_splat_int(struct type *vector, int64_t value)
{
    return value ? vector_splat(vector, expr_int(type_int64(), value)) : vector_zero(vector);
}

struct expr *vector_of(struct type *vector, struct expr *const *scalars)
{
    g_autofree struct expr **operands = g_new(struct expr *, vector->count + 1);
    operands[0] = vector_zero(vector);
    for (int lane = 0; lane < vector->count; lane++)
        operands[lane + 1] = expr_cast(vector->element, scalars[lane]);
    return expr_primitive(vector, "weft_of", vector->count + 1, operands);
}

struct expr *vector_iota(struct type *vector, int64_t step)
{
    g_autofree struct expr **scalars = g_new(struct expr *, vector->count);
    for (int lane = 0; lane < vector->count; lane++)
        scalars[lane] = expr_int(type_int64(), (int64_t)((uint64_t)step * lane));
    return vector_of(vector, scalars);
}

struct expr *vector_bitcast(struct type *vector, struct expr *value)
{
    g_assert(vector->size == value->type->size);
    if (value->type == vector)
        return value;
    return PRIMITIVE(vector, "weft_bitcast", vector_zero(vector), value);
}

struct expr *vector_extract(struct expr *value, struct expr *lane)
{
    return PRIMITIVE(value->type->element, "weft_extract", value, lane);
}

struct expr *vector_shuffle(struct expr *a, struct expr *b, int lanes, const int *picks)
{
    g_autofree struct expr **operands = g_new(struct expr *, lanes + 2);
    operands[0] = a;
    operands[1] = b ? b : vector_zero(a->type);
    for (int lane = 0; lane < lanes; lane++)
        operands[lane + 2] = number(picks[lane]);
    return expr_primitive(type_vector(a->type->element, lanes), "weft_shuffle", lanes + 2,
                          operands);
}

static struct expr *consecutive_lanes(struct expr *a, struct expr *b, int first, int lanes)
{
    g_autofree int *picks = g_new(int, lanes);
    for (int lane = 0; lane < lanes; lane++)
        picks[lane] = first + lane;
    return vector_shuffle(a, b, lanes, picks);
}

struct expr *vector_slice(struct expr *value, int first, int lanes)
{
    return lanes == value->type->count ? value : consecutive_lanes(value, NULL, first, lanes);
}

struct expr *vector_concat(int count, struct expr *const *parts)
{
    if (count == 1)
        return parts[0];
    struct expr *low = vector_concat(count / 2, parts);
    struct expr *high = vector_concat(count / 2, parts + count / 2);
    return consecutive_lanes(low, high, 0, 2 * low->type->count);
}

/* Each round swaps the off-diagonal quarters of every square of side 2 * half. */
void vector_transpose(struct stmt *block, struct expr **rows)
{
    int lanes = rows[0]->type->count;
    for (int row = 0; row < lanes; row++)
        if (rows[row]->kind != EXPR_VAR)
            rows[row] = block_let(block, "row", rows[row]);
    for (int half = 1; half < lanes; half *= 2) {
        int upper[VECTOR_MAX_LANES], lower[VECTOR_MAX_LANES];
        for (int lane = 0; lane < lanes; lane++) {
            upper[lane] = lane & half ? lanes + lane - half : lane;
            lower[lane] = upper[lane] + half;
        }
        for (int row = 0; row < lanes; row++) {
            if (row & half)
                continue;
            struct expr *a = rows[row], *b = rows[row + half];
            rows[row] = block_let(block, "row", vector_shuffle(a, b, lanes, upper));
            rows[row + half] = block_let(block, "row", vector_shuffle(a, b, lanes, lower));
        }
    }
}

struct expr *vector_first(struct type *vector, struct expr *count)
{
    struct type *type = vector_mask_type(vector);
    if (!type_includes(type->element, count->type))
        count = expr_binary_int(OP_MAX, expr_binary_int(OP_MIN, count, vector->count), 0);
    return expr_binary(OP_LT, vector_iota(type, 1), vector_splat(type, count));
}

struct expr *vector_blend(struct expr *mask, struct expr *then, struct expr *otherwise)
{
    if (!mask || then == otherwise)
        return then;
    return PRIMITIVE(then->type, "weft_blend", mask_for(then->type, mask), then, otherwise);
}

struct expr *vector_any(struct expr *mask)
{
    return mask ? PRIMITIVE(type_int(), "weft_any", mask) : number(1);
}

struct expr *vector_load(struct type *vector, struct expr *pointer)
{
    return PRIMITIVE(vector, "weft_load", vector_zero(vector), pointer);
}

struct expr *vector_store(struct expr *pointer, struct expr *value)
{
    return PRIMITIVE(type_void(), "weft_store", pointer, value);
}

struct expr *vector_load_masked(struct type *vector, struct expr *pointer, struct expr *mask)
{
    if (!mask)
        return vector_load(vector, pointer);
    return PRIMITIVE(vector, "weft_load_masked", vector_zero(vector), pointer,
                     mask_for(vector, mask));
}

struct expr *vector_store_masked(struct expr *pointer, struct expr *value, struct expr *mask)
{
    if (!mask)
        return vector_store(pointer, value);
    return PRIMITIVE(type_void(), "weft_store_masked", pointer, value, mask_for(value->type, mask));
}

struct expr *vector_load_first(struct type *vector, struct expr *pointer, struct expr *count)
{
    return vector_load_masked(vector, pointer, vector_first(vector, count));
}

static struct expr *gather(struct type *vector, struct expr *base, struct expr *indexes,
                           int64_t scale, struct expr *mask)
{
    return PRIMITIVE(vector, "weft_gather", vector_zero(vector), base, indexes, number(scale),
                     mask_for(vector, mask));
}

static struct expr *scatter(struct expr *base, struct expr *indexes, int64_t scale,
                            struct expr *value, struct expr *mask)
{
    return PRIMITIVE(type_void(), "weft_scatter", base, indexes, number(scale), value,
                     mask_for(value->type, mask));
}

struct expr *vector_gather(struct type *vector, struct expr *base, struct expr *indexes,
                           struct expr *mask)
{
    return gather(vector, base, indexes, vector->element->size, mask);
}

struct expr *vector_scatter(struct expr *base, struct expr *indexes, struct expr *value,
                            struct expr *mask)
{
    return scatter(base, indexes, value->type->element->size, value, mask);
}

struct expr *vector_gather_bytes(struct type *vector, struct expr *base, struct expr *offsets,
                                 struct expr *mask)
{
    return gather(vector, base, offsets, 1, mask);
}

struct expr *vector_scatter_bytes(struct expr *base, struct expr *offsets, struct expr *value,
                                  struct expr *mask)
{
    return scatter(base, offsets, 1, value, mask);
}

struct expr *vector_reduce(enum op op, struct expr *value)
{
    static const char *const names[] = {
        [OP_ADD] = "weft_reduce_add", [OP_MUL] = "weft_reduce_mul", [OP_AND] = "weft_reduce_and",
        [OP_OR] = "weft_reduce_or",   [OP_XOR] = "weft_reduce_xor", [OP_MIN] = "weft_reduce_min",
        [OP_MAX] = "weft_reduce_max",
    };
    g_assert(op < G_N_ELEMENTS(names) && names[op]);
    return PRIMITIVE(value->type->element, names[op], value);
}

struct expr *vector_sqrt(struct expr *value)
{
    return PRIMITIVE(value->type, "weft_sqrt", value);
}

struct expr *vector_abs(struct expr *value)
{
    return PRIMITIVE(value->type, "weft_abs", value);
}

struct expr *vector_min(struct expr *a, struct expr *b)
{
    if (a->type->element->kind == TYPE_FLOAT)
        return vector_blend(expr_binary(OP_LT, a, b), a, b);
    return PRIMITIVE(a->type, "weft_lane_min", a, b);
}

struct expr *vector_max(struct expr *a, struct expr *b)
{
    if (a->type->element->kind == TYPE_FLOAT)
        return vector_blend(expr_binary(OP_GT, a, b), a, b);
    return PRIMITIVE(a->type, "weft_lane_max", a, b);
}
