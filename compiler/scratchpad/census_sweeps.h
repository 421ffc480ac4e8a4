/* Inside a census: the references that move together through an array, and what they touch. */
#pragma once

#include "compiler/scratchpad/census.h"

enum {
    MAX_DEPTH = 12, /* loops further out are left out */
    GUESSED_FACTOR = 500,
    NEW_ROW_BYTES = 1000000001, /* the stride of a loop that loads another row's pointer */
};

struct level {
    const struct stmt *loop;
    double trips;
    double stride; /* bytes, never negative; NAN if irregular */
};

/* The references to an array that stand in the same loops, at constant distances. */
struct sweep {
    struct array_use *array;
    struct poly *moving; /* their offset but for its constant, or NULL */
    GArray *constants;   /* of double, rising, each once */
    GPtrArray *lvalues;  /* one for each access */
    double size, extent; /* bytes: of one access, and of all that an irregular one may reach */
    double executions;   /* of each */
    struct level levels[MAX_DEPTH]; /* innermost first */
    int depth;
    int regular_depth; /* the levels inside the first irregular one */
};

/* What one reference touches: so many runs of bytes, `pitch` apart, within `span` bytes. */
struct reach {
    double run, runs, pitch, span;
};

/* census_strides.c: a level's stride, for an address that stands at `place` inside `loop`. */
double stride_in_loop(const struct region *region, const struct scope *place,
                      const struct scope *loop, struct address address);

/* While the innermost `depth` loops run. Gaps of less than `grain` bytes count as touched. */
struct reach sweep_reach(const struct sweep *sweep, int depth, double grain);
double sweep_regular_lines(const struct census *census, const struct sweep *sweep, int depth);
/* The lines that it would miss in the innermost `depth` loops if no irregular step found any. */
double sweep_visited_lines(const struct census *census, const struct sweep *sweep, int depth);
double sweep_touched_bytes(const struct census *census, const struct sweep *sweep, int depth);
int sweep_level_of(const struct sweep *sweep, const struct stmt *loop);
bool sweep_is_staged(const struct sweep *sweep, GHashTable *staged);

typedef double sweep_measure(const struct census *census, const struct sweep *sweep, int depth);
/* Of an array's sweeps only the largest counts, since they often touch the same memory. */
double sweeps_iteration_total(const struct census *census, const struct stmt *loop,
                              sweep_measure *measure, GHashTable *staged);
int sweep_moving_level(const struct sweep *sweep);
