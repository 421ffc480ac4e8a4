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
    GHashTable *kept;      /* lvalue -> struct kept_cell */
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
/* The narrowest type of at least `bytes` that holds the range; at most `widest`. */
struct type *type_for_range(struct range range, int bytes, struct type *widest);
struct expr *gang_compare_integers(struct gang *gang, struct expr *comparison);
struct expr *gang_integer_to_float(struct gang *gang, struct expr *cast);

/* divide.c */

struct expr *gang_divide(struct gang *gang, struct expr *expr);

/* call.c */

struct expr *gang_call(struct gang *gang, struct expr *call);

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
};
void rows_open(struct gang *gang, struct stmt *block);
void rows_close(struct gang *gang, struct stmt *block);

struct kept_cell {
    struct expr *value;
    struct expr *loaded, *dirty; /* masks; NULL where they are those of the loop's entry */
};
void cells_open(struct gang *gang, struct stmt *loop);
void cells_close(struct gang *gang, struct stmt *loop);
struct expr *cell_read(struct gang *gang, struct expr *lvalue, const struct kept_cell *cell);
void cell_write(struct gang *gang, const struct kept_cell *cell, struct expr *value);

/* carry.c */

/* Before, at the end of and after the loop over vectors.
 * Closing appends to `before`, which the loop is not in yet, and is given the loop in gang->out. */
void carries_open(struct gang *gang);
void carries_step(struct gang *gang);
void carries_close(struct gang *gang, struct stmt *before);
/* Called for each assignment to a register. Gives true if it has written the assignment itself. */
bool carries_assign(struct gang *gang, struct stmt *assignment);
