/* The macro-task graph of a run of statements: each loop, call or branch that does real work is a
 * task, with the small statements beside it, and waits for the tasks that it depends on. A branch
 * is one task, so an edge's source has always run by the time that its condition is known. */
#pragma once

#include "compiler/plan/plan.h"

struct task {
    struct stmt *block;
    struct srcloc loc; /* of its heavy statement */
    double cycles;
    double rank;      /* cycles on the longest path from its start to the end */
    GPtrArray *needs; /* of struct task, all earlier in the program */
    int place;        /* in the order of dispatch */
};

/* Of struct task, in program order. The statements stay where they are. */
GPtrArray *task_graph_new(struct stmt *const *stmts, guint count, double heavy_cycles);

/* Sorts the tasks by list scheduling on so many cores, and gives the time that they then take. */
double task_graph_schedule(GPtrArray *tasks, int cores);

void task_graph_report(struct plan *plan, GPtrArray *tasks);
