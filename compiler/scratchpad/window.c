/* Groups the footprints of one base into windows, and prices those. */
#include "compiler/scratchpad/mirrors.h"
#include "compiler/scratchpad/pages.h"

#include <math.h>

enum {
    MIN_PITCH = 96,         /* below this, gaps cost less than transfers */
    TRIAL_COUNT = 8,        /* iterations in the tile by which layouts are compared */
    MAX_ELEMENT_BYTES = 16, /* in a distance that counts elements, not rows */
    WIDE_ROW_BYTES = 1024,  /* from here on, rows keep their places in 128-byte lines */
    MAX_PITCHES = 4,
    SLACK_BYTES = 32, /* after each buffer, for the idle lanes of a vector */
};

/* Clearing and scanning one byte of marks. */
static const double MARK_NS = 0.6;
static const double UNMIRRORED_FACTOR = 1.25;

struct poly *window_origin(const struct window *window)
{
    const struct box *box = &window->box;
    return window->pitch ? poly_add(poly_mul(box->rows.low, window->pitch), box->columns.low)
                         : box->columns.low;
}

static double likely_extent(const struct tile *tile, struct bounds bounds, int count)
{
    return fmax(1, tile_estimate(tile, bounds_extent(bounds), count));
}

static bool is_fixed(const struct tile *tile, struct bounds bounds, int count, int64_t *extent)
{
    int64_t least;
    return tile_is_constant(tile, bounds_extent(bounds), count, extent) &&
           tile_is_constant(tile, bounds_extent(bounds), 1, &least) && least <= *extent;
}

int64_t window_local_pitch(const struct tile *tile, const struct window *window, int count)
{
    int64_t width, pitch;
    if (tile->stager->paging)
        return window->pitch && is_fixed(tile, window->box.columns, count, &width) && width > 0
                   ? pages_local_pitch(window, width)
                   : 0;
    if (!window->pitch || !poly_is_constant(window->pitch, &pitch) ||
        !is_fixed(tile, window->box.columns, count, &width) || width <= 0)
        return 0;
    int64_t align = width >= WIDE_ROW_BYTES ? STORE_ALIGN : 16, least = (width + 30) & ~15;
    return least + ((pitch - least) & (align - 1));
}

bool window_is_fixed(const struct tile *tile, const struct window *window, int count)
{
    int64_t rows, width, pitch;
    if (tile->stager->paging)
        return pages_window_is_fixed(tile, window, count);
    if (!is_fixed(tile, window->box.rows, count, &rows) ||
        !is_fixed(tile, window->box.columns, count, &width))
        return false;
    return !window->pitch ||
           (poly_is_constant(window->pitch, &pitch) && (!window->is_written || width <= pitch));
}

double window_bytes(const struct tile *tile, const struct window *window, int count)
{
    return likely_extent(tile, window->box.rows, count) *
           likely_extent(tile, window->box.columns, count);
}

static double whole_lines(double bytes)
{
    return ceil(bytes / STORE_ALIGN) * STORE_ALIGN;
}

double window_store_bytes(const struct tile *tile, const struct window *window, int count)
{
    if (tile->stager->paging)
        return pages_window_bytes(tile, window, count);
    double rows = likely_extent(tile, window->box.rows, count);
    double pitch = (double)window_local_pitch(tile, window, count);
    if (pitch == 0)
        pitch = likely_extent(tile, window->box.columns, count) + 45;
    double buffer = whole_lines(rows * pitch + SLACK_BYTES) + STORE_ALIGN;
    return buffer * (window->is_marked ? 2 : 1) +
           (rows > 1 ? whole_lines(rows * 8 + SLACK_BYTES) : 0);
}

double window_ns(const struct tile *tile, const struct window *window, int count)
{
    if (tile->stager->paging)
        return pages_window_ns(tile, window, count);
    const struct machine *machine = tile->stager->machine;
    double rows = likely_extent(tile, window->box.rows, count);
    double width = likely_extent(tile, window->box.columns, count);
    /* Memory moves whole lines, so a row that starts anywhere costs about one more. */
    double row_ns = machine_transfer_ns(machine, width + (rows > 1 ? STORE_ALIGN : 0)), ns = 0;
    int64_t pitch;
    if (window->runs)
        ns = fusion_ns(machine, window->runs);
    else if (rows > 2 && poly_is_constant(window->pitch, &pitch) && pitch % 16 == 0)
        ns = row_ns + (rows - 1) * (row_ns - machine->table_ns[0] + machine->list_element_ns);
    else
        ns = rows * row_ns;
    if (!window->is_written)
        return ns;
    ns = window->is_read ? ns : 0;
    if (!window->shapes)
        return ns + rows * (row_ns + (window->is_marked ? width * MARK_NS : 0));
    FOR_EACH(struct shape, shape, window->shapes)
        ns += shape_rows(tile, shape, count) *
              machine_transfer_ns(machine, fmax(1, tile_estimate(tile, shape->width, count)));
    return ns;
}

static int trial_count(const struct tile *tile)
{
    return tile->stager->fusion == FUSION_AUTO ? (int)CLAMP(tile->trips, 1, TRIAL_COUNT) : 1;
}

/* A window's gets and puts, with the memory that it takes as a lesser cost. */
static double trial_cost(const struct tile *tile, const struct window *window)
{
    struct window as_read = *window;
    as_read.is_written = false;
    int count = trial_count(tile);
    /* One that cannot be had twice beside other windows is hardly a choice. */
    bool is_huge = !tile->stager->paging && window_store_bytes(tile, window, 1) >
                                                (double)tile->stager->machine->data_bytes / 3;
    return window_ns(tile, &as_read, count) +
           window_store_bytes(tile, window, count) / (is_huge ? 1 : 100);
}

static bool counts_elements(const struct poly *distance)
{
    for (int i = 0; distance && i < distance->count; i++)
        if (distance->terms[i].degree > 1 ||
            (distance->terms[i].degree == 1 &&
             ABS(distance->terms[i].coefficient) > MAX_ELEMENT_BYTES))
            return false;
    return distance != NULL;
}

static bool is_swept(const struct tile *tile, struct bounds columns)
{
    int64_t width;
    return !tile_is_constant(tile, bounds_extent(columns), 1, &width) || width > MAX_ELEMENT_BYTES;
}

static bool have_constant_distance(struct bounds a, struct bounds b)
{
    return poly_is_constant(poly_sub(a.low, b.low), NULL) ||
           poly_is_constant(poly_sub(a.high, b.high), NULL);
}

/* Windows of written memory must not overlap, so a[i][k] joins a[i][0..n) at whatever distance. */
static bool may_overlap_in_row(const struct tile *tile, const struct box *a, const struct box *b)
{
    return counts_elements(poly_sub(a->columns.low, b->columns.low)) &&
           (is_swept(tile, a->columns) || is_swept(tile, b->columns));
}

static bool join(const struct tile *tile, struct window *window, const struct window *other,
                 bool joins_all)
{
    const struct box *a = &window->box, *b = &other->box;
    bool is_shared = stager_is_written(tile->stager, window->address);
    bool is_steady = have_constant_distance(a->columns, b->columns);
    if (!have_constant_distance(a->rows, b->rows) ||
        !(is_steady || (is_shared && may_overlap_in_row(tile, a, b))))
        return false;
    struct window both = *window;
    both.box = (struct box){ bounds_union(a->rows, b->rows), bounds_union(a->columns, b->columns) };
    if (!bounds_extent(both.box.rows) || !bounds_extent(both.box.columns))
        return false;
    joins_all |= tile->stager->paging && pages_are_near(tile, window, other);
    if (is_steady && !joins_all &&
        trial_cost(tile, &both) > trial_cost(tile, window) + trial_cost(tile, other))
        return false;
    window->box = both.box;
    g_ptr_array_extend(window->members, other->members, NULL, NULL);
    return true;
}

static bool join_a_pair(const struct tile *tile, GPtrArray *windows, bool joins_all)
{
    FOR_EACH(struct window, a, windows)
        for (guint b = a_at + 1; b < windows->len; b++)
            if (join(tile, a, windows->pdata[b], joins_all))
                return g_ptr_array_remove_index(windows, b) != NULL;
    return false;
}

/* One lvalue has one place, wherever it stands in the tile. */
static struct window *window_with(const GPtrArray *windows, const struct expr *lvalue)
{
    FOR_EACH(struct window, window, windows)
        FOR_EACH(struct member, member, window->members)
            if (member->footprint->access->lvalue == lvalue)
                return window;
    return NULL;
}

static GPtrArray *cover_with_pitch(const struct tile *tile, const GPtrArray *footprints,
                                   struct poly *pitch, bool joins_all)
{
    g_autoptr(GPtrArray) windows = g_ptr_array_new();
    const struct footprint *first = footprints->pdata[0];
    FOR_EACH(struct footprint, footprint, footprints) {
        struct member *member = NEW(struct member);
        struct box box;
        if (!footprint_split(tile, footprint, pitch, poly_constant_part(first->offset), member,
                             &box))
            return NULL;
        struct window *window = window_with(windows, footprint->access->lvalue);
        if (window) {
            const struct member *twin = window->members->pdata[0];
            if (!twin->footprint->lookup != !footprint->lookup)
                return NULL;
            box.rows = bounds_union(box.rows, window->box.rows);
            box.columns = bounds_union(box.columns, window->box.columns);
        } else {
            window = NEW(struct window);
            *window =
                (struct window){ footprint->access->address, pitch, .members = g_ptr_array_new() };
            g_ptr_array_add(windows, window);
        }
        window->box = box;
        g_ptr_array_add(window->members, member);
        if (!bounds_extent(box.rows) || !bounds_extent(box.columns) || !window_origin(window))
            return NULL;
    }
    while (join_a_pair(tile, windows, joins_all))
        continue;
    return g_steal_pointer(&windows);
}

static void add_pitch(GPtrArray *pitches, struct term term, int64_t least)
{
    term.coefficient = ABS(term.coefficient);
    struct poly *pitch = poly_of_term(&term);
    FOR_EACH(struct poly, known, pitches)
        if (known && poly_equal(known, pitch))
            return;
    if (pitches->len <= MAX_PITCHES && (term.degree > 0 || term.coefficient >= least) &&
        term.coefficient <= INT32_MAX)
        g_ptr_array_add(pitches, pitch);
}

/* A term's factors that do not change in the tile are a pitch, if others do change. */
static void find_pitches(const struct tile *tile, const struct footprint *footprint,
                         GPtrArray *pitches)
{
    const struct poly *offset = footprint->offset;
    /* A page transfer skips gaps for nothing. */
    int64_t least = tile->stager->paging ? footprint->size + 1 : MIN_PITCH;
    for (int i = 0; i < offset->count; i++) {
        const struct term *term = &offset->terms[i];
        struct term steady = { .coefficient = term->coefficient };
        for (int k = 0; k < term->degree; k++)
            if (region_is_invariant(tile->region, term->atoms[k]))
                steady.atoms[steady.degree++] = term->atoms[k];
        if (steady.degree < term->degree)
            add_pitch(pitches, steady, least);
    }
}

static bool box_moves(const struct tile *tile, const struct box *box)
{
    return tile_moves(tile, box->rows.low) || tile_moves(tile, box->rows.high) ||
           tile_moves(tile, box->columns.low) || tile_moves(tile, box->columns.high);
}

static bool shapes_move(const struct tile *tile, const GPtrArray *shapes)
{
    FOR_EACH(struct shape, shape, shapes) {
        if (tile_moves(tile, shape->row) || tile_moves(tile, shape->column) ||
            tile_moves(tile, shape->width))
            return true;
        FOR_EACH(struct stride, stride, shape->strides)
            if (tile_moves(tile, stride->count))
                return true;
    }
    return false;
}

static bool finish(const struct tile *tile, struct window *window)
{
    bool can_limit = true;
    window->is_tight = true;
    FOR_EACH(struct member, member, window->members) {
        const struct access *access = member->footprint->access;
        window->is_written |= access->is_write;
        window->is_read |= !access->is_write;
        window->is_tight &= access->is_write || member->footprint->is_regular;
    }
    FOR_EACH(struct member, member, window->members)
        if (!window->is_tight && !member->footprint->access->is_write)
            can_limit &= stager_can_limit(tile->stager, member->footprint->access);
    window->area = !box_moves(tile, &window->box) ? AREA_RESIDENT
                   : window->is_written           ? AREA_OUTPUT
                                                  : AREA_INPUT;
    if (window->is_written) {
        window->shapes = window_written_shapes(window);
        /* A resident window is put once, for all the tiles so far. */
        if (window->shapes && window->area == AREA_RESIDENT && shapes_move(tile, window->shapes))
            window->shapes = NULL;
        window->is_marked = !window->shapes;
    }
    return can_limit && window_origin(window) &&
           (!tile->stager->paging || pages_finish_window(tile, window));
}

GPtrArray *windows_cover(const struct tile *tile, const GPtrArray *footprints, bool is_flat,
                         bool joins_all)
{
    g_autoptr(GPtrArray) pitches = g_ptr_array_new();
    g_autoptr(GPtrArray) best = NULL;
    g_ptr_array_add(pitches, NULL);
    FOR_EACH(struct footprint, footprint, footprints)
        if (!is_flat)
            find_pitches(tile, footprint, pitches);
    double least = INFINITY;
    FOR_EACH(struct poly, pitch, pitches) {
        g_autoptr(GPtrArray) windows = cover_with_pitch(tile, footprints, pitch, joins_all);
        if (!windows)
            continue;
        double cost = 0;
        FOR_EACH(struct window, window, windows)
            cost += trial_cost(tile, window);
        /* Rows at a constant pitch of their own cannot lie in a mirror. */
        if (pitch && poly_is_constant(pitch, NULL) &&
            stager_may_mirror(tile->stager, ((struct window *)windows->pdata[0])->address))
            cost *= UNMIRRORED_FACTOR;
        if (cost < least) {
            least = cost;
            g_clear_pointer(&best, g_ptr_array_unref);
            best = g_steal_pointer(&windows);
        }
    }
    if (best)
        FOR_EACH(struct window, window, best)
            if (!finish(tile, window))
                return NULL;
    return g_steal_pointer(&best);
}
