/* Counters through which the pieces of a parallel statement tell one another how far they are. */
#pragma once

#include "compiler/ir/program.h"

/* Declares an array of `count` counters, each in a cache line of its own, and leaves them unset. */
struct var *progress_declare(struct stmt *block, struct expr *count);
/* One of them, as an lvalue. */
struct expr *progress_counter(struct var *counters, struct expr *at);

/* These set a counter, and wait until it is at least `value`. With `nests`, a core that waits joins
 * the parallel tasks that are running. */
struct stmt *progress_post(struct srcloc loc, struct expr *counter, struct expr *value, bool nests);
struct stmt *progress_await(struct srcloc loc, struct expr *counter, struct expr *value,
                            bool nests);
