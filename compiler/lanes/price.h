/* Cycles on one core, for scalar and vector code alike, so that the two can be compared. Unlike
 * the planner's cost model, this one follows what clang and the processor make of the text: common
 * and invariant values are computed once, and a loop is no faster than its longest recurrence. */
#pragma once

#include "compiler/plan/plan.h"

/* Either table may be NULL. `trips` gives, as a double, how often the body of a loop or a branch
 * runs, where cost_trips would not know. `settled` gives the price of statements inside the tree
 * that are not to be looked into. */
double price_code(const struct target *target, struct stmt *tree, GHashTable *trips,
                  GHashTable *settled);
/* The price if every branch goes its heavier way. */
double price_at_busiest(const struct target *target, struct stmt *tree, GHashTable *settled);

/* Whether a condition holds only for a NaN. Such a branch is priced as never taken. */
bool price_is_rare(const struct expr *condition);
