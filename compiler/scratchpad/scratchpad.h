/* The scratchpad planner: makes the pieces of a parallel statement run on cores that reach main
 * memory only by transfers. It knows a machine by the [scratchpad] group of its target file, and
 * writes calls of the primitives that runtime/cell/weft_spe.h declares.
 *
 * Loops become streams of tiles, whose regular accesses go to windows: buffers that are fetched
 * before a tile and put back after it. All other accesses go through a software cache. */
#pragma once

#include "compiler/plan/plan.h"

/* A value that the control core computes for the pieces. */
struct argument {
    struct var *var;    /* in the staged body */
    struct expr *value; /* in terms of the code around the parallel statement */
};

/* Constants that live in the scratchpad: `var` is an array of int. */
struct constant_table {
    struct var *var;
    const int *values;
};

/* An array of which the cores keep their parts; see mirrors.h. */
struct mirrored {
    struct expr *lvalue; /* one in it */
    /* If not NULL: the only put of what a chain of tasks has written, which the chain itself never
     * needs back. */
    struct stmt *last_put;
};

struct staging {
    /* Runs on the control core first, and declares `usable`. If that ends up false, the pieces
     * must not run from a scratchpad this time. */
    struct stmt *prologue;
    struct expr *usable;
    /* One piece. Its free variables are the arguments, the tables and the piece's bounds. */
    struct stmt *body;
    GPtrArray *arguments, *tables;
    /* The loops that compute a tile. In each, a window is reached only by its restrict pointer. */
    GPtrArray *tile_loops;
    GPtrArray *rare_loops; /* that are not expected to run, and are best compiled apart */
    GPtrArray *mirrored;
    GArray *homes;        /* of int, for each task: equal ones must run on one core; or NULL */
    struct expr *journal; /* of what the control core's kernel writes, or NULL */
    int64_t stack_bytes;  /* with its variables and buffers */
    /* Estimates of its code and tables, and of what its data leaves for all kernels' code. */
    int64_t code_bytes, code_room;
    double saving; /* the share of the control core's time that running it this way should save */
    double control_share;  /* of the iterations, that the control core can run meanwhile */
    bool is_doubtful;      /* it pays only if its cached accesses hit */
    double control_cycles; /* the control core's, for one cycle of the cost model */
    double start_cycles;   /* of the cost model, to start the cores the first time */
    /* The control core's cycles to fetch again what an iteration has written, and the most
     * iterations whose results its cache could have held. */
    double refetch_cycles, cached_iterations;
};

/* Sets parallel->staging, and leaves the body for the control core. No planner may change
 * the body afterwards. Gives false if the pieces cannot run from a scratchpad, or would lose. */
bool scratchpad_plan(struct plan *plan, struct stmt *parallel, const char **why_not);

/* Stand around the planning of a serial loop's body, so that what the loop does not write can stay
 * in the scratchpads from one launch to the next. `plain` is a copy of the loop as it was. */
void scratchpad_enter_loop(struct plan *plan, struct stmt *plain);
void scratchpad_leave_loop(struct plan *plan, struct stmt *loop);
/* The last step for `body`, the planned copy of `site`. */
void scratchpad_finish_kernel(struct plan *plan, const struct stmt *site, struct stmt *body);
