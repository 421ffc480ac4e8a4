/*
 * A sandbox that is opened ahead of its run, since opening one takes longer than a short job does;
 * and the last run's, which is closed once its result has gone.
 * A sandbox dies with the thread that opened it, so each thread keeps its own.
 */
#pragma once

#include "agent/sandbox/sandbox.h"

/* Starts as all zeros. */
struct spare {
    struct sandbox *sandbox, *used;
    uint64_t capacity_bytes; /* of the last run, and so perhaps of the next */
};

/* As sandbox_open, but takes the spare if that fits. `spare` may be NULL. */
struct sandbox *spare_take(struct spare *spare, uint64_t capacity_bytes, GError **error);

/* Takes a sandbox in which nothing runs any more, to close it later. `spare` may be NULL. */
void spare_retire(struct spare *spare, struct sandbox *used);

/* Opens one like the last that was asked for, unless there is one. */
void spare_refill(struct spare *spare);
void spare_close(struct spare *spare);
