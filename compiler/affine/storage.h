/* Where temporaries live in the new code, and the code of one instance of a statement.
 *
 * The model gives a temporary a copy for each value of its keys. A schedule must give it memory
 * for all the copies that are live at once, before it emits a statement that uses it. */
#pragma once

#include "compiler/affine/codegen.h"

struct site;

/* Element (s0, s1, ...) is at the sum of (s - lower) * stride. */
struct buffer {
    struct expr *variable; /* the one element, or a pointer to the first */
    int rank;              /* 0 for one element */
    struct expr *lower[MODEL_MAX_RANK], *stride[MODEL_MAX_RANK];
};

struct expr *buffer_element(const struct buffer *buffer, struct expr *const *subscripts);

/* Takes scratch memory for a box around `elements`, which is borrowed and is not empty. Rows
 * come first; but if `lanes` is not 0, subscript `fastest` is consecutive, and padded to a multiple
 * of that. */
void storage_allocate(const struct site *site, struct array *array, isl_set *elements, int fastest,
                      int lanes);
/* Ends what either of those began; blocks of scratch memory go back in the reverse order. */
void storage_release(const struct site *site, struct array *array);

/* A part of the statement, with its temporaries replaced by their storage. Those that have none are
 * left as they are. */
struct expr *statement_locate(const struct statement *statement, struct expr *part);
/* A part of the statement, with each dim replaced by its entry of `at` unless that is NULL. */
struct expr *statement_substitute(const struct statement *statement, struct expr *part,
                                  struct expr *const *at);
/* Appends one instance. */
void statement_emit(struct stmt *block, const struct statement *statement, struct expr *const *at);
