/* How the parallel statements of a plan use each object. */
#pragma once

#include "compiler/analysis/region.h"
#include "compiler/plan/plan.h"

enum {
    LIKELY_SIZE = 256, /* for a size that is not known */
    CROWD = 8,         /* so many threads are too many for one home */
};

/* One parallel statement. */
struct sharing {
    struct stmt *before; /* an empty block that runs just before it */
    struct stmt *parallel;
    struct region *region; /* of its body */
    double runs;           /* estimated, in the whole program */
    GPtrArray *sweeps;
};

/* Accesses through one base, of which iteration i touches about the `stride` bytes that lie
 * `offset + i * stride` after it. */
struct sweep {
    struct expr *base;
    const struct object_set *objects;
    struct poly *offset, *stride; /* NULL if the accesses have no such form */
    bool is_write;
};

struct use {
    const struct object *object;
    const char *name;
    struct srcloc loc;
    bool is_written, is_moved; /* by a parallel statement; off a stack */
    /* Runs of the statements that cut it in the same way each time, and of the others. */
    double cut_runs, other_runs;
    const char *home, *reason; /* NULL until they are decided */
};

struct uses {
    const struct plan *plan;
    int tiles;
    int64_t page_bytes;
    GPtrArray *sharings;
    GPtrArray *list; /* of struct use: every static and allocation, and the shared local arrays */
    GHashTable *by_object;
};

/* Lives in the arena. */
struct uses *uses_find(struct plan *plan);

/* NULL for an object that is not listed, such as a function. */
struct use *uses_of(const struct uses *uses, const struct object *object);

/* Gives a home to those of the objects that have none yet. */
void uses_decide(const struct uses *uses, const struct object_set *objects, const char *home,
                 const char *reason);

/* The size of the objects that a base points to the start of: 0 for blocks from malloc, which know
 * their own, and -1 if there is no telling. */
int64_t uses_movable_bytes(const struct uses *uses, const struct sweep *sweep);

/* How often the counted loops of a region are likely to reach a place in it. */
double scope_runs(const struct scope *scope);

/* Homes an array on the tiles that write all of it, where that pays; see filled.c. */
void filled_plan(const struct uses *uses, const struct sharing *sharing, const struct sweep *sweep);

/* Gives a thread its own heap blocks and copies of tables; see near.c. */
void near_plan(const struct uses *uses, struct sharing *sharing);

/* Hides the time of misses, before near_plan and whatever the homes are. */
void prefetch_plan(const struct target *target, const struct sharing *sharing);
