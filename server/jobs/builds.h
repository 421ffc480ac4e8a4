/* The build cache. An entry is the outcome with which an agent completed a build. */
#pragma once

#include "server/jobs/job.h"

/* The cores that a job would have on this board. */
gint64 builds_cores(const struct job *job, const json_t *board);

/* The key of a job's build for a board, kept by the transaction; NULL with cache=false. */
const char *builds_key(struct txn *txn, const struct job *job, const json_t *board);

/* Gives the job the cached build for one of the boards, and queues its run. */
bool builds_reuse(struct txn *txn, struct job *job, const json_t *boards);

/* Gives the job a build for a platform, and queues its run. */
void builds_attach(struct txn *txn, struct job *job, const char *platform, gint64 cores,
                   json_t *outcome);

void builds_save(struct txn *txn, const char *key, const json_t *outcome);
void builds_evict(struct txn *txn, const char *key);
