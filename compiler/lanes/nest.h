/* A nest: a copy of a loop, made ready to run across lanes, and all that is known of it whatever
 * the number of lanes. A value is uniform if all running lanes agree on it, and else varying.
 * A block or loop is divergent if some lanes may wait at its end while others are inside. */
#pragma once

#include "compiler/analysis/dependence.h"
#include "compiler/plan/plan.h"

enum { MAX_PRIVATE_BYTES = 8192 }; /* of an array that each lane has a copy of */

/* A variable that the body declares, or that stands in for a carried one. */
struct local {
    bool varying;
    struct stmt *home; /* the block that declares it; NULL if carried */
    int last_read;     /* the position of the last statement that reads it */
    int access_bytes;  /* of an array or record: the size of its accesses, or -1 if they differ */
    bool is_punned;    /* reached through a cast or a union */
};

/* The copy's variable for one that outlives the loop. */
struct carried {
    struct var *outside, *inside;
    const struct carry *carry; /* its own, or the one that it is a companion of */
};

/* Elements of shared memory that lie together for each lane, such as the fields of a[i]. They are
 * transposed into a private array when a block starts, and back when it ends. */
struct row {
    struct expr *base;
    struct poly *offset; /* of the first element */
    struct type *element;
    int length;
    bool needs_load;
    bool *written;       /* for each element */
    GHashTable *members; /* lvalue -> struct poly: its bytes from the first element */
};

/* A varying place that stays the same while an inner loop runs. It is kept in a register. A lane
 * that never reaches it may have no such place, so it is loaded where its use becomes certain. */
struct cell {
    struct expr *lvalue;
    struct stmt *site; /* the loop, or a block in it: holds all its uses, and surely runs one */
    bool is_written;   /* then surely so, by the site */
};

struct nest {
    struct plan *plan;
    struct stmt *source;
    struct stmt *loop, *body; /* of the copy */
    /* When two loops share the lanes: the inner one, whose `span` iterations fill adjacent lanes.
     * Else NULL and 1. */
    struct stmt *inner;
    int span;

    struct guard *guard;
    /* It has an access that clang, with Weft's flags, does not vectorize: one with a stride, or
     * with a subscript that might wrap around. */
    bool defeats_clang;
    bool keeps_last;       /* the last iteration must run as it is, to leave its scratch behind */
    GPtrArray *carried;    /* of struct carried */
    GPtrArray *ordered;    /* of struct stmt: those that run lane by lane */
    GHashTable *locals;    /* struct var -> struct local */
    GHashTable *divergent; /* blocks, loops, and the jumps that only some lanes take */
    GHashTable *blended;   /* assignments that must leave waiting lanes as they are */
    GHashTable *addresses; /* lvalue -> struct address, where the guard makes it more regular */
    GHashTable *rows;      /* block -> GPtrArray of struct row */
    GHashTable *cells;     /* loop -> GPtrArray of struct cell */
    int widest, narrowest; /* bytes: of the varying values that are held, and of those loaded */
};

/* nest.c */

/* NULL if the loop cannot run across lanes. With `with_inner`, the loop that is its whole body
 * shares them. */
struct nest *nest_new(struct plan *plan, struct stmt *loop, const struct independence *independence,
                      bool with_inner);
void nest_free(struct nest *nest);
typedef struct nest Nest;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Nest, nest_free)

bool nest_is_ordered(const struct nest *nest, const struct stmt *stmt);

/* A varying place in shared memory whose address is linear in the counters. */
struct linear {
    struct address address;                 /* for the first lane */
    struct poly *outer_bytes, *inner_bytes; /* from one iteration of each loop to the next */
};
struct address nest_address(const struct nest *nest, struct expr *lvalue);
bool nest_linear(const struct nest *nest, struct address address, struct linear *linear);
/* Whether neighbouring lanes use the same or neighbouring elements. */
bool nest_is_dense(const struct nest *nest, const struct linear *linear, int64_t element_bytes);

/* prepare.c: rewrites of scalar code that leave fewer cases for the rest */

/* The number of iterations of a STMT_FOR with constant bounds; else -1. */
int64_t loop_constant_trips(const struct stmt *loop);
/* From a STMT_FOR's lower bound to its upper one, if the counter's type holds that; else NULL. */
struct poly *loop_distance(const struct stmt *loop);
/* Gives a loop that has such a distance a counter that runs from zero to it. */
void loop_count_from_zero(struct stmt *loop);
/* Does that to the loops in `tree` that are windows around a counter: j from i - r to i + r. */
void prepare_windows(struct stmt *tree, const struct var *counter);
/* A copy of a STMT_FOR that keeps its counter, so that its expressions are the same ones. */
struct stmt *loop_with_copied_body(const struct stmt *loop);
/* The loop that is all of a loop's body, or NULL. */
struct stmt *loop_only_child(const struct stmt *loop);
/* Replaces small loops of up to `most` iterations by copies of their bodies. */
void prepare_unroll(struct stmt *tree, int most);
/* Unrolls such loops where that gives all the loops inside constant bounds. */
void prepare_triangles(struct stmt *tree, int most);
/* `if (c) x[i] = a; else x[i] = b;` becomes one store, which is then sure to happen. */
void prepare_merge_stores(struct stmt *tree);
void prepare_statements(struct stmt *tree);
/* Reads of part of a word of the body's own become shifts, for a little-endian machine. */
void prepare_narrow_reads(struct stmt *body);
/* Leaves no pointer to an array that the body declares (pool.c); false if it cannot. */
bool prepare_pointers(struct stmt *body);
/* x, if the expression is the absolute value of the integer x as prepare_statements spells it. */
struct expr *expr_abs_operand(struct expr *expr);

/* varying_bounds.c */

/* Leaves no counted loop with varying bounds. Gives whether anything changed. */
bool prepare_bounds(struct nest *nest);
/* The two primitives that it assigns: the extremes of a value over the running lanes. */
extern const char LANES_LEAST[], LANES_MOST[];

/* intervals.c */

/* The narrowest type of at least `bytes` that holds the range; at most `widest`. */
struct type *type_for_range(struct range range, int bytes, struct type *widest);
/* Gives ranges to the variables that the nest declares. */
void prepare_ranges(struct nest *nest);

/* shape.c */

void shapes_find(struct nest *nest);
/* Whether every statement and value has a vector form. */
bool shapes_check(struct nest *nest);
bool nest_varies(const struct nest *nest, struct expr *expr);
bool nest_poly_varies(const struct nest *nest, const struct poly *poly);
bool nest_is_counter(const struct nest *nest, const struct var *var);
/* The array or record of the body's own, one for each lane, that an lvalue is in; or NULL. */
struct var *nest_private_object(const struct nest *nest, struct expr *lvalue);

/* chunk.c */

/* Cuts inner loops that walk along a row of each lane's into chunks. Gives whether there were any.
 */
bool chunks_cut(struct nest *nest);

/* ordered.c */

/* Adds the statements that must keep their order to `stmts`; false if more than that is in the way.
 */
bool ordered_find(struct stmt *loop, const struct independence *independence, GPtrArray *stmts);
/* Whether a place may be what such a statement assigns. */
bool ordered_touches(struct expr *target, struct expr *lvalue);

/* reuse.c */

/* Fills in `rows` and `cells`. */
void reuse_find(struct nest *nest);
