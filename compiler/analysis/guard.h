/* Guards: what a transformation needs and cannot prove, as a test to run on entry to a tree. */
#pragma once

#include "compiler/analysis/region.h"

struct guard {
    GPtrArray *conditions; /* of struct expr: all must hold, and are tried in order */
    GPtrArray *checks;     /* of struct row_check: tests that need a loop of their own */
};

/* Lives in the arena. */
struct guard *guard_new(void);
bool guard_is_empty(const struct guard *guard);

/* Each of these gives false if the need is known not to be met, or cannot be tested. */

/* An invariant condition. */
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
