/* The exact bytes that regular accesses touch: for puts, and for the fusion of gets. */
#include "compiler/scratchpad/window.h"

#include <math.h>

enum { MAX_RUNS = 2048 };

static bool is_zero(const struct poly *value)
{
    return value->count == 0;
}

static bool is_whole(const struct shape *shape)
{
    FOR_EACH(struct stride, stride, shape->strides)
        if (!stride->rows || !stride->columns)
            return false;
    return shape->row && shape->column && shape->width;
}

/* Takes the counter out of `start`, and gives how far one iteration moves it. */
static struct poly *take_stride(struct poly **start, const struct dimension *dimension)
{
    struct poly *coefficient, *rest;
    if (!*start || !poly_split(*start, expr_var(dimension->loop->var), &coefficient, &rest))
        return NULL;
    *start = poly_add(rest, poly_mul(coefficient, dimension->lower));
    return poly_scale(coefficient, dimension->loop->step);
}

/* Over the dimensions inside the loop of `outer`, or over all if that is NULL. */
static struct shape *shape_of(const struct footprint *footprint, struct poly *row,
                              struct poly *column, const struct var *outer)
{
    struct shape shape = { row, column, poly_constant(footprint->size), g_ptr_array_new() };
    FOR_EACH(struct dimension, dimension, footprint->dimensions) {
        if (dimension->loop->var == outer)
            break;
        struct stride stride = { take_stride(&shape.row, dimension),
                                 take_stride(&shape.column, dimension), dimension->count };
        int64_t bytes;
        if (!stride.rows || !stride.columns)
            return NULL;
        if (is_zero(stride.rows) && poly_is_constant(stride.columns, &bytes) && bytes < 0) {
            shape.column = poly_add(shape.column, poly_scale(poly_plus(stride.count, -1), bytes));
            stride.columns = poly_constant(-bytes);
        }
        if (!is_zero(stride.rows) || !is_zero(stride.columns))
            g_ptr_array_add(shape.strides, arena_copy(&stride, sizeof stride));
    }
    return is_whole(&shape) ? arena_copy(&shape, sizeof shape) : NULL;
}

/* Whether something that starts `distance` after a run of `width` bytes leaves no gap. */
static bool adjoins(const struct poly *distance, const struct poly *width)
{
    int64_t bytes, spare;
    if (!poly_is_constant(poly_sub(width, distance), &spare))
        return false;
    return spare == 0 || (spare > 0 && poly_is_constant(distance, &bytes) && bytes >= 0);
}

/* Turns a stride whose runs touch into width. */
static bool absorb_stride(struct shape *shape)
{
    FOR_EACH(struct stride, stride, shape->strides) {
        struct poly *width =
            poly_add(shape->width, poly_mul(stride->columns, poly_plus(stride->count, -1)));
        if (width && is_zero(stride->rows) && adjoins(stride->columns, shape->width)) {
            shape->width = width;
            g_ptr_array_remove(shape->strides, stride);
            return true;
        }
    }
    return false;
}

static bool have_same_strides(const struct shape *a, const struct shape *b)
{
    if (a->strides->len != b->strides->len)
        return false;
    FOR_EACH(struct stride, stride, a->strides) {
        const struct stride *other = b->strides->pdata[stride_at];
        if (!poly_equal(stride->rows, other->rows) || !poly_equal(stride->count, other->count) ||
            !poly_equal(stride->columns, other->columns))
            return false;
    }
    return true;
}

/* Widens `a` to take in `b`, if that starts in it or at its end. */
static bool absorb_shape(struct shape *a, const struct shape *b)
{
    struct poly *distance = poly_sub(b->column, a->column);
    struct poly *reach = poly_add(distance, b->width);
    int64_t excess;
    if (!reach || !poly_equal(a->row, b->row) || !have_same_strides(a, b) ||
        !(is_zero(distance) || adjoins(distance, a->width)))
        return false;
    if (poly_is_constant(poly_sub(reach, a->width), &excess))
        a->width = excess > 0 ? reach : a->width;
    else if (poly_equal(distance, a->width))
        a->width = reach;
    else
        return false;
    return true;
}

static bool simplify_once(GPtrArray *shapes)
{
    FOR_EACH(struct shape, a, shapes)
        FOR_EACH(struct shape, b, shapes)
            if (a != b && absorb_shape(a, b))
                return g_ptr_array_remove(shapes, b);
    bool has_changed = false;
    FOR_EACH(struct shape, shape, shapes)
        has_changed |= absorb_stride(shape);
    return has_changed;
}

/* Whether a regular write in the same loops reaches all that this one may. */
static bool is_covered(const struct window *window, const struct access *access)
{
    FOR_EACH(struct member, member, window->members) {
        const struct access *other = member->footprint->access;
        if (other->is_write && member->footprint->is_regular && other->lvalue == access->lvalue)
            return true;
    }
    return false;
}

GPtrArray *window_written_shapes(const struct window *window)
{
    g_autoptr(GPtrArray) shapes = g_ptr_array_new();
    FOR_EACH(struct member, member, window->members) {
        const struct footprint *footprint = member->footprint;
        if (!footprint->access->is_write)
            continue;
        struct shape *shape =
            footprint->is_regular ? shape_of(footprint, member->row, member->column, NULL) : NULL;
        if (shape)
            g_ptr_array_add(shapes, shape);
        else if (footprint->is_regular || !footprint->dimensions ||
                 !is_covered(window, footprint->access))
            return NULL;
    }
    while (simplify_once(shapes))
        continue;
    return g_steal_pointer(&shapes);
}

double shape_rows(const struct tile *tile, const struct shape *shape, int count)
{
    double rows = 1;
    FOR_EACH(struct stride, stride, shape->strides)
        rows *= fmax(1, tile_estimate(tile, stride->count, count));
    return rows;
}

static bool add_runs(GArray *runs, const struct shape *shape, guint depth, int64_t offset)
{
    int64_t bytes, count;
    if (depth == shape->strides->len) {
        if (runs->len >= MAX_RUNS || !poly_is_constant(shape->width, &bytes) || bytes <= 0)
            return false;
        g_array_append_vals(runs, &(struct run){ offset, bytes, bytes }, 1);
        return true;
    }
    const struct stride *stride = shape->strides->pdata[depth];
    if (!poly_is_constant(stride->columns, &bytes) || !poly_is_constant(stride->count, &count))
        return false;
    for (int64_t i = 0; i < count; i++)
        if (!add_runs(runs, shape, depth + 1, offset + i * bytes))
            return false;
    return true;
}

GArray *window_read_runs(const struct tile *tile, const struct window *window,
                         const struct stmt *loop)
{
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(struct run));
    struct poly *origin = NULL;
    if (loop == tile->loop)
        origin = poly_substitute(window_origin(window), expr_var(tile->count), poly_constant(1));
    FOR_EACH(struct member, member, window->members) {
        const struct footprint *footprint = member->footprint;
        const struct lookup *lookup = footprint->lookup;
        if (footprint->access->is_write)
            continue;
        struct shape *shape = footprint->dimensions ? shape_of(footprint, poly_constant(0),
                                                               footprint->offset, loop->var)
                                                    : NULL;
        if (!shape)
            return NULL;
        while (absorb_stride(shape))
            continue;
        struct poly *start = poly_substitute(shape->column, expr_var(tile->loop->var),
                                             poly_atom(expr_var(tile->first)));
        origin = origin ? origin : start;
        int64_t offset;
        if (!poly_is_constant(poly_sub(start, origin), &offset))
            return NULL;
        for (int i = 0; i < (lookup ? lookup->count : 1); i++)
            if (!add_runs(runs, shape, 0, offset + (lookup ? lookup->offsets[i] : 0)))
                return NULL;
    }
    return g_steal_pointer(&runs);
}
