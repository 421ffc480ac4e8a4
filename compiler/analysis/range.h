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

/* The expression with its reads of fixed parts of constant tables replaced by their values. */
struct expr *constant_entries_folded(struct expr *expr);

/* The value that an integer expression probably has, with `guess` for each part not known. */
double likely_value(struct expr *expr, double guess);
