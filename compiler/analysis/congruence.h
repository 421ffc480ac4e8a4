/* Linear congruential generators: x = (a * x + c) mod 2^k. Any number of steps is one such step. */
#pragma once

#include "compiler/ir/program.h"

struct congruence {
    uint64_t factor, term;
    uint64_t mask; /* 2^k - 1; all ones where the variable's own width is the modulus */
};

/* Whether every run of the statement takes `var` through the same step. */
bool congruence_of(struct stmt *stmt, struct var *var, struct congruence *step);
struct congruence congruence_repeated(struct congruence step, uint64_t times);

/* The unsigned type to compute the steps of a variable in. */
struct type *congruence_type(const struct var *var);
/* factor * x + term for the variable x, in its type, with the step's mask. */
struct expr *congruence_apply(struct congruence step, struct expr *x, struct expr *factor,
                              struct expr *term);
/* Code that takes `var` through the step `times` times, which is positive, in logarithmic time. */
struct stmt *congruence_jump(struct srcloc loc, struct congruence step, struct var *var,
                             struct expr *times);
