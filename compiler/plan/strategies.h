/* The ways to run code in normal form faster. Each changes its statement in place, and gives false
 * if it left it alone. */
#pragma once

#include "compiler/analysis/dependence.h"
#include "compiler/plan/cost.h"

/* Runs the iterations of an independent loop on all cores; for `collapses`, see collapse.h. */
bool plan_threads(struct plan *plan, struct stmt *loop, struct independence *independence,
                  bool collapses);

enum { FEWEST_STAGED_TRIPS = 4 };

/* For a loop with a part that must stay in order: runs the rest on all cores, between ordered
 * stages. */
bool plan_stages(struct plan *plan, struct stmt *place, const struct independence *known);

/* For a loop over rows whose cells depend on their neighbours: runs them as a wavefront. */
bool plan_wavefront(struct plan *plan, struct stmt *place, const struct independence *known);

/* For a search that ends at its first match: finds that on all cores. */
bool plan_lookahead(struct plan *plan, struct stmt *place);

/* For a loop that would be independent if it filled all of the small arrays that it fills in part.
 */
bool plan_refilled(struct plan *plan, struct stmt *place);

/* For a serial loop around a short parallel one: starts the cores once, outside both. */
bool plan_shares(struct plan *plan, struct stmt *place);

/* For a loop whose only conflicts are sums and stores that it does not read: notes them on all
 * cores, and carries them out in order. */
bool plan_journal(struct plan *plan, struct stmt *place, const struct independence *known);

/* For a search that appends, prints or ranks its hits: notes them on all cores, and acts on them in
 * order. */
bool plan_collect(struct plan *plan, struct stmt *place, const struct independence *known);

/* For a loop whose iterations seem to keep to compartments of an array: runs them on all cores, and
 * starts again on one if they do not. */
bool plan_attempt(struct plan *plan, struct stmt *place);

/* Runs independent statements of a block side by side. `is_parallel`, given the plan, says which
 * statements keep all cores busy by themselves. */
bool plan_tasks(struct plan *plan, struct stmt *block, stmt_test *is_parallel);
/* The least that small statements must cost together to be spread over cores. */
double least_near_fine_cycles(const struct plan *plan);

/* Runs the parallel loops that start at a block's statement `first` with no barriers between them.
 * Gives their cycles and sets `end` past the last, or gives 0. */
double plan_aligned(struct plan *plan, struct stmt *block, guint first, guint *end);
/* Shares the iterations of a block's loop on either side of the one whose row they all read. Gives
 * its cycles, or 0. */
double plan_pivot(struct plan *plan, struct stmt *block, guint at);
/* Whether the affine optimizer is to have the first try at a statement. */
bool is_for_the_scheduler(const struct plan *plan, struct stmt *stmt);
/* Whether a loop's iterations may differ much in cost. */
bool loop_is_uneven(struct stmt *loop);

/* A kernel for a whole function whose calls to itself can run side by side, or NULL. */
struct kernel *plan_recursion(struct plan *plan, struct function *function);
/* Whether SCHEDULE_TASKS may be used. */
bool plan_nests_tasks(const struct plan *plan);

/* Whether the tree has a call of qsort that plan_sorts would speed up. */
bool holds_sort(const struct plan *plan, struct stmt *tree);
void plan_sorts(struct plan *plan, struct kernel *kernel);

/* Sets `sole_user` for the variables of `tree`, the normal form of a site. */
void find_sole_users(struct stmt *tree, struct function *owner, const struct stmt *site);

/* Joins consecutive nests of a block, which still have to be planned. */
bool plan_fusion(struct plan *plan, struct stmt *block);

/* For `body`, the normal form of a loop that fills large arrays once: code that has all cores take
 * the page faults beforehand, each for the part that its pieces will use. Or NULL. */
struct stmt *first_touches(const struct plan *plan, const struct stmt *loop, struct stmt *body);

/* Whether a serial loop's body spends most of its time on serial stores all over an array, as a
 * radix sort does. Those slow down by more than is gained once other cores have read the array. */
bool is_mostly_scattering(const struct plan *plan, struct stmt *body);
/* For the planned body of a serial loop with parallel ones inside. */
void keep_data_in_place(struct plan *plan, struct stmt *body);

/* For a finished kernel on the host: lets it find out whether its loops do better on one core. */
bool contests_add(struct plan *plan, struct stmt *tree);

/* For one core's work: keeps loads in registers and vectorizes. True if that should gain. */
bool plan_one_core(struct plan *plan, struct stmt *block);

/* Whether the work is, or may be at run time, enough to share. */
bool is_worth_sharing(const struct plan *plan, struct estimate work);
/* Given the plan: a counted loop with independent iterations that is worth sharing. */
stmt_test is_sharable_loop;
/* Checks that walk memory, and private histograms, are paid for before any work is shared: adds to
 * the guard that there is enough work for that. */
bool require_enough_work(const struct plan *plan, struct independence *independence,
                         struct estimate work);
double least_shared_cycles(const struct plan *plan);

/* `fast` under its guard and, where the work is known on entry, only for `least_cycles` or more. */
struct stmt *wrap_parallel(const struct plan *plan, struct guard *guard, struct estimate work,
                           double least_cycles, struct stmt *fast, struct stmt *plain);

/* The last step for a new parallel statement. False if the target cannot run it. */
bool plan_for_target(struct plan *plan, struct stmt *parallel);

/* Verdicts for the report. A loop keeps the first reason that it is given. */
void note_serial(const struct stmt *loop, const char *reason, const char *advice);
void note_parallel(const struct stmt *loop, const struct independence *independence);
/* For a plan that may be dropped: the loops of the tree, and then those that it made parallel. */
GArray *verdicts_save(struct stmt *tree);
void verdicts_withdraw_parallel(const GArray *verdicts);
/* Gives every loop of the tree that has no verdict this one. */
void note_loops_inside(struct stmt *tree, const char *reason);
