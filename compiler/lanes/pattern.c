/* Accesses whose lanes lie at known distances: whole registers are loaded or stored, and shuffled.
 * Nothing is touched outside the lowest and the highest element that is known to be there. */
#include "compiler/lanes/gang.h"

#include <stdlib.h>

enum { MAX_STRIDE = 1 << 24 };

bool gang_linear(const struct gang *gang, struct address address, struct linear *linear)
{
    const struct nest *nest = gang->nest;
    if (!nest_linear(nest, address, linear))
        return false;
    struct poly **offset = &linear->address.offset;
    if (nest->inner)
        *offset = poly_substitute(*offset, expr_var(nest->inner->var),
                                  poly_constant(nest->inner->lower->value));
    if (gang->only_value)
        *offset = poly_substitute(*offset, expr_var(nest->loop->var),
                                  poly_constant(gang->only_value->value));
    return *offset != NULL;
}

struct expr *gang_lane_pointer(struct gang *gang, const struct linear *linear, int lane,
                               int64_t bytes)
{
    struct poly *step = poly_add(poly_scale(linear->outer_bytes, gang_outer_trip(gang, lane)),
                                 poly_scale(linear->inner_bytes, gang_inner_trip(gang, lane)));
    struct expr *first = expr_advance_bytes(linear->address.base,
                                            poly_to_expr(linear->address.offset, type_index()));
    return gang_scalar(
        gang, expr_advance_bytes(first, poly_to_expr(poly_plus(step, bytes), type_index())));
}

bool gang_lane_offsets(const struct gang *gang, const struct linear *linear, int64_t element_bytes,
                       int64_t *offsets)
{
    int64_t outer, inner;
    if (!poly_is_constant(linear->outer_bytes, &outer) || outer % element_bytes ||
        !poly_is_constant(linear->inner_bytes, &inner) || inner % element_bytes ||
        ABS(outer) > MAX_STRIDE || ABS(inner) > MAX_STRIDE)
        return false;
    for (int lane = 0; lane < gang->lanes; lane++)
        offsets[lane] =
            (outer * gang_outer_trip(gang, lane) + inner * gang_inner_trip(gang, lane)) /
            element_bytes;
    return true;
}

static int power_of_two_within(int64_t count)
{
    return 1 << (63 - __builtin_clzll(MIN(count, VECTOR_MAX_LANES)));
}

static int register_lanes(const struct gang *gang, const struct type *element)
{
    return (int)(gang->target->vector_bytes / element->size);
}

static struct expr *advance(struct expr *pointer, const struct type *element, int64_t count)
{
    return expr_advance_bytes(pointer, expr_int(type_index(), count * element->size));
}

/* `count` lanes, at most a source's, each from lane picks[i] of the sources taken in a row. */
static struct expr *pick_register(struct expr *const *sources, const int *picks, int count)
{
    int width = (int)sources[0]->type->count, from[VECTOR_MAX_LANES];
    bool placed[VECTOR_MAX_LANES] = { false };
    struct expr *result = NULL;
    for (int lane = 0; lane < width; lane++)
        from[lane] = -1;
    bool is_pending = false;
    for (int first = 0; first < count; first++) {
        if (picks[first] < 0 || placed[first])
            continue;
        int source = picks[first] / width;
        for (int lane = first; lane < count; lane++)
            if (picks[lane] >= 0 && picks[lane] / width == source) {
                from[lane] = picks[lane] % width + (result ? width : 0);
                placed[lane] = true;
            }
        is_pending = !result;
        result = result ? vector_shuffle(result, sources[source], width, from) : sources[source];
        for (int lane = 0; !is_pending && lane < count; lane++)
            from[lane] = placed[lane] ? lane : -1;
    }
    bool is_identity = true;
    for (int lane = 0; lane < count; lane++)
        is_identity &= from[lane] == lane;
    if (is_pending && !is_identity)
        return vector_shuffle(result, NULL, count, from);
    return vector_slice(result, 0, count);
}

static struct expr *pick_lanes(struct expr *const *sources, const int *picks, int count)
{
    int part = MIN(count, (int)sources[0]->type->count);
    struct expr *parts[VECTOR_MAX_LANES];
    for (int at = 0; at < count; at += part)
        parts[at / part] = pick_register(sources, picks + at, part);
    return vector_concat(count / part, parts);
}

/* The mask for a register of memory: element i belongs to lane owners[i], or with -1 to none. */
static struct expr *window_mask(struct gang *gang, struct type *window, const int *owners)
{
    struct expr *lanes = gang->mask ? gang->mask : vector_splat_int(gang_mask_type(gang), -1);
    int picks[VECTOR_MAX_LANES];
    bool is_full = !gang->mask;
    for (int i = 0; i < window->count; i++) {
        picks[i] = owners[i] < 0 ? gang->lanes : owners[i] % gang->lanes;
        is_full &= owners[i] >= 0;
    }
    if (is_full)
        return NULL;
    lanes = expr_cast(vector_mask_type(gang_type(gang, window->element)), lanes);
    return vector_shuffle(lanes, NULL, (int)window->count, picks);
}

static bool masks_are_cheap(const struct gang *gang, const struct type *element)
{
    return gang->target->has_vector_masks &&
           (element->size >= 4 || gang->target->vector_bytes > 32);
}

static struct extent extent_of(const int64_t *offsets, int count)
{
    struct extent extent = { offsets[0], offsets[0] };
    for (int i = 1; i < count; i++)
        extent = (struct extent){ MIN(extent.low, offsets[i]), MAX(extent.high, offsets[i]) };
    return extent;
}

/* The lanes that use the window at `start`; false if two use one element. */
static bool find_owners(const int64_t *offsets, int lanes, int64_t start, int width, int *owners)
{
    for (int i = 0; i < width; i++)
        owners[i] = -1;
    for (int lane = 0; lane < lanes; lane++) {
        int64_t at = offsets[lane] - start;
        if (at >= 0 && at < width && owners[at] >= 0)
            return false;
        if (at >= 0 && at < width)
            owners[at] = lane;
    }
    return true;
}

/* Windows are counted from the start of what is readable, so that accesses to the same stretch of
 * memory load the same registers, and clang loads each once. */
struct expr *pattern_load(struct gang *gang, struct type *vector, struct expr *pointer,
                          const int64_t *offsets, const struct extent *readable)
{
    struct type *element = vector->element;
    int lanes = (int)vector->count, windows = 0, picks[VECTOR_MAX_LANES];
    struct extent extent = readable ? *readable : extent_of(offsets, lanes);
    int width =
        MIN(power_of_two_within(extent.high - extent.low + 1), register_lanes(gang, element));
    bool is_masked = gang->mask && !readable;
    if (width < 2 || (is_masked && (lanes != gang->lanes || !masks_are_cheap(gang, element))))
        return NULL;
    int64_t starts[VECTOR_MAX_LANES];
    for (int lane = 0; lane < lanes; lane++) {
        int64_t start = offsets[lane] - (offsets[lane] - extent.low) % width;
        start = MIN(start, extent.high + 1 - width);
        int window = 0;
        while (window < windows && starts[window] != start)
            window++;
        starts[window] = start;
        windows = MAX(windows, window + 1);
        picks[lane] = window * width + (int)(offsets[lane] - start);
    }
    int pieces = gang->nest->inner && lanes == gang->lanes ? lanes / gang->nest->span : lanes;
    if (windows > MAX(pieces / 2, (lanes + width - 1) / width))
        return NULL;
    struct type *type = type_vector(element, width);
    struct expr *sources[VECTOR_MAX_LANES];
    for (int window = 0; window < windows; window++) {
        int owners[VECTOR_MAX_LANES];
        if (is_masked && !find_owners(offsets, lanes, starts[window], width, owners))
            return NULL;
        sources[window] = vector_load_masked(type, advance(pointer, element, starts[window]),
                                             is_masked ? window_mask(gang, type, owners) : NULL);
    }
    return pick_lanes(sources, picks, lanes);
}

/* A lane of one of the values, and where it goes. */
struct placement {
    int64_t offset;
    int lane;
};

static int compare_placements(const void *left, const void *right)
{
    const struct placement *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* The elements of the next store: a whole run if that is a fair share of a register's worth of
 * memory, and else that worth under a mask. */
static int next_window(const struct gang *gang, const struct type *element,
                       const struct placement *places, int count)
{
    int width = register_lanes(gang, element), run = 1, inside = 1;
    while (run < MIN(count, width) && places[run].offset == places[0].offset + run)
        run++;
    while (inside < count && places[inside].offset < places[0].offset + width)
        inside++;
    run = power_of_two_within(run);
    if (run == inside || !masks_are_cheap(gang, element))
        return run;
    return power_of_two_within(2 * (places[inside - 1].offset - places[0].offset) + 1);
}

static void store_window(struct gang *gang, struct expr *pointer, struct expr *const *sources,
                         const int *owners, int width)
{
    struct expr *parts[VECTOR_MAX_LANES];
    int part = MIN(width, (int)sources[0]->type->count);
    for (int at = 0; at < width; at += part) {
        bool is_used = false;
        for (int i = at; i < at + part; i++)
            is_used |= owners[i] >= 0;
        parts[at / part] = is_used ? pick_register(sources, owners + at, part)
                                   : vector_zero(type_vector(sources[0]->type->element, part));
    }
    struct expr *value = vector_concat(width / part, parts);
    gang_emit(gang, stmt_evaluate(gang->loc, NULL,
                                  vector_store_masked(pointer, value,
                                                      window_mask(gang, value->type, owners))));
}

bool pattern_store(struct gang *gang, struct expr *pointer, int count, struct expr *const *values,
                   const int64_t *offsets)
{
    struct type *element = values[0]->type->element;
    int total = count * gang->lanes, part = MIN(gang->lanes, register_lanes(gang, element));
    g_autofree struct placement *places = g_new(struct placement, total);
    for (int i = 0; i < total; i++)
        places[i] = (struct placement){ offsets[i], i };
    qsort(places, total, sizeof *places, compare_placements);
    for (int i = 1; i < total; i++)
        if (places[i].offset == places[i - 1].offset)
            return false;
    struct stmt *stores = stmt_block(gang->loc), *out = gang_divert(gang, stores);
    g_autofree struct expr **sources = g_new(struct expr *, total / part);
    for (int i = 0; i < count; i++) {
        struct expr *value = gang_hold(gang, values[i]);
        for (int at = 0; at < gang->lanes; at += part)
            sources[(i * gang->lanes + at) / part] = vector_slice(value, at, part);
    }
    int windows = 0;
    for (int next = 0; next < total; windows++) {
        int width = next_window(gang, element, places + next, total - next);
        int owners[VECTOR_MAX_LANES];
        int64_t start = places[next].offset;
        for (int i = 0; i < width; i++)
            owners[i] = next < total && places[next].offset == start + i ? places[next++].lane : -1;
        store_window(gang, advance(pointer, element, start), sources, owners, width);
    }
    gang_divert(gang, out);
    if (windows > total / 2)
        return false;
    gang_emit(gang, stores);
    return true;
}
