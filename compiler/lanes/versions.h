/* Other versions of a loop, in which it has a vector form that it lacks as it is written. */
#pragma once

#include "compiler/ir/program.h"

struct version {
    struct stmt *code; /* does what the loop does */
    struct stmt *loop; /* in the code: the one to vectorize */
    const char *feature;
};

/* For a loop that steps a linear generator: each iteration computes its own state from a table. */
bool version_with_leaps(struct stmt *loop, struct version *version);
/* For a loop whose iterations each have blocks of heap, or arrays sized at run time, of their own:
 * these become arrays of a fixed size, if a test on entry shows that they fit. */
bool version_with_fixed_arrays(struct stmt *loop, struct version *version);
