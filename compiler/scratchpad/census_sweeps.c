#include "compiler/scratchpad/census_sweeps.h"

#include <math.h>

static int compare_strides(const void *left, const void *right)
{
    const struct level *a = left, *b = right;
    return (a->stride > b->stride) - (a->stride < b->stride);
}

struct reach sweep_reach(const struct sweep *sweep, int depth, double grain)
{
    struct level levels[MAX_DEPTH];
    for (int i = 0; i < depth; i++)
        levels[i] = sweep->levels[i];
    qsort(levels, depth, sizeof *levels, compare_strides);
    struct reach reach = { sweep->size, 1, 0, sweep->size };
    for (const struct level *level = levels; level < levels + depth; level++) {
        double travel = level->stride * (level->trips - 1);
        if (reach.runs == 1 && level->stride <= fmax(reach.run, grain)) {
            reach.run += travel;
        } else if (level->stride < reach.span) {
            reach.runs += travel / reach.pitch;
        } else {
            reach.runs *= level->trips;
            reach.pitch = reach.pitch > 0 ? reach.pitch : level->stride;
        }
        reach.span += travel;
    }
    return reach;
}

double sweep_regular_lines(const struct census *census, const struct sweep *sweep, int depth)
{
    double line = census->machine->line_bytes, copies = 1;
    struct reach reach = sweep_reach(sweep, depth, line);
    const double *constants = &g_array_index(sweep->constants, double, 0);
    for (guint i = 1; i < sweep->constants->len; i++)
        copies += fmin(1, (constants[i] - constants[i - 1]) / fmax(reach.span, line));
    return copies * reach.runs * (reach.run + line - fmin(sweep->size, line)) / line;
}

double sweep_visited_lines(const struct census *census, const struct sweep *sweep, int depth)
{
    double lines = sweep_regular_lines(census, sweep, MIN(depth, sweep->regular_depth));
    for (int i = sweep->regular_depth; i < depth; i++)
        lines *= sweep->levels[i].trips;
    return lines;
}

double sweep_touched_bytes(const struct census *census, const struct sweep *sweep, int depth)
{
    double bytes = sweep_visited_lines(census, sweep, depth) * census->machine->line_bytes;
    return depth > sweep->regular_depth ? fmin(bytes, sweep->extent) : bytes;
}

int sweep_level_of(const struct sweep *sweep, const struct stmt *loop)
{
    int level = sweep->depth - 1;
    while (level >= 0 && sweep->levels[level].loop != loop)
        level--;
    return level;
}

bool sweep_is_staged(const struct sweep *sweep, GHashTable *staged)
{
    bool is_whole = staged != NULL;
    FOR_EACH(struct expr, lvalue, sweep->lvalues)
        is_whole = is_whole && g_hash_table_contains(staged, lvalue);
    return is_whole;
}

double sweeps_iteration_total(const struct census *census, const struct stmt *loop,
                              sweep_measure *measure, GHashTable *staged)
{
    double total = 0;
    FOR_EACH(struct array_use, array, census->arrays) {
        double most = 0;
        FOR_EACH(struct sweep, sweep, census->sweeps) {
            int level = sweep->array == array ? sweep_level_of(sweep, loop) : -1;
            if (level >= 0 && !sweep_is_staged(sweep, staged))
                most = fmax(most, measure(census, sweep, level));
        }
        total += most;
    }
    return total;
}

int sweep_moving_level(const struct sweep *sweep)
{
    int level = 0;
    while (level < sweep->depth && sweep->levels[level].stride == 0)
        level++;
    return level;
}
