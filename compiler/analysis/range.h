/* The values that an integer expression can take, from its types, operators and constant tables. */
#pragma once

#include "compiler/ir/program.h"

/* INT64_MIN and INT64_MAX stand for no limit. Unsigned 64-bit values are read as signed. */
struct range {
    int64_t low, high;
};

struct range range_of_type(const struct type *type);
struct range range_of_expr(struct expr *expr);
struct range range_add(struct range a, struct range b);
struct range range_mul(struct range a, struct range b);
struct range range_union(struct range a, struct range b);
bool range_fits(struct range range, const struct type *type);

/* The value of an lvalue that is a fixed part of a constant table, or NULL. */
struct expr *constant_table_entry(struct expr *lvalue);
