/* What the parts of the contraction strategy share. contraction.c says how they work together. */
#pragma once

#include "compiler/affine/group.h"
#include "compiler/affine/storage.h"
#include "compiler/affine/strategy.h"

struct planner {
    struct model *model;
    const struct target *target;
    struct rewrite *rewrite;
    bool force;
    int kernels_left;   /* register-tiled kernels that may still be emitted */
    GHashTable *served; /* the statements of which some instances got a fast kernel */
};

/* A point of the new code. */
struct site {
    struct planner *planner;
    struct stmt *block; /* code is appended here */
    isl_set *context;   /* what is known of the parameters; borrowed */
    bool in_parallel;
};

/* Whether the target's new value may depend on its old one. */
bool statement_is_update(const struct statement *statement);
/* Whether the dim takes several values, all of which update the same element. */
bool piece_sums_along(struct piece *piece, int level);
/* The product of the extents of those dims; 1 for a statement that is no update. */
int64_t piece_sum_length(struct piece *piece);
/* Whether an operand other than the target is an element that the piece writes. */
bool piece_reads_own_results(const struct piece *piece);
/* Appends variables for the ends of each dim, where those are not simple already. */
void piece_let_spans(const struct site *site, const struct piece *piece, struct span *spans);
/* The number of points in a box around the piece, as a double computed at the site. */
struct expr *piece_volume_at_run_time(const struct site *site, struct piece *piece);
/* Notes a transformation of each loop around the piece that it runs more than once. */
void piece_note(const struct site *site, struct piece *piece, const char *transform);

/* A product (product.c): an update with a row dim and a column dim, each operand of which is the
 * same along one of the two. The column is consecutive in the target. */
struct product_shape {
    int row, column;
    int batch; /* one further dim that the target follows, or -1 */
};

bool product_find_shape(const struct planner *planner, struct piece *piece,
                        struct product_shape *shape);
/* Whether the piece's sums are independent and all of one length, so that it can be emitted. */
bool product_is_ready(const struct planner *planner, struct piece *piece,
                      const struct product_shape *shape);
/* For a piece that is ready and has no batch dim. */
void product_emit(const struct site *site, struct piece *piece, const struct product_shape *shape);

/* A sweep (sweep.c): a group in its original order, for several values of a parallel axis at once,
 * with its sums in registers. */

/* The lanes of the vectors that can run along the axis, or 0. */
int sweep_vector_lanes(const struct planner *planner, GPtrArray *group, const struct axis *axis);
/* Whether sweep_emit can take the axis, which is parallel. */
bool sweep_is_possible(GPtrArray *group, const struct axis *axis);
/* Whether all pieces span the same stretch of the axis, whatever their other dims are. */
bool sweep_is_even(GPtrArray *group, const struct axis *axis);
/* `lanes` is 1 for scalar code. With `axis` NULL the instances run one at a time. */
void sweep_emit(const struct site *site, GPtrArray *group, const struct axis *axis, int lanes);

/* Emits a piece whose sums lie along rows (dots.c), for a parallel dim `row`; false if it is not
 * of that kind. */
bool dots_emit(const struct site *site, struct piece *piece, int row);

/* How many values of its axis a sweep takes at once, at most: so many vectors, or scalars. */
enum { SWEEP_VECTORS = 4, SWEEP_SCALARS = 8 };
