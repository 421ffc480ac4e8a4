#include "compiler/scratchpad/tiling.h"

#include "compiler/plan/cost.h"
#include "compiler/scratchpad/pages.h"

#include <math.h>

enum { MAX_COUNT = 1 << 16, TRIAL_COUNT = 16 };

/* Windows that are staged together or not at all: a written family's, or one that is only read. */
struct group {
    GPtrArray *windows;
    double least_bytes;
};

static struct stmt *only_inner_loop(struct stmt *block)
{
    struct stmt *found = NULL;
    FOR_EACH_STMT(child, block) {
        if (child->kind == STMT_DECLARE ||
            (child->kind == STMT_ASSIGN && expr_is_register(child->target)))
            continue;
        if (found)
            return NULL;
        found = child;
    }
    if (found && found->kind == STMT_BLOCK)
        return only_inner_loop(found);
    return found && found->kind == STMT_FOR ? found : NULL;
}

struct stmt *tiling_fusion_loop(struct stmt *loop)
{
    if (!stmt_contains_loop(loop->body))
        return NULL;
    struct stmt *inner = only_inner_loop(loop->body);
    struct stmt *deeper = inner ? tiling_fusion_loop(inner) : NULL;
    return deeper ? deeper : loop;
}

double tiling_predict_ns(const struct tiling *tiling, const struct window *window,
                         enum fusion fusion)
{
    const struct tile *tile = &tiling->tile;
    struct stmt *fused = tiling_fusion_loop(tile->loop);
    g_autoptr(GArray) runs =
        fused && window->area != AREA_RESIDENT ? window_read_runs(tile, window, fused) : NULL;
    if (!runs)
        return -1;
    g_autoptr(GArray) transfers = fusion_apply(tile->stager->machine, fusion, runs);
    return fusion_ns(tile->stager->machine, transfers);
}

struct expr *tiling_fused_iterations(const struct tiling *tiling)
{
    const struct tile *tile = &tiling->tile;
    struct stmt *fused = tiling_fusion_loop(tile->loop);
    struct expr *count = expr_cast(type_int(), expr_var(tile->count));
    for (struct stmt *loop = tile->loop; fused && loop != fused;) {
        loop = only_inner_loop(loop->body);
        struct expr *span = expr_cast(type_int(), expr_binary(OP_SUB, loop->upper, loop->lower));
        bool is_known = loop->step == 1 && region_is_invariant(tile->region, span);
        count = expr_binary(OP_MUL, count,
                            is_known ? span : int_constant((int)stager_trips(tile->stager, loop)));
    }
    return count;
}

void tiling_note_transforms(const struct tiling *tiling)
{
    loop_note_transform(tiling->tile.loop, "dma");
    if (tiling->count > 1)
        loop_note_transform(tiling->tile.loop, "tile");
    if (tiling->overlaps)
        loop_note_transform(tiling->tile.loop, "double-buffer");
}

static int buffers(bool overlaps, enum area area)
{
    return overlaps ? (int)area + 1 : 1;
}

int tiling_buffers(const struct tiling *tiling, enum area area)
{
    return buffers(tiling->overlaps, area);
}

int64_t tiling_bytes(const struct tiling *tiling)
{
    int64_t bytes = 0;
    for (enum area area = 0; area < AREA_COUNT; area++)
        bytes += tiling->area_bytes[area] * tiling_buffers(tiling, area);
    return bytes;
}

static double store_bytes(const struct tile *tile, const GPtrArray *windows, int count,
                          bool overlaps)
{
    double bytes = 0;
    FOR_EACH(struct window, window, windows)
        bytes += window_store_bytes(tile, window, count) * buffers(overlaps, window->area);
    return bytes;
}

static bool is_open(const struct tile *tile, GHashTable *claimed, const struct access *access)
{
    return !g_hash_table_contains(claimed, access->lvalue) &&
           !stager_is_local(tile->stager, access->address);
}

/* Whether each run lies in one row. */
static bool runs_fit(const struct tile *tile, const struct window *window, const GArray *runs)
{
    int64_t pitch, width;
    if (!window->pitch)
        return true;
    if (!poly_is_constant(window->pitch, &pitch) ||
        !tile_is_constant(tile, bounds_extent(window->box.columns), 1, &width) || width > pitch)
        return false;
    for (guint i = 0; i < runs->len; i++) {
        const struct run *run = &g_array_index(runs, struct run, i);
        if (run->offset < 0 || run->offset % pitch + run->bytes > width)
            return false;
    }
    return true;
}

/* Has a window fetched as `fusion` says, if its runs are known. False if they do not fit it. */
static bool fuse(const struct tile *tile, struct window *window, enum fusion fusion)
{
    if (window->area == AREA_RESIDENT || !window->is_read)
        return true;
    g_autoptr(GArray) runs = window_read_runs(tile, window, tile->loop);
    if (!runs)
        return true;
    g_autoptr(GArray) fused = fusion_apply(tile->stager->machine, fusion, runs);
    if (!runs_fit(tile, window, fused))
        return false;
    window->runs = g_steal_pointer(&fused);
    return true;
}

static GPtrArray *cover(const struct tile *tile, const GPtrArray *footprints, enum fusion fusion)
{
    if (fusion == FUSION_AUTO)
        return windows_cover(tile, footprints, false, false);
    for (int is_flat = 0; is_flat < 2; is_flat++) {
        g_autoptr(GPtrArray) windows = windows_cover(tile, footprints, is_flat, true);
        bool fits = windows != NULL;
        if (windows)
            FOR_EACH(struct window, window, windows)
                fits &= fuse(tile, window, fusion);
        if (fits)
            return g_steal_pointer(&windows);
    }
    return NULL;
}

/* The footprints of a base's open accesses. An lvalue that has none somewhere is left out
 * everywhere, and then `is_whole` is cleared. */
static GPtrArray *footprints_of(const struct tile *tile, GHashTable *claimed, struct expr *base,
                                bool *is_whole)
{
    GPtrArray *footprints = g_ptr_array_new();
    g_autoptr(GHashTable) failed = g_hash_table_new(NULL, NULL);
    FOR_EACH(struct access, access, tile->region->accesses) {
        if (access->address.base != base || !is_open(tile, claimed, access))
            continue;
        struct footprint *footprint = footprint_find(tile, access);
        if (footprint)
            g_ptr_array_add(footprints, footprint);
        else
            g_hash_table_add(failed, access->lvalue);
    }
    for (guint i = footprints->len; i-- > 0;)
        if (g_hash_table_contains(failed,
                                  ((struct footprint *)footprints->pdata[i])->access->lvalue))
            g_ptr_array_remove_index(footprints, i);
    *is_whole &= g_hash_table_size(failed) == 0;
    return footprints;
}

/* NULL for a written family of which some access cannot have a window. */
static GPtrArray *windows_of_family(const struct tile *tile, GHashTable *claimed,
                                    const struct access *first, enum fusion fusion)
{
    struct expr *family = stager_family(tile->stager, first->address);
    g_autoptr(GHashTable) bases = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) windows = g_ptr_array_new();
    bool is_whole = true;
    FOR_EACH(struct access, access, tile->region->accesses) {
        if (!is_open(tile, claimed, access) ||
            stager_family(tile->stager, access->address) != family ||
            !g_hash_table_add(bases, access->address.base))
            continue;
        g_autoptr(GPtrArray) footprints =
            footprints_of(tile, claimed, access->address.base, &is_whole);
        GPtrArray *more = footprints->len ? cover(tile, footprints, fusion) : NULL;
        is_whole &= more != NULL;
        if (more)
            g_ptr_array_extend_and_steal(windows, more);
    }
    bool is_usable = is_whole || !stager_is_written(tile->stager, first->address);
    return is_usable ? g_steal_pointer(&windows) : NULL;
}

/* Cycles that windows save in one iteration, against the cache. */
static double gain(const struct tile *tile, const GPtrArray *windows)
{
    const struct machine *machine = tile->stager->machine;
    int count = (int)CLAMP(tile->trips, 1, TRIAL_COUNT);
    double cycles = 0;
    FOR_EACH(struct window, window, windows) {
        double served = window->area == AREA_RESIDENT ? tile->trips : window->runs ? 1 : count;
        /* The cache would have the same puts to make. */
        struct window without_puts = *window;
        without_puts.is_written = false;
        cycles -= window_ns(tile, &without_puts, count) * machine->cycles_per_ns / served;
        FOR_EACH(struct member, member, window->members)
            cycles += member->footprint->executions * machine->cached_access_cycles;
    }
    return cycles;
}

static void add_group(const struct tile *tile, GPtrArray *groups, GPtrArray *windows, bool overlaps)
{
    struct group group = { windows, store_bytes(tile, windows, 1, overlaps) };
    g_ptr_array_add(groups, arena_copy(&group, sizeof group));
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    return (a->least_bytes > b->least_bytes) - (a->least_bytes < b->least_bytes);
}

/* Smallest first. */
static GPtrArray *find_groups(const struct tiling *tiling, GHashTable *claimed)
{
    const struct tile *tile = &tiling->tile;
    GPtrArray *groups = g_ptr_array_new();
    g_autoptr(GHashTable) families = g_hash_table_new(NULL, NULL);
    FOR_EACH(struct access, access, tile->region->accesses) {
        if (!is_open(tile, claimed, access) ||
            !g_hash_table_add(families, stager_family(tile->stager, access->address)))
            continue;
        GPtrArray *windows = windows_of_family(tile, claimed, access, tiling->fusion);
        if (windows && stager_is_written(tile->stager, access->address)) {
            add_group(tile, groups, windows, tiling->overlaps);
        } else if (windows) {
            FOR_EACH(struct window, window, windows) {
                GPtrArray *alone = g_ptr_array_new();
                g_ptr_array_add(alone, window);
                add_group(tile, groups, alone, tiling->overlaps);
            }
        }
    }
    g_ptr_array_sort(groups, compare_groups);
    return groups;
}

/* Gives whether all groups that are worth it were taken. */
static bool take_groups(struct tiling *tiling, const GPtrArray *groups, double budget)
{
    bool has_all = true;
    g_ptr_array_set_size(tiling->windows, 0);
    FOR_EACH(struct group, group, groups) {
        if (tiling->fusion == FUSION_AUTO && gain(&tiling->tile, group->windows) <= 0)
            continue;
        double bytes = store_bytes(&tiling->tile, group->windows, 1, tiling->overlaps);
        if (bytes > budget || tiling->windows->len + group->windows->len > MAX_WINDOWS) {
            has_all = false;
            continue;
        }
        budget -= bytes;
        FOR_EACH(struct window, window, group->windows)
            window->kin = (int)tiling->windows->len;
        g_ptr_array_extend(tiling->windows, group->windows, NULL, NULL);
    }
    return has_all;
}

static bool is_taken(const struct tiling *tiling, const struct access *access)
{
    FOR_EACH(struct window, window, tiling->windows)
        FOR_EACH(struct member, member, window->members)
            if (member->footprint->access == access)
                return true;
    return false;
}

static bool leaves_work_to_inner_loops(const struct tiling *tiling, GHashTable *claimed)
{
    FOR_EACH(struct access, access, tiling->tile.region->accesses) {
        if (!is_open(&tiling->tile, claimed, access) || is_taken(tiling, access))
            continue;
        for (const struct scope *scope = access->scope; scope; scope = scope->outer)
            if (stmt_is_loop(scope->stmt) && scope->stmt->var != tiling->tile.loop->var)
                return true;
    }
    return false;
}

/* The pieces of a launch start one soon after another, so about a third of them share main memory
 * while they wait for their first tiles. */
static double rivals(const struct tile *tile)
{
    const struct stager *stager = tile->stager;
    bool is_piece = !stager->paging && stager->parallel->schedule == SCHEDULE_STATIC &&
                    expr_mentions(tile->loop->upper, stager->parallel->end);
    return is_piece ? fmax(1, stager->plan->target->cores / 3.0) : 1;
}

/* For the whole loop: every tile's transfers and bookkeeping, and the first tile's transfers once
 * more, since nothing hides them. */
static double stream_ns(const struct tiling *tiling, int count)
{
    const struct machine *machine = tiling->tile.stager->machine;
    double moving_ns = 0;
    FOR_EACH(struct window, window, tiling->windows)
        if (window->area != AREA_RESIDENT)
            moving_ns += window_ns(&tiling->tile, window, count);
    if (moving_ns == 0)
        return -count;
    double bookkeeping_ns = machine->latency_ns + tiling->windows->len * machine->table_ns[0];
    return ceil(tiling->tile.trips / count) * (moving_ns + bookkeeping_ns) +
           (tiling->overlaps || !tiling->tile.stager->paging ? moving_ns * rivals(&tiling->tile)
                                                             : 0);
}

static double runs_of(const struct tiling *tiling, const struct window *window)
{
    return window->area == AREA_RESIDENT ? 1 : ceil(tiling->tile.trips / tiling->count);
}

double tiling_ns(const struct tiling *tiling)
{
    double ns = 0;
    FOR_EACH(struct window, window, tiling->windows)
        ns += runs_of(tiling, window) * window_ns(&tiling->tile, window, tiling->count);
    return ns;
}

double tiling_written_bytes(const struct tiling *tiling)
{
    double bytes = 0;
    FOR_EACH(struct window, window, tiling->windows)
        if (window->is_written)
            bytes += runs_of(tiling, window) * window_bytes(&tiling->tile, window, tiling->count);
    return bytes;
}

double tiling_issue_cycles(const struct tiling *tiling)
{
    const struct machine *machine = tiling->tile.stager->machine;
    double puts = 0;
    if (tiling->tile.stager->paging)
        return pages_issue_cycles(tiling);
    FOR_EACH(struct window, window, tiling->windows)
        for (guint i = 0; window->shapes && i < window->shapes->len; i++)
            puts += runs_of(tiling, window) *
                    shape_rows(&tiling->tile, window->shapes->pdata[i], tiling->count);
    double tiles = ceil(tiling->tile.trips / tiling->count);
    return machine->stream_cycles + (tiles - 1) * machine->tile_cycles +
           puts * machine->table_ns[0] * machine->cycles_per_ns;
}

/* Tries counts that split the loop evenly, and then single iterations with fused runs. */
static void choose_count(struct tiling *tiling, double budget)
{
    const struct tile *tile = &tiling->tile;
    double least = INFINITY;
    int count = 0;
    for (double tiles = 1; count != 1; tiles = ceil(tiles * 1.2)) {
        count = (int)CLAMP(ceil(tile->trips / tiles), 1, MAX_COUNT);
        if ((count == 1 || store_bytes(tile, tiling->windows, count, tiling->overlaps) <= budget) &&
            stream_ns(tiling, count) < least) {
            least = stream_ns(tiling, count);
            tiling->count = count;
        }
    }
    if (tile->stager->paging)
        return;
    FOR_EACH(struct window, window, tiling->windows) {
        double whole_ns = window_ns(tile, window, 1);
        if (fuse(tile, window, FUSION_AUTO) && window_ns(tile, window, 1) >= whole_ns)
            g_clear_pointer(&window->runs, g_array_unref);
    }
    if (stream_ns(tiling, 1) < least)
        tiling->count = 1;
    if (tiling->count > 1)
        FOR_EACH(struct window, window, tiling->windows)
            g_clear_pointer(&window->runs, g_array_unref);
}

static void add_condition(struct tiling *tiling, struct poly *condition)
{
    if (condition && poly_range(condition).low >= 0)
        return;
    condition = condition ? condition : poly_constant(-1);
    FOR_EACH(struct poly, known, tiling->conditions)
        if (poly_equal(known, condition))
            return;
    g_ptr_array_add(tiling->conditions, condition);
    tiling->may_fail = true;
}

/* Areas whose needs are only estimates share most of what the others leave of the budget. */
static void size_areas(struct tiling *tiling, int64_t budget)
{
    bool is_estimate[AREA_COUNT] = { false };
    FOR_EACH(struct window, window, tiling->windows) {
        tiling->area_bytes[window->area] +=
            (int64_t)window_store_bytes(&tiling->tile, window, tiling->count);
        is_estimate[window->area] |= !window_is_fixed(&tiling->tile, window, tiling->count);
        tiling->may_fail |= is_estimate[window->area] || window->kin != (int)window_at;
        FOR_EACH(struct member, member, window->members)
            FOR_EACH(struct poly, condition, member->footprint->conditions)
                add_condition(tiling, condition);
    }
    int64_t spare = MAX(0, budget * 3 / 4 - tiling_bytes(tiling)), shares = 0;
    for (enum area area = 0; area < AREA_COUNT; area++)
        shares += is_estimate[area] ? tiling_buffers(tiling, area) : 0;
    for (enum area area = 0; area < AREA_COUNT; area++)
        if (is_estimate[area])
            tiling->area_bytes[area] += spare / shares / STORE_ALIGN * STORE_ALIGN;
}

struct stmt *loop_cut(const struct stmt *loop, struct var *first, struct var *count)
{
    count->has_range = true;
    count->low = 1;
    count->high = MAX_COUNT;
    struct range lower = range_of_expr(loop->lower), upper = range_of_expr(loop->upper);
    first->has_range = true;
    first->low = lower.low;
    first->high = MAX(lower.low, upper.high - 1);
    struct stmt *cut = arena_copy(loop, sizeof *loop);
    struct expr *steps = expr_binary_int(OP_SUB, expr_var(count), 1);
    cut->lower = expr_var(first);
    cut->upper = expr_binary_int(
        OP_ADD, expr_binary(OP_ADD, cut->lower, expr_binary_int(OP_MUL, steps, loop->step)), 1);
    return cut;
}

static struct tile tile_new(struct stager *stager, struct stmt *loop)
{
    struct type *type = loop->var->type;
    /* The stream will take the loop's own place. */
    struct tile tile = { stager, arena_copy(loop, sizeof *loop), var_new("tile", type),
                         var_new("count", type), .trips = fmax(1, stager_trips(stager, loop)) };
    tile.region = region_new(loop_cut(loop, tile.first, tile.count));
    tile.region->leader = stager->paging ? NULL : tile.first;
    return tile;
}

static bool has_runs(const struct tiling *tiling)
{
    FOR_EACH(struct window, window, tiling->windows)
        if (window->runs)
            return true;
    return false;
}

/* A third, or up to two if that holds the tables: no loop inside could fetch those as seldom. */
static int64_t share_beside_inner_loops(const struct tiling *tiling, int64_t budget)
{
    double tables = 0;
    FOR_EACH(struct window, window, tiling->windows)
        if (window->area == AREA_RESIDENT && !window->is_written)
            tables += window_store_bytes(&tiling->tile, window, 1);
    int64_t wanted = (int64_t)tables + budget / 12;
    return wanted <= 2 * budget / 3 ? MAX(wanted, budget / 3) : budget / 3;
}

static bool choose(struct tiling *tiling, GHashTable *claimed, int64_t budget)
{
    const struct tile *tile = &tiling->tile;
    g_autoptr(GPtrArray) groups = find_groups(tiling, claimed);
    bool has_all = take_groups(tiling, groups, (double)budget);
    if (tiling->fusion != FUSION_AUTO && !has_all) {
        tiling->overlaps = false;
        if (!take_groups(tiling, groups, (double)budget))
            return false;
    } else if (tiling->fusion == FUSION_AUTO && leaves_work_to_inner_loops(tiling, claimed)) {
        budget = share_beside_inner_loops(tiling, budget);
        take_groups(tiling, groups, (double)budget);
    }
    if (tiling->windows->len == 0 || (tiling->fusion != FUSION_AUTO && !has_runs(tiling)))
        return false;
    if (tiling->fusion == FUSION_AUTO) {
        double least = tile->stager->machine->stream_cycles / gain(tile, tiling->windows);
        if (least > tile->trips)
            return false;
        choose_count(tiling, (double)budget);
        tiling->least_count = (int)CLAMP(4 * least, 1, tiling->count);
    }
    tile->count->likely = expr_int(tile->count->type, tiling->count);
    size_areas(tiling, budget);
    return true;
}

static bool holds_reuse(const struct tile *tile, const struct group *group)
{
    return pages_array(tile, group->windows->pdata[0])->is_reused;
}

/* Resident windows, and each buffer of the others, have pages of their own. */
static double paged_bytes(const struct tiling *tiling, int count)
{
    double bytes[AREA_COUNT] = { 0 }, total = 0;
    FOR_EACH(struct window, window, tiling->windows)
        bytes[window->area] += window_store_bytes(&tiling->tile, window, count);
    for (enum area area = 0; area < AREA_COUNT; area++)
        total += pages_round_up(tiling->tile.stager->machine, bytes[area]) *
                 tiling_buffers(tiling, area);
    return total;
}

/* In the order of Fujita et al.: what is not reused comes first, since a cache does nothing for it.
 * With `leaves_long_streams`, what passes through in pages is left to the loops inside. Gives
 * whether all other groups that are worth it were taken. */
static bool take_paged_groups(struct tiling *tiling, const GPtrArray *groups, double budget,
                              bool leaves_long_streams)
{
    const struct tile *tile = &tiling->tile;
    bool has_all = true;
    g_ptr_array_set_size(tiling->windows, 0);
    for (int is_reused = 0; is_reused < 2; is_reused++)
        FOR_EACH(struct group, group, groups) {
            bool is_long = group->least_bytes > tile->stager->machine->page_bytes ||
                           tile->stager->paging->follows_paper;
            if (holds_reuse(tile, group) != is_reused || pages_gain(tile, group->windows) <= 0 ||
                (leaves_long_streams && !is_reused && is_long))
                continue;
            int kin = (int)tiling->windows->len;
            FOR_EACH(struct window, window, group->windows)
                window->kin = kin;
            g_ptr_array_extend(tiling->windows, group->windows, NULL, NULL);
            if (tiling->windows->len > MAX_WINDOWS || paged_bytes(tiling, 1) > budget) {
                g_ptr_array_set_size(tiling->windows, kin);
                has_all = false;
            }
        }
    return has_all;
}

/* A loop whose length comes from memory may be too short to repay a stream. */
static bool has_known_length(const struct tile *tile)
{
    const struct region *whole = tile->stager->whole;
    struct expr *span =
        region_expand(whole, expr_binary(OP_SUB, tile->loop->upper, tile->loop->lower));
    return !expr_reads_memory(span) && !expr_any(span, expr_is_var_in, whole->assigned);
}

static bool is_long_loop(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    enum { SHORT_TRIPS = 16 };
    return stmt->kind == STMT_WHILE || (stmt->kind == STMT_FOR && (stmt->upper->kind != EXPR_INT ||
                                                                   cost_trips(stmt) > SHORT_TRIPS));
}

static bool choose_paged(struct tiling *tiling, GHashTable *claimed, int64_t budget)
{
    const struct tile *tile = &tiling->tile;
    const struct machine *machine = tile->stager->machine;
    struct paging *paging = tile->stager->paging;
    bool has_inner_loops = stmt_any(tile->loop->body, is_long_loop, NULL);
    tiling->overlaps &= !paging->follows_paper;
    g_autoptr(GPtrArray) groups = find_groups(tiling, claimed);
    bool has_all =
        take_paged_groups(tiling, groups, (double)budget, paging->follows_paper && has_inner_loops);
    paging->is_crowded |= !has_all && !has_inner_loops;
    if (has_inner_loops && (!has_all || leaves_work_to_inner_loops(tiling, claimed))) {
        budget -= (int64_t)(has_all && !paging->follows_paper ? 2 : 4) * machine->page_bytes;
        take_paged_groups(tiling, groups, (double)budget, !has_all || paging->follows_paper);
    }
    double gain = pages_gain(tile, tiling->windows);
    if (tiling->windows->len == 0 || gain * tile->trips < machine->stream_cycles ||
        (isfinite(gain) && !has_known_length(tile)))
        return false;

    double resident = 0, moving = 0;
    FOR_EACH(struct window, window, tiling->windows) {
        resident += window->area == AREA_RESIDENT ? window_store_bytes(tile, window, 1) : 0;
        moving += window->area != AREA_RESIDENT;
    }
    int sides = tiling_buffers(tiling, AREA_INPUT);
    double room =
        floor(((double)budget - pages_round_up(machine, resident)) / sides / machine->page_bytes) *
        machine->page_bytes;
    if (paging->follows_paper)
        room = fmin(room, fmax(paged_bytes(tiling, 1), (moving + 1) * machine->page_bytes));
    choose_count(tiling, resident + room * sides);
    tiling->least_count = (int)CLAMP(machine->stream_cycles / gain, 1, tiling->count);
    size_areas(tiling, 0);
    for (enum area area = 0; area < AREA_COUNT; area++)
        tiling->area_bytes[area] =
            (int64_t)pages_round_up(machine, (double)tiling->area_bytes[area]);
    /* The runtime shares out the pages anew, so any area can hold what is spare. */
    bool is_estimate = false;
    FOR_EACH(struct window, window, tiling->windows)
        is_estimate |= !window_is_fixed(tile, window, tiling->count);
    if (is_estimate)
        tiling->area_bytes[AREA_RESIDENT] += budget - tiling_bytes(tiling);
    return true;
}

struct tiling *tiling_choose(struct stager *stager, struct stmt *loop, GHashTable *claimed,
                             int64_t budget, enum fusion fusion)
{
    struct tiling *tiling = NEW(struct tiling);
    *tiling = (struct tiling){
        .tile = tile_new(stager, loop),
        .windows = g_ptr_array_new(),
        .count = 1,
        .least_count = 1,
        .conditions = g_ptr_array_new(),
        .fusion = fusion,
    };
    tiling->overlaps =
        fusion != FUSION_AUTO || loop->upper->kind != EXPR_INT || tiling->tile.trips > 1;
    if ((stager->paging ? choose_paged : choose)(tiling, claimed, budget))
        return tiling;
    region_free(tiling->tile.region);
    return NULL;
}
