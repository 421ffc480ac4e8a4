/* What a call touches, with the records that its arguments point to told apart from the rest. So
 *     for (i = 0; i < n; i++) solve(&boards[i]);
 * has independent iterations, although `solve` is recursive and cannot be inlined. */
#pragma once

#include "compiler/analysis/summary.h"

enum { REACH_MAX_ARGUMENTS = 64 };

struct reach {
    /* A bit for each parameter, whose one record or scalar is touched. */
    uint64_t read_arguments, written_arguments;
    uint64_t open_arguments; /* of those, where it is in an array that ends the record */
    const struct object_set *reads, *writes; /* in any other way */
};

/* For a STMT_CALL whose summary is bounded. */
struct reach reach_of_call(const struct stmt *call);
/* The record or scalar behind an argument that has a bit. */
struct expr *reach_argument(const struct stmt *call, guint at);
/* Whether the call may go on past the end of that record's type. */
bool reach_is_open(const struct reach *reach, const struct stmt *call, guint at);
