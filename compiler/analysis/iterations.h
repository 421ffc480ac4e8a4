/* The parts of the dependence test. `region` is always that of the loop itself. */
#pragma once

#include "compiler/analysis/arrays.h"
#include "compiler/analysis/dependence.h"

/* For a caller that has changed the region's accesses. */
struct independence *dependence_test_region(const struct region *region);

void independence_add_conflict(struct independence *result, struct stmt *first, struct stmt *second,
                               const char *reason, const char *advice);

/* Sorts the register variables that the loop assigns and does not declare into carries and
 * conflicts. */
void carries_find(struct stmt *loop, const struct region *region, struct independence *result);
/* If `value` is `self op e` on integers, where e does not hold `self` and the order of such
 * updates does not matter: the operator. Else OP_NONE. */
enum op reduction_operator(struct expr *self, struct expr *value);
/* For `sum = sum + e` or `sum = sum - e` in floating point: the e that leaves every sum as it is,
 * to the bit. Else NULL. */
struct expr *sum_idle_term(const struct stmt *stmt);

/* The scope of the loop's own body. */
const struct scope *outermost_scope(const struct access *access);

/* The condition for two accesses through one base to share no byte in different iterations. */
struct expr *iterations_apart(const struct region *region, const struct access *a,
                              const struct access *b);
/* The same, for iterations that are more than `distance` apart. */
struct expr *iterations_near(const struct region *region, const struct access *a,
                             const struct access *b, int distance);
/* For two accesses to rows of one table: that they are on different diagonals throughout the loop.
 */
struct expr *diagonals_apart(const struct region *region, const struct access *a,
                             const struct access *b);
/* Adds to a guard's check the memory that an access touches in each iteration, if that can be
 * worked out beforehand. */
bool iterations_inspect(struct guard *guard, GPtrArray *check, const struct region *region,
                        const struct access *access);

/* Fills an empty check with a test that iterations share no byte of an array, if they all use the
 * same subscripts within their own parts of it. */
bool iterations_probe(GPtrArray *check, const struct region *region, const struct array *array);

/* The size of the variable or the block that the array starts, or NULL. */
struct poly *array_whole_bytes(const struct array *array);

/* Whether an array holds nothing between iterations or after the loop; then sets all its `bytes`.
 */
bool is_workspace(struct guard *guard, const struct region *region, const struct array *array,
                  struct bounds *bytes);

/* The condition for one run of any region to write all of `bytes` in the array; or NULL. */
struct expr *array_fills(const struct region *region, const struct array *array,
                         struct bounds bytes);

/* How many bytes from the array's start the region seems to write, all of them; or NULL. */
struct poly *array_filled_prefix(const struct region *region, const struct array *array,
                                 guint before);

/* The condition for each iteration to read only what it has written to the array; or NULL. */
struct expr *array_is_filled_first(const struct region *region, const struct array *array);

/* The same, and for each to write all of `bytes`, which were found on the assumptions in `needs`.
 */
struct expr *array_is_scratch(const struct region *region, const struct array *array,
                              struct bounds bytes, GPtrArray *needs);

/* NULL unless each piece of the loop can have an array of its own. */
struct private_object *privatize(struct guard *guard, const struct region *region,
                                 const struct array *array);
