/* Slices: the statements of a loop's body that some of its registers depend on. */
#pragma once

#include "compiler/analysis/region.h"

struct slice {
    const struct region *region; /* of the loop */
    GHashTable *vars, *stmts;    /* all that is needed so far */
};

struct slice *slice_new(const struct region *region);
void slice_free(struct slice *slice);
typedef struct slice Slice;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Slice, slice_free)

/* Adds all that the slice's variables and statements depend on. False if that is a call, or memory
 * that the loop writes. */
bool slice_complete(struct slice *slice, struct stmt *body);
/* A copy of the body without the rest. */
struct stmt *slice_copy(const struct slice *slice, const struct stmt *body);
