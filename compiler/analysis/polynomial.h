/* Integer expressions as sums of products, over the mathematical integers. A factor (an atom) is
 * any integer expression that is not itself a sum or a product: a variable, a load, a quotient.
 * Polynomials never change. Every operation gives NULL when an operand is NULL, or when the result
 * would overflow or grow too large. */
#pragma once

#include "compiler/analysis/range.h"

enum { POLY_MAX_DEGREE = 5, POLY_MAX_TERMS = 48 };

struct term {
    int64_t coefficient;
    int degree;
    struct expr *atoms[POLY_MAX_DEGREE]; /* by id */
};

struct poly {
    int count;
    struct term terms[]; /* sorted, the constant first; none is zero */
};

struct poly *poly_constant(int64_t value);
struct poly *poly_atom(struct expr *atom);
struct poly *poly_of_term(const struct term *term);
struct poly *poly_add(const struct poly *a, const struct poly *b);
struct poly *poly_sub(const struct poly *a, const struct poly *b);
struct poly *poly_mul(const struct poly *a, const struct poly *b);
struct poly *poly_scale(const struct poly *a, int64_t factor);
struct poly *poly_plus(const struct poly *a, int64_t constant);
/* NULL unless `divisor`, which has one term, divides every term. */
struct poly *poly_divide(const struct poly *a, const struct poly *divisor);
struct poly *poly_substitute(const struct poly *a, struct expr *atom, const struct poly *value);

bool poly_equal(const struct poly *a, const struct poly *b);
/* `value` may be NULL. */
bool poly_is_constant(const struct poly *a, int64_t *value);
int64_t poly_constant_part(const struct poly *a);
/* The greatest common divisor of `factor` and the coefficients, the constant aside. */
int64_t poly_common_factor(const struct poly *a, int64_t factor);
/* Writes a = coefficient * atom + rest. False if the atom is squared. */
bool poly_split(const struct poly *a, struct expr *atom, struct poly **coefficient,
                struct poly **rest);
/* Whether `test` holds for any atom. */
bool poly_any_atom(const struct poly *a, expr_test *test, void *data);
/* Whether the variable is an atom, or is inside one. */
bool poly_mentions(const struct poly *a, const struct var *var);

struct range poly_range(const struct poly *a);
double poly_likely_value(const struct poly *a, double guess);
/* Whether it could well be at least zero, in a run that is large enough to matter. */
bool poly_is_plausible(const struct poly *a);

/* The value of an integer expression. Unsigned arithmetic and narrowing casts wrap around: with
 * `assumptions` NULL such parts stay atoms. Otherwise they are taken not to wrap, and polynomials
 * that must be at least zero for that are added to `assumptions`. Never NULL. */
struct poly *poly_from_expr(struct expr *expr, GPtrArray *assumptions);
/* Equal to the expression modulo two to the power of its width. Never NULL. */
struct poly *poly_modular(struct expr *expr);
/* Computed in `type`, to which each atom is cast. */
struct expr *poly_to_expr(const struct poly *a, struct type *type);

/* A place in memory: so many bytes after a base. */
struct address {
    /* A pointer expression with no arithmetic in it: &variable, a pointer variable, a pointer
     * loaded from memory, or something else that gives one. */
    struct expr *base;
    struct var *object;  /* when the base is &object */
    struct poly *offset; /* NULL if too large */
};

struct address address_of_lvalue(struct expr *lvalue, GPtrArray *assumptions);
struct address address_of_pointer(struct expr *pointer, GPtrArray *assumptions);
