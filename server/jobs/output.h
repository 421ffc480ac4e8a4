/* A job's standard streams: what agents send while it runs, and its artifacts afterwards. */
#pragma once

#include "server/jobs/job.h"

/* Keeps what is new in a renewal's piece of output. Returns whether there was any. */
bool output_append(struct txn *txn, gint64 seq, const json_t *piece);

/* Returns up to length new bytes of "stdout" or "stderr" from offset. */
GBytes *output_read(struct txn *txn, const struct job *job, const char *stream, gint64 offset,
                    size_t length);
