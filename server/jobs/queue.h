/*
 * Jobs that wait for an agent.
 *
 * Jobs with the same owner and the same needs (boards.h) form a lane, ordered by priority and age.
 * Only the head of a lane can go next, so choosing a job costs one index probe for each lane,
 * however many jobs wait.
 */
#pragma once

#include "server/jobs/job.h"

/* A job's place in its lane; the lowest goes first. */
gint64 queue_place(gint64 priority, gint64 seq);

/* The needs of a spec in JSON that has not been built. The transaction keeps them. */
json_t *queue_needs(struct txn *txn, const char *owner, const json_t *spec);

/* Puts a job, as it is saved, into the lane that it now belongs in. */
void queue_enter(struct txn *txn, const struct job *job);

/* Takes a job out of its lane, for an agent or to wait for the build with this key. */
void queue_leave(struct txn *txn, const struct job *job, const char *awaits_build);

/*
 * The head of each lane, as objects of `job`, `place`, `priority`, `lane`, `needs` and `user`. The
 * transaction keeps the array.
 */
json_t *queue_heads(struct txn *txn);

/* Takes a head's job, or the next of its lane and priority that no other daemon is taking; or 0. */
gint64 queue_claim(struct txn *txn, const json_t *head);

/* Adds to the number of a user's jobs that have not ended. */
void queue_count_active(struct txn *txn, const char *owner, gint64 count);

/* A user's row, with the number of tasks that agents have as `running`. */
json_t *queue_user(struct txn *txn, const char *name);

/* Whether a user may be given another task. */
bool queue_within_quota(const json_t *user);

/* Orders two heads: negative if a goes first. */
int queue_compare(const json_t *a, const json_t *b);

/* Returns a new object that says why a queued job waits and where it stands. */
json_t *queue_explain(struct txn *txn, gint64 seq);
