/* What the sweeps of a census would miss in a cache. */
#include "compiler/scratchpad/census_sweeps.h"

#include <math.h>

/* Runs whose pitch is a multiple of a large power of two crowd into a few sets. */
static double cache_room(const struct census *census, const struct sweep *sweep, int depth)
{
    double bytes = sweep_touched_bytes(census, sweep, depth);
    if (depth > sweep->regular_depth)
        return bytes;
    struct reach reach = sweep_reach(sweep, depth, census->machine->line_bytes);
    int64_t pitch = (int64_t)fmin(reach.pitch, NEW_ROW_BYTES);
    return fmax(bytes, reach.runs * (double)MIN(pitch & -pitch, census->machine->way_bytes));
}

struct cache {
    const struct census *census;
    int ways;
    GHashTable *staged;
};

/* The share of an iteration's lines that the next one finds. Conflicts set in before the cache is
 * full, and the sooner the fewer ways it has. */
static double kept_share(const struct cache *cache, const struct stmt *loop)
{
    double way = (double)cache->census->machine->way_bytes;
    if (cache->ways == 0)
        return !stmt_contains_loop(loop->body);
    double room = sweeps_iteration_total(cache->census, loop, cache_room, cache->staged);
    double none = 1.25 * cache->ways * way, all = (cache->ways - 1) * way;
    return CLAMP((none - room) / (none - all), 0, 1);
}

/* The share of its lines that an earlier sweep has not just brought in. */
static double own_share(const struct cache *cache, const struct sweep *sweep)
{
    double share = 1;
    FOR_EACH(struct sweep, earlier, cache->census->sweeps) {
        if (earlier == sweep)
            break;
        if (earlier->array != sweep->array || sweep_is_staged(earlier, cache->staged))
            continue;
        for (const struct level *level = sweep->levels + 1; level < sweep->levels + sweep->depth;
             level++) {
            int same = sweep_level_of(earlier, level->loop);
            if (same > 0 && earlier->levels[same].stride == level->stride) {
                double covered =
                    sweep_touched_bytes(cache->census, earlier, same) /
                    sweep_touched_bytes(cache->census, sweep, (int)(level - sweep->levels));
                share = fmin(share, 1 - kept_share(cache, level->loop) * fmin(1, covered));
                break;
            }
        }
    }
    return share;
}

/* Irregular accesses share the cache, in which the small tables stay, and lose some of it to what
 * passes through. */
static double irregular_misses(const struct cache *cache, const struct sweep *sweep)
{
    const struct census *census = cache->census;
    double extents = 0, crowding = 1;
    FOR_EACH(struct array_use, array, census->arrays) {
        double extent = 0;
        FOR_EACH(struct sweep, other, census->sweeps)
            if (other->array == array && !sweep_is_staged(other, cache->staged)) {
                extent = fmax(extent, other->extent);
                crowding = other->extent > 0 || array->is_scalar ? crowding : 1.5;
            }
        extents += fmin(extent, sweep->extent);
    }
    double room = (double)(MAX(cache->ways, 1) * census->machine->way_bytes);
    double hits = fmin(1, room / (extents * crowding));
    return fmax(sweep_touched_bytes(census, sweep, sweep->depth) / census->machine->line_bytes,
                sweep_visited_lines(census, sweep, sweep->depth) * (1 - hits));
}

static double sweep_misses(const struct cache *cache, const struct sweep *sweep)
{
    if (sweep->regular_depth < sweep->depth)
        return irregular_misses(cache, sweep);
    double lines = sweep_regular_lines(cache->census, sweep, 0), misses = lines;
    for (int level = 0; level < sweep->depth; level++) {
        double more = sweep_regular_lines(cache->census, sweep, level + 1);
        double kept = kept_share(cache, sweep->levels[level].loop);
        misses *= kept * more / lines + (1 - kept) * sweep->levels[level].trips;
        lines = more;
    }
    return misses * own_share(cache, sweep);
}

double census_misses(const struct census *census, int ways, GHashTable *staged)
{
    double misses = 0;
    FOR_EACH(struct sweep, sweep, census->sweeps)
        if (!sweep_is_staged(sweep, staged))
            misses += sweep_misses(&(struct cache){ census, ways, staged }, sweep);
    return misses;
}

double census_miss_rate(const struct census *census, int ways, const struct expr *lvalue)
{
    FOR_EACH(struct sweep, sweep, census->sweeps) {
        if (!g_ptr_array_find(sweep->lvalues, lvalue, NULL))
            continue;
        /* Blocks at places that the data decides are often near one another. */
        bool is_unsure =
            sweep->regular_depth < sweep->depth && sweep_moving_level(sweep) < sweep->regular_depth;
        double misses = is_unsure ? sweep->extent / census->machine->line_bytes
                                  : sweep_misses(&(struct cache){ census, ways, NULL }, sweep);
        return misses / (sweep->executions * sweep->lvalues->len);
    }
    return 0;
}
