/* What a call does, through all the calls that it makes in turn. */
#pragma once

#include "compiler/analysis/pointsto.h"

struct summary {
    /* Without the callee's own variables. */
    const struct object_set *reads, *writes;
    const struct object_set *statics; /* that it names */
    /* The name of a function that it reaches which has hidden state (printf, rand), or of one
     * that may do anything at all; or NULL. */
    const char *ordered, *unbounded;
    bool is_recursive;
    bool has_opaque, has_loop; /* in its own body; in its own or a callee's */
    double cycles;             /* of one call, from the cost model; 0 until known */

    /* The planner's */
    bool is_needed, is_planned; /* serial code calls it; its loops have been looked at */
    double parallel_share;
};

/* What the program does anywhere that limits how its code may be moved. */
struct habits {
    bool sets_rounding;
    bool watches_exceptions; /* traps on floating-point exceptions, or reads their flags */
    bool reads_errno, catches_signals, starts_threads;
    bool jumps_from_handler; /* a signal handler may call longjmp */
    bool lends_buffers;      /* stdio or random() may touch its memory, as after open_memstream */
};

/* Needs pointsto_solve. Leaves the functions in an order with callees first. */
void summaries_compute(struct program *program);
const struct program *summarized_program(void);
void habits_find(struct program *program);
const struct habits *program_habits(void);

/* For objects_filter, given a set. */
bool object_is_in(const struct object *object, const void *set);

/* For one STMT_CALL. */
struct summary summary_of_call(const struct stmt *call);
stmt_test calls_recursion;    /* by its name */
stmt_test may_call_recursion; /* or through a pointer */
bool call_may_read(const struct stmt *call, struct expr *lvalue);
bool call_may_write(const struct stmt *call, struct expr *lvalue);

/* Whether anything in the tree may change the value of `expr`. */
bool tree_may_change(struct stmt *tree, struct expr *expr);
