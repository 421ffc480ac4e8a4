/* For the constructors of expressions only. */
#pragma once

#include "compiler/ir/expr.h"

/* The one node with this content, as it is: nothing is folded. `payload` is the member of the
 * union that the kind uses, converted to an integer; text must be interned. */
struct expr *expr_intern(enum expr_kind kind, enum op op, struct type *type, int64_t payload,
                         int count, struct expr *const *operands);
