#include "compiler/scratchpad/pages.h"

#include "compiler/analysis/summary.h"
#include "compiler/ir/print.h"

#include <math.h>

enum {
    WORD_BYTES = 8, /* runtime/scima/scm_stream.c keeps a window's place in one, and no more */
    TRIAL_COUNT = 512,
    RESTART_CYCLES = 20, /* of a loop that a tile has cut short */
};

double pages_round_up(const struct machine *machine, double bytes)
{
    return ceil(bytes / machine->page_bytes) * machine->page_bytes;
}

static const struct access *first_access(const struct window *window)
{
    return ((const struct member *)window->members->pdata[0])->footprint->access;
}

bool pages_can_align(const struct access *access)
{
    return access->lvalue->type->align <= WORD_BYTES;
}

int64_t pages_local_pitch(const struct window *window, int64_t width)
{
    int64_t align = 1;
    FOR_EACH(struct member, member, window->members)
        align = MAX(align, member->footprint->access->lvalue->type->align);
    return (width + align - 1) / align * align;
}

static double extent(const struct tile *tile, struct bounds bounds, int count)
{
    return fmax(1, tile_estimate(tile, bounds_extent(bounds), count));
}

/* Whether no tile has more than the estimate, as when a jam's last band has fewer rows. */
static bool is_capped(const struct tile *tile, struct bounds bounds, int count)
{
    struct poly *step, *rest;
    if (!poly_split(bounds_extent(bounds), expr_var(tile->count), &step, &rest) ||
        poly_range(step).low < 0)
        return false;
    struct poly *most = poly_add(poly_scale(step, count), rest);
    return most && !poly_mentions(most, tile->count) &&
           (double)poly_range(most).high <= extent(tile, bounds, count);
}

bool pages_window_is_fixed(const struct tile *tile, const struct window *window, int count)
{
    int64_t pitch;
    if (!is_capped(tile, window->box.rows, count) || !is_capped(tile, window->box.columns, count))
        return false;
    return !window->pitch ||
           (poly_is_constant(window->pitch, &pitch) &&
            (!window->is_written || extent(tile, window->box.columns, count) <= (double)pitch));
}

static double local_pitch(const struct tile *tile, const struct window *window, int count)
{
    return (double)pages_local_pitch(window, (int64_t)extent(tile, window->box.columns, count));
}

double pages_window_bytes(const struct tile *tile, const struct window *window, int count)
{
    double bytes = extent(tile, window->box.rows, count) * local_pitch(tile, window, count);
    return (ceil(bytes / WORD_BYTES) + 1) * WORD_BYTES;
}

struct traffic {
    double transfers, bus_cycles;
};

/* Rows that lie packed in the scratchpad share transfers. */
static void add_rows(const struct machine *machine, struct traffic *traffic, double rows,
                     double width, bool is_packed)
{
    double per_page = is_packed ? floor(machine->page_bytes / width) : 0;
    traffic->transfers +=
        per_page > 1 ? ceil(rows / per_page) : rows * ceil(width / machine->page_bytes);
    traffic->bus_cycles += rows * ceil(width / machine->bytes_per_cycle);
}

static struct traffic traffic_of(const struct tile *tile, const struct window *window, int count)
{
    const struct machine *machine = tile->stager->machine;
    double rows = extent(tile, window->box.rows, count), pitch = local_pitch(tile, window, count);
    double width = extent(tile, window->box.columns, count);
    struct traffic traffic = { 0, 0 };
    if (window->is_read || !window->is_written)
        add_rows(machine, &traffic, rows, width, pitch == width);
    if (window->is_written && !window->shapes)
        add_rows(machine, &traffic, rows, width, pitch == width);
    for (guint i = 0; window->is_written && window->shapes && i < window->shapes->len; i++) {
        const struct shape *shape = window->shapes->pdata[i];
        const struct stride *stride = shape->strides->len ? shape->strides->pdata[0] : NULL;
        double run = fmax(1, tile_estimate(tile, shape->width, count));
        add_rows(machine, &traffic, shape_rows(tile, shape, count), run,
                 stride && run == tile_estimate(tile, stride->rows, count) * pitch +
                                      tile_estimate(tile, stride->columns, count));
    }
    return traffic;
}

double pages_window_ns(const struct tile *tile, const struct window *window, int count)
{
    const struct machine *machine = tile->stager->machine;
    struct traffic traffic = traffic_of(tile, window, count);
    return (traffic.bus_cycles + traffic.transfers * machine->issue_cycles) /
           machine->cycles_per_ns;
}

static bool counts_with(struct stmt *stmt, void *var)
{
    return stmt->kind == STMT_FOR && stmt->var == var;
}

/* With the transfers that no computing hides: the first tile's, or without overlap all. */
double pages_issue_cycles(const struct tiling *tiling)
{
    const struct tile *tile = &tiling->tile;
    const struct machine *machine = tile->stager->machine;
    double tiles = ceil(tile->trips / tiling->count), exposed = tiling->overlaps ? 1 : tiles;
    double cycles = (tiles + 1) * machine->stream_cycles + exposed * machine->latency_cycles;
    const struct var *row = tile->stager->jammed_row;
    if (row && stmt_any(tile->loop->body, counts_with, (void *)row))
        cycles += tiles * tile->stager->paging->jammed_rows * RESTART_CYCLES;
    FOR_EACH(struct window, window, tiling->windows) {
        struct traffic traffic = traffic_of(tile, window, tiling->count);
        bool moves = window->area != AREA_RESIDENT;
        cycles += tiles * machine->window_cycles +
                  (moves ? tiles : 1) * traffic.transfers * machine->issue_cycles +
                  (moves ? exposed : 1) * traffic.bus_cycles;
    }
    return cycles;
}

bool pages_are_near(const struct tile *tile, const struct window *a, const struct window *b)
{
    int64_t distance;
    if (a->pitch || !poly_is_constant(poly_sub(a->box.columns.low, b->box.columns.low), &distance))
        return false;
    /* A short loop would fetch mostly the gap. */
    double swept = extent(tile, a->box.columns, (int)fmin(tile->trips, INT32_MAX));
    return ABS(distance) < tile->stager->machine->page_bytes && (double)ABS(distance) <= 2 * swept;
}

/* Whether the same iteration has just written what the access reads. */
static bool reads_own_write(const struct tile *tile, const struct footprint *read)
{
    FOR_EACH(struct access, access, tile->region->accesses) {
        if (access == read->access)
            break;
        if (access->is_write && access->certain && access->lvalue == read->access->lvalue &&
            access->scope == read->access->scope)
            return read->is_regular;
    }
    return false;
}

/* Putting back bytes that have not changed is harmless if nothing else can change them meanwhile.
 */
static bool may_put_whole(const struct tile *tile, const struct window *window)
{
    const struct var *object = window->address.object;
    if (!object || object->type->size <= 0 || object->is_const || window->pitch ||
        program_habits()->starts_threads || program_habits()->catches_signals)
        return false;
    FOR_EACH(struct access, access, tile->stager->whole->accesses)
        if (access->is_write && access->address.base != window->address.base &&
            may_alias(access->lvalue, first_access(window)->lvalue))
            return false;
    return true;
}

bool pages_finish_window(const struct tile *tile, struct window *window)
{
    FOR_EACH(struct member, member, window->members)
        if (!pages_can_align(member->footprint->access))
            return false;
    /* Transfers stay in order, so a load may follow a store from the same buffer. */
    if (window->area == AREA_OUTPUT)
        window->area = AREA_INPUT;
    if (window->is_marked) {
        window->is_marked = window->is_tight = false;
        window->is_read = true;
        return may_put_whole(tile, window);
    }
    window->is_read = false;
    FOR_EACH(struct member, member, window->members)
        window->is_read |=
            !member->footprint->access->is_write && !reads_own_write(tile, member->footprint);
    return true;
}

const struct array_use *pages_array(const struct tile *tile, const struct window *window)
{
    static const struct array_use unknown = { .name = "" };
    const struct array_use *array =
        census_array(tile->stager->paging->census, first_access(window)->lvalue);
    return array ? array : &unknown;
}

double pages_gain(const struct tile *tile, const GPtrArray *windows)
{
    const struct machine *machine = tile->stager->machine;
    const struct paging *paging = tile->stager->paging;
    int count = (int)CLAMP(tile->trips, 1, TRIAL_COUNT);
    double cycles = 0;
    FOR_EACH(struct window, window, windows) {
        const struct array_use *array = pages_array(tile, window);
        if (array->is_hinted)
            return INFINITY;
        if (paging->follows_paper || array->is_scalar)
            return 0;
        /* About half of a transfer is hidden. */
        struct traffic traffic = traffic_of(tile, window, count);
        cycles -= (traffic.bus_cycles / 2 + traffic.transfers * machine->issue_cycles) /
                      (window->area == AREA_RESIDENT ? tile->trips : count) +
                  machine->window_cycles / tile->trips;
        const struct var *object = window->address.object;
        bool is_small = object && object->type->size > 0 && object->type->size < machine->way_bytes;
        int ways = paging->has_open_sizes && !is_small ? 0 : paging->cache_ways;
        FOR_EACH(struct member, member, window->members)
            cycles += member->footprint->executions * machine->miss_cycles *
                      census_miss_rate(paging->census, ways, member->footprint->access->lvalue);
    }
    return cycles;
}

const char *pages_placement(const struct tiling *tiling, const struct window *window)
{
    const struct tile *tile = &tiling->tile;
    double used = 0;
    FOR_EACH(struct member, member, window->members)
        used = fmax(used, member->footprint->executions * (double)member->footprint->size);
    double held = extent(tile, window->box.rows, tiling->count) *
                  extent(tile, window->box.columns, tiling->count);
    const struct array_use *array = pages_array(tile, window);
    if (window->area == AREA_RESIDENT || (array->is_reused && used * tiling->count >= 2 * held))
        return "resident";
    return window->pitch && array->pattern == PATTERN_STRIDED ? "strided" : "stream";
}

static int64_t element_bytes(const struct window *window)
{
    return MAX(type_innermost(window->address.base->type->element)->size, 1);
}

static const char *in_elements(const struct poly *bytes, int64_t size)
{
    struct poly *elements = poly_divide(bytes, poly_constant(size));
    return expr_text(elements ? poly_to_expr(elements, type_int())
                              : expr_binary_int(OP_DIV, poly_to_expr(bytes, type_int()), size));
}

/* A window with rows shows its array as having two dimensions, and any other as having one. */
static const char *sizes_text(const struct window *window, const struct var *count,
                              const struct poly *iterations)
{
    struct poly *rows = bounds_extent(window->box.rows),
                *width = bounds_extent(window->box.columns);
    if (iterations) {
        rows = poly_substitute(rows, expr_var((struct var *)count), iterations);
        width = poly_substitute(width, expr_var((struct var *)count), iterations);
    }
    const char *columns = in_elements(width, element_bytes(window));
    return window->pitch ? arena_printf("%s, %s", in_elements(rows, 1), columns) : columns;
}

static void show(struct stmt *block, const char *text)
{
    EMIT(block, "WEFT_DIRECTIVE", expr_string(type_array(type_byte(), -1), text));
}

void pages_show_buffers(struct stmt *block, const struct tiling *tiling, bool begins)
{
    FOR_EACH(struct window, window, tiling->windows) {
        const char *name = pages_array(&tiling->tile, window)->name;
        const char *sizes = sizes_text(window, tiling->tile.count, poly_constant(tiling->count));
        const char *strides =
            window->pitch ? arena_printf("%s, 0", in_elements(window->pitch, element_bytes(window)))
                          : "0";
        const char *comment = window->area == AREA_RESIDENT ? " /* loaded once */"
                              : tiling->overlaps            ? " /* two buffers */"
                                                            : "";
        show(block, begins ? arena_printf("begin(%s, %s, %s)%s", name, sizes, strides, comment)
                           : arena_printf("end(%s)", name));
    }
}

void pages_show_transfer(struct stmt *block, const struct tiling *tiling,
                         const struct window *window, struct srcloc loc, bool is_put)
{
    const char *name = pages_array(&tiling->tile, window)->name;
    const char *index = in_elements(window->box.columns.low, element_bytes(window));
    if (window->pitch)
        index = arena_printf("%s, %s", in_elements(window->box.rows.low, 1), index);
    show(block, arena_printf("%s(%s, %s, %s)", is_put ? "store" : "load", name, index,
                             sizes_text(window, NULL, NULL)));
    EMIT(block, "SCIMA_SITE", string_constant(loc.file), int_constant(loc.line),
         string_constant(name), string_constant(pages_placement(tiling, window)));
}
