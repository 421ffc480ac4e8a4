/* Loads and stores. In order of preference a place is private to the lane, contiguous, in a
 * pattern, in a table that fits in registers, or scattered. */
#include "compiler/lanes/gang.h"

static void emit_store(struct gang *gang, struct expr *store)
{
    gang_emit(gang, stmt_evaluate(gang->loc, NULL, store));
}

/* Private arrays have the lane innermost: an element at offset n starts at n * lanes. */
struct expr *gang_private_array(struct gang *gang, const char *name, int64_t bytes)
{
    struct var *array = var_new(name, type_array(type_byte(), bytes * gang->lanes));
    array->align = gang->target->vector_bytes;
    gang_emit(gang, stmt_declare(gang->loc, array));
    return expr_advance(expr_var(array), expr_int(type_index(), 0));
}

struct expr *gang_private_pointer(struct gang *gang, struct expr *array, const struct poly *bytes)
{
    return gang_scalar(
        gang, expr_advance(array, poly_to_expr(poly_scale(bytes, gang->lanes), type_index())));
}

/* A lane's own copy of a place. */
struct private_place {
    struct expr *array;
    const struct poly *offset;
};

static bool find_private(struct gang *gang, struct expr *lvalue, struct private_place *place)
{
    const struct staged_row *staged = g_hash_table_lookup(gang->staged, lvalue);
    struct var *object = nest_private_object(gang->nest, lvalue);
    if (staged)
        *place = (struct private_place){ staged->array,
                                         g_hash_table_lookup(staged->row->members, lvalue) };
    else if (object)
        *place = (struct private_place){ g_hash_table_lookup(gang->wide, object),
                                         address_of_lvalue(lvalue, NULL).offset };
    return staged || object;
}

static struct expr *private_indexes(struct gang *gang, struct private_place place, int64_t bytes)
{
    struct poly *index = poly_scale(poly_divide(place.offset, poly_constant(bytes)), gang->lanes);
    struct expr *indexes = gang_integer(gang, poly_to_expr(index, type_int64()), type_int());
    return expr_binary(OP_ADD, indexes, vector_iota(indexes->type, 1));
}

/* With no lane running, a subscript that is not a constant may be anything. */
static struct expr *private_mask(struct gang *gang, struct private_place place)
{
    return gang->maybe_idle && !poly_is_constant(place.offset, NULL) ? gang->mask : NULL;
}

/* A place as a uniform pointer plus a varying number of units. */
struct scattered {
    struct expr *base;
    struct expr *bytes; /* a scalar expression of type_index() */
    struct expr *units; /* the same in elements, or NULL if it is not a whole number of them */
};

static void add_subscript(struct scattered *place, struct expr *subscript, int64_t scale,
                          int64_t unit)
{
    place->bytes = expr_binary(OP_ADD, place->bytes, expr_binary_int(OP_MUL, subscript, scale));
    place->units =
        place->units && scale % unit == 0
            ? expr_binary(OP_ADD, place->units, expr_binary_int(OP_MUL, subscript, scale / unit))
            : NULL;
}

static struct scattered scatter_path(struct gang *gang, struct expr *path, int64_t unit)
{
    struct expr *zero = expr_int(type_index(), 0);
    struct type *byte_pointer = type_pointer(type_byte());
    if (path->kind != EXPR_INDEX && path->kind != EXPR_MEMBER)
        return (struct scattered){ expr_cast(byte_pointer, expr_address(path)), zero, zero };
    struct expr *parent = path->operands[0];
    struct scattered place = { expr_cast(byte_pointer, zero), zero, NULL };
    parent = expr_uncast_pointer(parent);
    if (parent->kind == EXPR_ADDRESS)
        place = scatter_path(gang, parent->operands[0], unit);
    else if (parent->type->kind != TYPE_POINTER)
        place = scatter_path(gang, parent, unit);
    else if (nest_varies(gang->nest, parent))
        place.bytes = expr_cast(type_index(), parent);
    else
        place = (struct scattered){ expr_cast(byte_pointer, parent), zero, zero };

    struct expr *subscript = path->kind == EXPR_INDEX
                                 ? path->operands[1]
                                 : expr_int(type_index(), path->field->offset_bits / 8);
    int64_t scale = path->kind == EXPR_INDEX ? path->type->size : 1;
    if (nest_varies(gang->nest, subscript) || place.base->kind == EXPR_INT)
        add_subscript(&place, subscript, scale, unit);
    else
        place.base = expr_advance(place.base, expr_binary_int(OP_MUL, subscript, scale));
    return place;
}

struct expr *gang_address(struct gang *gang, struct expr *lvalue)
{
    struct scattered place = scatter_path(gang, lvalue, 1);
    struct expr *sum = expr_binary(OP_ADD, expr_cast(type_index(), place.base), place.bytes);
    return gang_integer(gang, sum, type_address());
}

/* Offsets within a named object are small, whatever is known of its subscripts. */
static struct expr *scattered_indexes(struct gang *gang, struct expr *lvalue, struct expr *offset)
{
    struct var *object = expr_root_var(lvalue);
    bool is_small = range_fits(range_of_expr(offset), type_int()) ||
                    (object && object->type->size > 0 && object->type->size <= INT32_MAX);
    return gang_integer(gang, offset, is_small ? type_int() : type_index());
}

/* A lookup in an array of a few registers is a permutation. */
static struct expr *load_from_table(struct gang *gang, struct expr *lvalue)
{
    enum { MAX_TABLE_REGISTERS = 4 };
    struct type *element = gang_type(gang, lvalue->type)->element;
    struct var *object = expr_root_var(lvalue);
    struct poly *index =
        poly_divide(address_of_lvalue(lvalue, NULL).offset, poly_constant(element->size));
    if (!object || !index || gang->target->vector_bytes < 64 ||
        object->type->size < element->size ||
        object->type->size > MAX_TABLE_REGISTERS * gang->target->vector_bytes)
        return NULL;
    gang_note(gang, "tables in registers");
    struct expr *indexes = gang_integer(gang, poly_to_expr(index, type_int64()),
                                        type_integer((int)element->size, false));
    struct type *type = gang_type(gang, element);
    return PRIMITIVE(type, "weft_lookup", vector_zero(type), expr_address(expr_var(object)),
                     expr_int(type_int(), object->type->size), indexes);
}

/* There is no gather of bytes, but the aligned word around a byte is as safe to read as the byte.
 */
static struct expr *gather_from_words(struct gang *gang, struct type *type, struct expr *base,
                                      struct expr *offsets)
{
    struct type *wide = offsets->type, *words = gang_type(gang, type_int());
    struct expr *three = vector_splat_int(wide, 3), *two = vector_splat_int(wide, 2);
    struct expr *skew = expr_binary_int(OP_AND, expr_cast(type_index(), base), 3);
    offsets = gang_hold(gang, offsets);
    struct expr *low = gang_hold(
        gang, expr_binary(OP_ADD, expr_binary(OP_AND, offsets, three), vector_splat(wide, skew)));
    struct expr *indexes =
        expr_binary(OP_ADD, expr_binary(OP_SHR, offsets, two), expr_binary(OP_SHR, low, two));
    struct expr *around =
        vector_gather(words, expr_advance(base, expr_unary(OP_NEGATE, skew)), indexes, gang->mask);
    struct expr *bits = expr_binary(OP_SHL, expr_binary(OP_AND, low, three), three);
    return expr_cast(type, expr_binary(OP_SHR, around, expr_cast(words, bits)));
}

static struct expr *load_scattered(struct gang *gang, struct expr *lvalue)
{
    struct type *type = gang_type(gang, lvalue->type);
    struct expr *looked_up = load_from_table(gang, lvalue);
    if (looked_up)
        return looked_up;
    struct scattered place = scatter_path(gang, lvalue, lvalue->type->size);
    struct address address = address_of_lvalue(lvalue, NULL);
    bool is_aligned_short = lvalue->type->size == 2 && address.object &&
                            address.object->type->align >= 2 &&
                            poly_divide(address.offset, poly_constant(2));
    if (gang->target->has_vector_masks && gang->lanes >= 8 &&
        (lvalue->type->size == 1 || is_aligned_short))
        return gather_from_words(gang, type, gang_hold(gang, gang_scalar(gang, place.base)),
                                 scattered_indexes(gang, lvalue, place.bytes));
    struct expr *indexes = scattered_indexes(gang, lvalue, place.units ? place.units : place.bytes);
    return (place.units ? vector_gather : vector_gather_bytes)(type, gang_scalar(gang, place.base),
                                                               indexes, gang->mask);
}

static void store_scattered(struct gang *gang, struct expr *lvalue, struct expr *value)
{
    struct scattered place = scatter_path(gang, lvalue, lvalue->type->size);
    struct expr *indexes = scattered_indexes(gang, lvalue, place.units ? place.units : place.bytes);
    emit_store(gang, (place.units ? vector_scatter : vector_scatter_bytes)(
                         gang_scalar(gang, place.base), indexes, value, gang->mask));
}

static bool is_consecutive(const int64_t *offsets, int count)
{
    for (int lane = 0; lane < count; lane++)
        if (offsets[lane] != lane)
            return false;
    return true;
}

static struct expr *lane_place(struct gang *gang, const struct linear *linear, struct type *element,
                               int lane)
{
    return expr_deref(expr_cast(type_pointer(element), gang_lane_pointer(gang, linear, lane, 0)));
}

/* All of a named object can be read, if the place is at a known offset in it. */
static bool object_extent(const struct linear *linear, int64_t bytes, const int64_t *offsets,
                          int lanes, struct extent *extent)
{
    const struct var *object = linear->address.object;
    int64_t start;
    if (!object || !poly_is_constant(linear->address.offset, &start) || start % bytes)
        return false;
    *extent = (struct extent){ -start / bytes, (object->type->size - start) / bytes - 1 };
    for (int lane = 0; lane < lanes; lane++)
        if (offsets[lane] < extent->low || offsets[lane] > extent->high)
            return false;
    return true;
}

/* The lanes of one iteration of the outer loop, or all lanes if there is only one loop. */
static struct expr *load_piece(struct gang *gang, const struct linear *linear, struct type *piece,
                               int first)
{
    int64_t stride, bytes = piece->element->size, offsets[VECTOR_MAX_LANES];
    if (gang->nest->inner && poly_is_constant(linear->inner_bytes, &stride) &&
        stride % bytes == 0) {
        struct expr *pointer = gang_lane_pointer(gang, linear, first, 0);
        if (stride == bytes)
            return vector_load(piece, pointer);
        for (int lane = 0; lane < piece->count; lane++)
            offsets[lane] = lane * stride / bytes;
        struct expr *loaded = pattern_load(gang, piece, pointer, offsets, NULL);
        if (loaded)
            return loaded;
    }
    struct expr *scalars[VECTOR_MAX_LANES];
    for (int lane = 0; lane < piece->count; lane++)
        scalars[lane] = lane_place(gang, linear, piece->element, first + lane);
    return vector_of(piece, scalars);
}

static struct expr *load_linear(struct gang *gang, struct type *type, const struct linear *linear)
{
    int64_t offsets[VECTOR_MAX_LANES], bytes = type->element->size;
    if (gang_lane_offsets(gang, linear, bytes, offsets)) {
        struct expr *pointer = gang_lane_pointer(gang, linear, 0, 0);
        if (is_consecutive(offsets, gang->lanes))
            return vector_load_masked(type, pointer, gang->mask);
        struct extent extent;
        bool is_known = object_extent(linear, bytes, offsets, gang->lanes, &extent);
        struct expr *loaded = pattern_load(gang, type, pointer, offsets, is_known ? &extent : NULL);
        if (loaded)
            return loaded;
    }
    if (gang->mask)
        return NULL;
    int span = gang->nest->inner ? gang->nest->span : gang->lanes;
    struct expr *pieces[VECTOR_MAX_LANES];
    for (int first = 0; first < gang->lanes; first += span)
        pieces[first / span] = load_piece(gang, linear, type_vector(type->element, span), first);
    return vector_concat(gang->lanes / span, pieces);
}

static bool store_linear(struct gang *gang, const struct linear *linear, struct expr *value)
{
    struct type *element = value->type->element;
    int64_t offsets[VECTOR_MAX_LANES], stride;
    if (gang_lane_offsets(gang, linear, element->size, offsets)) {
        struct expr *pointer = gang_lane_pointer(gang, linear, 0, 0);
        if (is_consecutive(offsets, gang->lanes)) {
            emit_store(gang, vector_store_masked(pointer, value, gang->mask));
            return true;
        }
        if (pattern_store(gang, pointer, 1, &value, offsets))
            return true;
    }
    bool has_runs = poly_is_constant(linear->inner_bytes, &stride) && stride == element->size;
    if (gang->mask && !has_runs)
        return false;
    value = gang_hold(gang, value);
    int run = has_runs ? gang->nest->span : 1;
    for (int first = 0; first < gang->lanes; first += run)
        emit_store(gang,
                   vector_store_masked(gang_lane_pointer(gang, linear, first, 0),
                                       vector_slice(value, first, run),
                                       gang->mask ? vector_slice(gang->mask, first, run) : NULL));
    return true;
}

struct expr *gang_load_shared(struct gang *gang, struct expr *lvalue)
{
    struct linear linear;
    struct expr *loaded = NULL;
    if (gang_linear(gang, nest_address(gang->nest, lvalue), &linear))
        loaded = load_linear(gang, gang_type(gang, lvalue->type), &linear);
    return loaded ? loaded : load_scattered(gang, lvalue);
}

void gang_store_shared(struct gang *gang, struct expr *lvalue, struct expr *value)
{
    struct linear linear;
    if (!gang_linear(gang, nest_address(gang->nest, lvalue), &linear) ||
        !store_linear(gang, &linear, value))
        store_scattered(gang, lvalue, value);
}

struct expr *gang_load(struct gang *gang, struct expr *lvalue)
{
    struct type *type = gang_type(gang, lvalue->type);
    struct expr *cell = g_hash_table_lookup(gang->kept, lvalue);
    struct private_place place;
    if (!find_private(gang, lvalue, &place))
        return cell ? cell : gang_load_shared(gang, lvalue);
    if (nest_poly_varies(gang->nest, place.offset))
        return vector_gather(type, place.array, private_indexes(gang, place, lvalue->type->size),
                             gang->mask);
    return vector_load_masked(type, gang_private_pointer(gang, place.array, place.offset),
                              private_mask(gang, place));
}

void gang_store(struct gang *gang, struct expr *lvalue, struct expr *value, bool spare)
{
    struct expr *cell = g_hash_table_lookup(gang->kept, lvalue);
    struct private_place place;
    if (!find_private(gang, lvalue, &place)) {
        if (cell)
            gang_set(gang, cell, vector_blend(gang->mask, value, cell));
        else
            gang_store_shared(gang, lvalue, value);
        return;
    }
    if (nest_poly_varies(gang->nest, place.offset)) {
        emit_store(gang,
                   vector_scatter(place.array, private_indexes(gang, place, lvalue->type->size),
                                  value, gang->mask));
        return;
    }
    struct expr *pointer = gang_private_pointer(gang, place.array, place.offset);
    struct expr *mask = private_mask(gang, place);
    /* A blend keeps a small array in registers, where a masked store would not. */
    if (!mask && (spare || g_hash_table_contains(gang->staged, lvalue)))
        value = vector_blend(gang->mask, value, vector_load(value->type, pointer));
    emit_store(gang, vector_store_masked(pointer, value, mask));
}
