/* From isl's sets, functions and schedules back to the IR. Integers have type_index(). A `context`
 * is a borrowed set of parameters that is known to hold, or NULL. After an error in isl the results
 * are well formed and meaningless. */
#pragma once

#include "compiler/affine/model.h"

/* Whether the parameters are in the set, which is borrowed. */
struct expr *codegen_condition(struct model *model, isl_set *parameters, isl_set *context);

/* The values [lower, upper) that one dimension of a borrowed set spans, where it has any. */
struct span {
    struct expr *lower, *upper;
};
struct span codegen_span(struct model *model, isl_set *set, int dimension, isl_set *context);

/* Appends the code of one instance. `owner` is the user pointer of its tuple's id, and `at` holds
 * its coordinates. */
typedef void instance_emitter(struct stmt *block, void *owner, struct expr *const *at, void *data);

/* Appends loops that run the instances in order. Takes the schedule, whose times are all in one
 * space. With `emit` NULL the owners are statements, and statement_emit is used. */
void codegen_map(struct model *model, struct stmt *block, isl_union_map *schedule, isl_set *context,
                 instance_emitter *emit, void *data);

/* Shorthands for building index arithmetic. */
struct expr *index_constant(int64_t value);
struct expr *index_add(struct expr *a, struct expr *b);
struct expr *index_sub(struct expr *a, struct expr *b);
struct expr *index_mul(struct expr *a, struct expr *b);
struct expr *index_min(struct expr *a, struct expr *b);
struct expr *index_plus(struct expr *a, int64_t constant);
/* The same value with like terms collected; or the same for each subscript in an expression. */
struct expr *index_tidy(struct expr *value);
struct expr *subscripts_tidy(struct expr *expr);
/* a / b rounded up, for a >= 0 and b > 0. */
struct expr *index_ceil_div(struct expr *a, struct expr *b);
/* block_let, unless the value is a variable or a constant already. */
struct expr *block_let_index(struct stmt *block, const char *name, struct expr *value);
/* Appends a loop over [lower, upper) with a new counter and an empty body, and returns it. */
struct stmt *block_loop(struct stmt *block, const char *name, struct span span, int64_t step);
/* The same for a loop that the C compiler is to leave as it is. */
struct stmt *block_plain_loop(struct stmt *block, const char *name, struct span span, int64_t step);
/* Where the last whole step of a span ends. The step is a power of two. */
struct expr *span_whole_end(struct span span, int64_t step);
/* Appends `if (condition) {}` and returns its body; `block` itself if the condition is true. */
struct stmt *block_when(struct stmt *block, struct expr *condition);
