/* Separates the borders of a loop from its interior, where clamps, wrap-arounds and bounds tests on
 * the counter are known to do nothing:
 *
 *     for (x = 0; x < w; x++) out[x] = in[x > 0 ? x - 1 : 0] + in[(x + 1) % w];
 *
 * has the interior `for (x = 1; x < w - 1; x++) out[x] = in[x - 1] + in[x + 1];`. */
#pragma once

#include "compiler/ir/program.h"

struct interior {
    struct stmt *code; /* stands for the loop, and holds the two below */
    struct stmt *middle, *border;
};

/* False if the loop has no such tests. The loop is not changed. */
/* `range` is the loop itself, or has the bounds of the loop that it is a piece of. */
bool interior_split(struct stmt *loop, const struct stmt *range, struct interior *interior);
