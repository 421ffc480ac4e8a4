/* Guards: what a transformation needs and cannot prove, as a test to run on entry to a tree. */
#pragma once

#include "compiler/analysis/region.h"

/* For each value of `counter` in [lower, upper): the bytes from `first` to `last`, two addresses.
 */
struct spans {
    struct var *counter;
    struct expr *lower, *upper, *first, *last;
    int64_t step;
    struct expr *owner; /* an int64_t; spans of one owner may overlap */
    bool is_write;
    struct expr *table, *table_bytes; /* if not NULL, memory to make sure of before it is read */
    struct stmt *probe; /* if not NULL, a block that runs first, and declares what the rest uses */
};

struct guard {
    GPtrArray *conditions; /* of struct expr: all must hold, and are tried in order */
    GPtrArray *checks;     /* each a GPtrArray of struct spans: nothing that one owner writes may
                               overlap a span of another */
};

/* Lives in the arena. */
struct guard *guard_new(void);
bool guard_is_empty(const struct guard *guard);

/* Adds all that another guard requires. */
void guard_extend(struct guard *guard, const struct guard *other);

/* Conditions, here, are invariant expressions; NULL is one that fails or cannot be tested. */
struct expr *condition_nonnegative(const struct poly *value);
struct expr *condition_all_nonnegative(GPtrArray *values);
struct expr *condition_and(struct expr *a, struct expr *b);
struct expr *condition_or(struct expr *a, struct expr *b);

/* Each of these gives false if the need is known not to be met, or cannot be tested. */

bool guard_require(struct guard *guard, struct expr *condition);
/* That a polynomial is at least zero, wherever `scope` is reached in the region. */
bool guard_require_nonnegative(struct guard *guard, const struct region *region,
                               const struct scope *scope, const struct poly *value);
/* That nothing written in the region through one base is touched through another. A base that is
 * loaded from a table, as in rows[i][j], counts as one base for each entry: guard_require_apart
 * then also requires different entries to lead to different memory. */
bool guard_require_apart(struct guard *guard, const struct region *region);

/* `if (guard) fast else plain`, or just `fast` for an empty guard. */
struct stmt *guard_wrap(const struct guard *guard, struct stmt *fast, struct stmt *plain);
