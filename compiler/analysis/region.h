/* Access regions: the memory that a tree of statements reads and writes, and the range of
 * addresses that each access covers while some of the loops around it run. */
#pragma once

#include "compiler/analysis/objects.h"
#include "compiler/analysis/polynomial.h"

/* The loops and branches around a statement, innermost first. */
struct scope {
    const struct scope *outer;
    struct stmt *stmt; /* STMT_FOR, STMT_WHILE or STMT_IF */
    bool in_else;
};

struct access {
    struct stmt *stmt;
    const struct scope *scope;
    struct expr *lvalue; /* for a call, the first byte behind a pointer argument */
    bool is_write;
    bool certain; /* happens, in full, in every iteration of the counted loops around it */
    bool in_full; /* happens, in full, whenever its statement runs */
    struct address address;
    struct poly *size;      /* bytes; NULL where a callee may touch any part of the object */
    bool is_own;            /* the object is declared, or allocated, inside the tree */
    GPtrArray *assumptions; /* the offset holds if these polynomials are at least zero */
};

/* What a tree does. */
struct region {
    struct stmt *tree;
    /* In program order. Register variables (var_is_register) are left out. */
    GPtrArray *accesses;
    GPtrArray *calls;     /* of struct stmt: those whose effects `accesses` does not cover */
    GHashTable *declared; /* the variables that the tree declares, counters too */
    GHashTable *assigned; /* the register variables that it assigns */
    /* For each variable that the tree sets once, beside its declaration: the value. */
    GHashTable *definitions;
    GPtrArray *settings; /* of struct access, without addresses: each assignment of a register */
    const struct object_set *shared; /* what its free variables lead to */
    /* If set: of two bounds, as a clamp has, the one that follows this variable is taken. */
    const struct var *leader;
    GHashTable *stable, *expansions; /* remember region_keeps and region_expand */
};

struct region *region_new(struct stmt *tree);
void region_free(struct region *region);
typedef struct region Region;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Region, region_free)

/* A test for expr_any, given a region: the node is a variable that the tree declares or assigns. */
expr_test region_sets_var;
/* Whether nothing in the tree writes the memory that an expression reads. */
bool region_keeps(const struct region *region, struct expr *expr);
/* Whether no code outside the tree can reach the objects, so that the tree must have made them. */
bool region_owns(const struct region *region, const struct object_set *objects);
/* Those of the objects that it does not own. */
const struct object_set *region_shared_objects(const struct region *region,
                                               const struct object_set *objects);
/* The expression with variables replaced by their definitions, as far as that keeps its value. */
struct expr *region_expand(const struct region *region, struct expr *expr);

/* Whether an expression has one value throughout the tree, and can be evaluated before it without
 * a fault. */
bool region_is_invariant(const struct region *region, struct expr *expr);
/* The opposite, for poly_any_atom with a region. */
expr_test expr_varies_in;

/* The least and the greatest value of a polynomial at a place in the tree, in terms of what is
 * invariant in the tree. `assumptions` receives invariant polynomials that must be at least zero
 * for the bounds to hold; with NULL, none is made. Either bound is NULL where none is found. */
struct bounds {
    struct poly *low, *high;
};
/* The number of values from `low` to `high`. */
struct poly *bounds_extent(struct bounds bounds);
struct bounds region_bounds(const struct region *region, const struct scope *scope,
                            const struct poly *value, GPtrArray *assumptions);

/* The bytes [low, high] after its base that an access may touch while the tree runs. To learn them
 * for one iteration or one piece, make the region of the body. */
struct bounds region_footprint(const struct region *region, const struct access *access,
                               GPtrArray *assumptions);
/* The same for iterations that the program may never reach, and in which a subscript is therefore
 * free to overflow, or to leave its array. */
struct bounds region_footprint_unreached(const struct region *region, const struct access *access);

/* Bounds and footprints for one iteration of the loop `kept` and of those around it. They may hold
 * those counters, and anything that is computed from them and from memory that the tree keeps. */
struct bounds region_bounds_within(const struct region *region, const struct scope *scope,
                                   const struct scope *kept, const struct poly *value,
                                   GPtrArray *assumptions);
struct bounds region_footprint_within(const struct region *region, const struct access *access,
                                      const struct scope *kept, GPtrArray *assumptions);
/* Whether an expression is of that kind. With `kept` NULL, whether it is invariant. */
bool region_is_fixed_within(const struct region *region, const struct scope *kept,
                            struct expr *expr);

/* Makes an access to an array in a record one to that whole array. False if it is not one. */
bool access_widen_to_field(struct access *access);
/* The last array of a record ends where its block does, whatever length it declares. */
bool field_is_open_ended(const struct expr *member);

struct bounds bounds_union(struct bounds a, struct bounds b);
