/* A gang: the state of writing a nest's body for a given number of lanes. The counters stay scalar,
 * and hold the values of the first lane. Vectors may be several registers wide, which interleaves
 * as many independent chains of work. */
#pragma once

#include "compiler/ir/vector.h"
#include "compiler/lanes/nest.h"

/* A block or loop that is being written. */
struct frame {
    struct frame *outer;
    struct stmt *source, *copy;
    struct expr *mask; /* a variable, if divergent: the lanes that have not left yet */
    bool loses_lanes;  /* some jump past its end */
};

/* A sum of narrow terms, kept in fewer lanes by instructions that add neighbours. */
struct partial_sum {
    struct carried *carried;
    struct expr *total;
};

struct gang {
    struct nest *nest;
    const struct target *target;
    int lanes;
    struct expr *only_value; /* of the outer counter, if one vector covers the whole loop */
    struct stmt *out;        /* the block that statements go to */
    struct srcloc loc;

    struct expr *mask; /* the running lanes; NULL for all */
    bool maybe_idle;   /* no lane may be running, so scalar code must not fault or loop */
    struct frame *frame;

    GHashTable *wide;      /* struct var -> the expression of its vector or private array */
    GHashTable *staged;    /* lvalue -> struct staged_row */
    GHashTable *kept;      /* lvalue of a cell -> its vector */
    GHashTable *visits;    /* block that is a site of cells -> struct visit */
    GHashTable *stamps;    /* struct carry -> for each lane, the position of its last assignment */
    struct expr *position; /* each lane's iteration, counted from one */
    GPtrArray *partial_sums;

    GHashTable *trips; /* generated loop or branch -> double: how often its body is likely to run */
    GPtrArray *features; /* static strings: what was done that clang's vectorizer does not do */
};

/* control.c */

void gang_body(struct gang *gang);
void gang_emit(struct gang *gang, struct stmt *stmt);
void gang_set(struct gang *gang, struct expr *target, struct expr *value);
/* A new variable with this value. */
struct expr *gang_let(struct gang *gang, const char *name, struct expr *value);
/* The value in a form that is cheap to use more than once. */
struct expr *gang_hold(struct gang *gang, struct expr *value);
/* Makes statements go to another block, and gives the one that they went to. */
struct stmt *gang_divert(struct gang *gang, struct stmt *block);
void gang_expect(struct gang *gang, struct stmt *stmt, double trips);
/* How much longer than the average lane a divergent loop is likely to run. */
double gang_slowest_lane(const struct gang *gang);
void gang_note(struct gang *gang, const char *feature);

/* value.c */

/* The vector that holds a scalar type's values. Pointers and _Bool become unsigned integers. */
struct type *gang_type(const struct gang *gang, struct type *scalar);
struct type *gang_mask_type(const struct gang *gang);
/* Both masks; either may be NULL. */
struct expr *mask_and(struct expr *a, struct expr *b);
/* How many iterations of the outer and of the inner loop a lane is past the first. */
int gang_outer_trip(const struct gang *gang, int lane);
int gang_inner_trip(const struct gang *gang, int lane);

/* A uniform expression as a scalar that is safe to evaluate here. */
struct expr *gang_scalar(struct gang *gang, struct expr *expr);
struct expr *gang_value(struct gang *gang, struct expr *expr);
/* The lanes in which a scalar expression is not zero. */
struct expr *gang_truth(struct gang *gang, struct expr *expr);
/* A select whose sides are computed by `side`, as vectors of one type. */
typedef struct expr *side_builder(struct gang *gang, struct expr *side, void *data);
struct expr *gang_select(struct gang *gang, struct expr *select, side_builder *side, void *data);

/* integer.c */

/* An integer expression converted to an integer type, and computed in lanes as narrow as can be. */
struct expr *gang_integer(struct gang *gang, struct expr *expr, struct type *type);

struct expr *gang_compare_integers(struct gang *gang, struct expr *comparison);
struct expr *gang_integer_to_float(struct gang *gang, struct expr *cast);

/* divide.c */

struct expr *gang_divide(struct gang *gang, struct expr *expr);

/* call.c */

struct expr *gang_call(struct gang *gang, struct expr *call);
/* A new array with the vector's lanes. */
struct expr *gang_spill(struct gang *gang, const char *name, struct expr *vector);
/* Runs `body` for each lane of the mask, of which about `share` are on. */
void gang_each_lane(struct gang *gang, struct var *lane, struct expr *mask, double share,
                    struct stmt *body);

/* straggler.c */

/* Gives `copy`, the finished vector form of a branch or a divergent loop, a scalar way out for when
 * few lanes of `mask` are left. */
void stragglers_handle(struct gang *gang, struct stmt *source, struct stmt *copy,
                       struct expr *mask);

/* ordered.c */

void gang_ordered(struct gang *gang, struct stmt *stmt);

/* access.c */

struct expr *gang_load(struct gang *gang, struct expr *lvalue);
/* `spare` is whether waiting lanes of a private object must be left as they are. */
void gang_store(struct gang *gang, struct expr *lvalue, struct expr *value, bool spare);
/* The same for shared memory, without looking for a copy in a row or a cell. */
struct expr *gang_load_shared(struct gang *gang, struct expr *lvalue);
void gang_store_shared(struct gang *gang, struct expr *lvalue, struct expr *value);
struct expr *gang_address(struct gang *gang, struct expr *lvalue);
/* Declares an array with `bytes` for each lane. */
struct expr *gang_private_array(struct gang *gang, const char *name, int64_t bytes);
/* The vector of the elements that each lane has at a uniform offset of its private array. */
struct expr *gang_private_pointer(struct gang *gang, struct expr *array, const struct poly *bytes);

/* pattern.c: accesses whose lanes lie at known distances. Offsets count elements. */

/* nest_linear, with the values of the counters put in where they are known. */
bool gang_linear(const struct gang *gang, struct address address, struct linear *linear);
/* Where a lane of a linear access is, plus `bytes`. */
struct expr *gang_lane_pointer(struct gang *gang, const struct linear *linear, int lane,
                               int64_t bytes);
/* False unless the strides are constant multiples of the element. */
bool gang_lane_offsets(const struct gang *gang, const struct linear *linear, int64_t element_bytes,
                       int64_t *offsets);
/* Elements that may be read, whichever lanes need them. */
struct extent {
    int64_t low, high;
};
/* NULL where it would take too many registers. */
struct expr *pattern_load(struct gang *gang, struct type *vector, struct expr *pointer,
                          const int64_t *offsets, const struct extent *readable);
/* `offsets` runs over the lanes of each value in turn. False where the lanes are too sparse. */
bool pattern_store(struct gang *gang, struct expr *pointer, int count, struct expr *const *values,
                   const int64_t *offsets);

/* stage.c */

struct staged_row {
    const struct row *row;
    struct expr *array;
    struct expr
        *pointers; /* an array with each lane's address; NULL if they are linear and all run */
};
/* `lanes` are those that enter the block, if not all that are running. */
void rows_open(struct gang *gang, GPtrArray *rows, struct expr *lanes);
void rows_close(struct gang *gang, GPtrArray *rows);

void cells_open(struct gang *gang, struct stmt *loop);
void cells_close(struct gang *gang, struct stmt *loop);
/* At the start of a block, loads the cells whose site it is, for lanes that are new to it. */
void cells_visit(struct gang *gang, struct stmt *block);

/* carry.c */

/* Before, at the end of and after the loop over vectors.
 * Closing appends to `before`, which the loop is not in yet, and is given the loop in gang->out. */
void carries_open(struct gang *gang);
void carries_step(struct gang *gang);
void carries_close(struct gang *gang, struct stmt *before);
/* Called for each assignment to a register. Gives true if it has written the assignment itself. */
bool carries_assign(struct gang *gang, struct stmt *assignment);
