/* What one operation takes, without its operands. */
#pragma once

#include "compiler/plan/plan.h"

struct timing {
    double issue; /* the share of the core's cycles */
    double delay; /* until the result is ready */
};
struct timing timing_of(const struct target *target, const struct expr *expr);

/* The rest is for the files that describe a kind of core. */

struct timing timing_with_local_store(const struct target *target, const struct expr *expr);
/* Of `count` such operations side by side. */
struct timing timing_scaled(struct timing timing, double count);
/* The registers that a vector fills. */
double timing_registers(const struct target *target, const struct type *type);
/* The vectors that a primitive works on. */
const struct type *timing_data(const struct expr *primitive);

/* A row of a table that ends with a NULL name. */
struct primitive_timing {
    const char *name; /* the start of it, after weft_ */
    struct timing each_register;
};
/* From the first row that matches; false if none does. */
bool timing_look_up(const struct target *target, const struct primitive_timing *table,
                    const struct expr *primitive, struct timing *timing);
