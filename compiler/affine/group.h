/* Groups: the instances that are still to be scheduled at one point of the new code. The loops
 * around that point appear in their sets as parameters. A group is a GPtrArray of pieces. */
#pragma once

#include "compiler/affine/model.h"

/* The extent that is taken for a loop of which nothing is known. */
enum { LONG_EXTENT = 1024 };

/* Some instances of one statement. Lives as long as the model. */
struct piece {
    struct statement *statement;
    isl_set *instances;
    /* How many values each dim takes at most, for any one value of the parameters. Where there is
     * no such limit this is an estimate, and at least 2. See piece_extent. */
    int64_t extents[MODEL_MAX_DEPTH];
    bool is_unbounded[MODEL_MAX_DEPTH];
};

/* A direction that all pieces of a group can be cut along: one dim of each. */
struct axis {
    int *levels; /* by the piece's place in the group */
    bool descends;
};

/* Takes the set. NULL if it is empty. */
struct piece *piece_new(struct model *model, struct statement *statement, isl_set *instances);
int64_t piece_extent(struct piece *piece, int level);
/* The product of its extents. */
double piece_volume(struct piece *piece);
/* The values of one dim, as a set of one dimension. */
isl_set *piece_values(const struct piece *piece, int level);

/* How many values one dimension of a borrowed set spans at most; 0 if there is no limit. */
int64_t set_spread(isl_set *set, int dimension);
/* A convex set without holes that contains a borrowed one. */
isl_set *set_hull(isl_set *set);
/* Whether a set is convex and has no holes. Borrows it. */
bool set_is_solid(isl_set *set);
/* Whether the values of `count` dimensions from `first` on do not depend on those of the others. */
bool set_is_product(isl_set *set, int first, int count);
/* These take the set, and bound a dimension by variables of the new code: from `lower` up to, and
 * not including, `upper`. Either may be NULL. */
isl_set *set_between(struct model *model, isl_set *set, int dimension, struct expr *lower,
                     struct expr *upper);
isl_set *set_at(struct model *model, isl_set *set, int dimension, struct expr *value);
isl_set *set_window(struct model *model, isl_set *set, int dimension, struct expr *first,
                    int width);

/* The parameters for which the group has any instance. */
isl_set *group_parameters(GPtrArray *group);
/* The values that the axis takes. */
isl_set *group_values(GPtrArray *group, const struct axis *axis);
/* The elements of an array that the group touches; NULL if there are none. */
isl_set *group_elements(GPtrArray *group, const struct array *array);
/* Whether the piece uses a temporary that has no storage yet. */
bool piece_is_homeless(const struct piece *piece);

/* The smallest groups that can run one after another, in an order that keeps the dependences.
 * Pieces that share a copy of a temporary without storage stay together. The array owns the groups.
 */
GPtrArray *group_distribute(struct model *model, GPtrArray *group);

/* The same instances, with pieces of one statement joined where that makes a convex set. */
GPtrArray *group_merge(struct model *model, GPtrArray *group);

/* Looks for an axis that is the given dim of the given piece. No conflict crosses from one value of
 * a parallel axis to another; no dependence runs backwards along a serial one. */
bool group_find_axis(struct model *model, GPtrArray *group, const struct piece *piece, int level,
                     bool parallel, struct axis *axis);

/* The instances whose place on the axis is in [lower, upper), or is `lower` if `upper` is NULL, for
 * the parameters in `context`. */
GPtrArray *group_slice(struct model *model, GPtrArray *group, const struct axis *axis,
                       struct expr *lower, struct expr *upper, isl_set *context);
/* The same strip, with the dims that are tied to the axis cut at its two ends. What the strip
 * produces for itself then falls into other pieces than what it only passes on. */
GPtrArray *group_slice_and_split(struct model *model, GPtrArray *group, const struct axis *axis,
                                 struct expr *lower, struct expr *upper, isl_set *context);
