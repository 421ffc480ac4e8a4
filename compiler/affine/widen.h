/* Turns an expression for one iteration into one for consecutive iterations side by side. */
#pragma once

#include "compiler/affine/model.h"
#include "compiler/ir/vector.h"

struct widening {
    int lanes;
    struct var *var;     /* the first lane's iteration; NULL if only `vectors` vary */
    struct expr *count;  /* the lanes from this one on touch no memory; NULL for none such */
    GHashTable *vectors; /* from scalar expressions to the vectors that stand for them, or NULL */
    struct expr *mask;   /* only these lanes touch memory, whatever `count` is; or NULL */
};

/* Both sides of every choice are evaluated. NULL if an operation has no vector form, or if memory
 * that changes with `var` is not consecutive. */
struct expr *widen_value(const struct widening *widening, struct expr *scalar);
/* The mask of the lanes in which a value is not zero, or NULL likewise. */
struct expr *widen_test(const struct widening *widening, struct expr *test);
/* Appends a store of a vector to consecutive elements. */
void widen_store(const struct widening *widening, struct stmt *block, struct expr *lvalue,
                 struct expr *vector);

bool lvalue_is_consecutive(struct expr *lvalue, struct var *var);
/* The size of the widest type that the value is computed in, addresses aside. */
int widest_type_bytes(struct expr *scalar);
