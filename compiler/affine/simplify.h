/* Rewrites of a model's statements that remove dependences, or bring different spellings of one
 * computation to one form. Each leaves the references up to date. */
#pragma once

#include "compiler/affine/model.h"

/* Puts the value of a scalar that is assigned once into its uses, turns `if (c) x = v` into a
 * choice where x is read anyway, and names integer minima and maxima. */
void model_simplify(struct model *model);

/* Lets a scalar sum that ends up in an array element live in that element from the start. */
void model_coalesce_sums(struct model *model);

/* Removes loops over tiles, where the nest does the same without them. */
void model_untile(struct model *model);

/* Where an update's subscript is a sum of two dims, as in c[i + j] or cost[i][i + length], makes
 * that sum a dim, if the dependences allow. */
void model_align(struct model *model);

/* Where each step of a time loop updates a plane in place, and both of the plane's loops carry
 * dependences, runs it by wavefronts slope * i + j. Gives the slope, or 0 if nothing was done. */
int model_skew(struct model *model);

/* Turns memory that each iteration of a loop sets before it reads into a temporary, and adds a
 * statement that leaves the last values in it. */
void model_privatize(struct model *model);

/* Where an update overwrites its own operands as it sweeps over them, splits the sweep there and
 * has each part read from a copy. */
void model_snapshot_operands(struct model *model);

/* Whether the nest touches each element of the reference for certain, somewhere. */
bool reference_is_in_bounds(const struct model *model, const struct reference *read);

/* Whether all of the statement may be evaluated for every instance, the sides of a choice that are
 * not taken too. */
bool statement_can_speculate(const struct model *model, const struct statement *statement);
