/* What the parts of the planner share. planner.c says how they work together. */
#pragma once

#include "compiler/affine/group.h"
#include "compiler/affine/storage.h"
#include "compiler/plan/plan.h"

enum {
    OUTER_BLOCK = 256,
    INNER_BLOCK = 32, /* below this a sweep is as good as a product */
};

/* For the report, should the new code be used: a transformation of a loop, as a static string. NULL
 * says that the loop runs in parallel. */
struct note {
    const struct stmt *loop;
    const char *transform;
};

struct planner {
    struct model *model;
    const struct target *target;
    GArray *notes; /* of struct note */
    bool force;
    bool has_product; /* a product kernel has been written */
    bool is_blocked;  /* it has made a product, or split a strip */
    bool has_pivot;   /* that strip is one row, which all the others read */
    bool is_time_tiled;
    int kernels_left;                /* register-tiled kernels that may still be emitted */
    struct scratch_area *scratch[2]; /* by whether it is for parallel code; see scratch.h */
    GHashTable *served;              /* the statements of which some instances got a fast kernel */
};

/* A point of the new code. */
struct site {
    struct planner *planner;
    struct stmt *block; /* code is appended here */
    isl_set *context;   /* what is known of the parameters; borrowed */
    bool in_parallel;
};

/* The code for the planner's model, which it changes; NULL if the general planner would do as well.
 * The original code should run where `*worthwhile` is false. */
struct stmt *plan_model(struct planner *planner, struct expr **worthwhile);

void planner_note(struct planner *planner, const struct dim *dim, const char *transform);
/* Records that the group has got a fast kernel. */
void planner_serve(struct planner *planner, GPtrArray *group);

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

/* A loop over the strips of an axis, which has not been appended to anything yet. */
struct strips {
    struct stmt *code;
    struct site inside;
    struct expr *lower, *upper; /* `upper` is NULL where a strip is one value */
};

struct expr *extent_at_run_time(const struct site *site, struct piece *piece, int level);
void axis_note(const struct site *site, GPtrArray *group, const struct axis *axis,
               const char *transform);
/* The piece with the most work; of equals, an update. */
struct piece *heaviest(GPtrArray *group);
/* Of the dims that take several values; the depth if there is none. */
int outermost_level(struct piece *piece);
/* The same; -1 if there is none. */
int innermost_level(struct piece *piece);
/* Serial strips of `size` values, in the direction of the axis. */
struct strips serial_strips(const struct site *site, GPtrArray *group, const struct axis *axis,
                            int64_t size);
/* Strips on any core. They are `size` values long at most, or as long as need be if that is 0. */
struct strips parallel_strips(const struct site *site, GPtrArray *group, const struct axis *axis,
                              int64_t size, int64_t unit);
void plan_strips(const struct site *site, GPtrArray *group, const struct axis *axis,
                 struct strips strips);
bool may_fork(const struct site *site, struct piece *piece);
/* One value of a dim at a time, on several cores if that is legal and there are enough values. */
bool try_each_value(const struct site *site, GPtrArray *group, struct piece *main, int level);
bool find_parallel_axis(struct model *model, GPtrArray *group, struct piece *main,
                        int64_t min_extent, struct axis *axis);

/* Appends a test that the group has instances, and gives the site under it. */
struct site where_occupied(const struct site *site, GPtrArray *group);
/* Appends the code of a group. */
void plan_group(const struct site *site, GPtrArray *group);

/* Steps of the planner. Each appends the code of the whole group, or gives false. `main` is its
 * heaviest piece. */
bool try_expansion(const struct site *site, GPtrArray *group, struct piece *main);
bool try_time_tiles(const struct site *site, GPtrArray *group, struct piece *main);
/* For independent recurrences along the dim inside `level` (staging.c). */
bool try_recurrences(const struct site *site, GPtrArray *group, struct piece *main, int level);
/* For a nest that model_skew has changed (staging.c). */
bool try_wavefronts(const struct site *site, GPtrArray *group, struct piece *main, int slope);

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
