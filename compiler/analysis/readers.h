#pragma once

#include "compiler/ir/program.h"

/* free reads nothing that the program stored. */
bool call_is_free(const struct stmt *call);

/* Whether the expressions of this one statement may read the object that an lvalue is in. */
bool stmt_may_read_own(struct stmt *stmt, struct expr *lvalue);

/* Whether any of the program may read the object that an lvalue is in. Code that runs only inside
 * `skipped`, a statement of the program or NULL, does not count. */
bool is_read_outside(const struct program *program, const struct stmt *skipped,
                     struct expr *lvalue);
