/*
 * A job's record and its life:
 *
 *     queued -> building -> queued -> running -> succeeded | failed | canceled
 *
 * It is queued whenever no agent has it, and skips building when its build is cached.
 */
#pragma once

#include "api/spec.h"
#include "server/store/store.h"

/* Announced when a job has gone, or may now be seen by other users. */
#define TOPIC_VISIBILITY "visibility"

/* Those that are ends come last. */
#define JOB_STATES KEYS("queued", "building", "running", "succeeded", "failed", "canceled")

/* With a state's name after it, the counter of jobs in that state. */
#define COUNTER_JOBS "jobs_"

/* A job inside one piece of store work, which owns everything here. */
struct job {
    gint64 seq;
    const char *id;
    const char *owner;
    const char *scope;
    json_t *document; /* what users see */
    json_t *spec;     /* the document's */
    json_t *progress; /* NULL once ended: fence, boards to avoid, and the build to run */
};

/* What a new job has besides its spec. All but owner and scope may be NULL. */
struct job_origin {
    const char *owner;
    const char *scope;
    const char *batch;
    json_t *varied; /* the fields that set it apart in its batch */
    const char *retry_key;
    const char *fingerprint;
};

/* Returns a new id. Ids sort by time, which keeps the newest together in an index. */
char *job_new_id(gint64 now_ms);

/* Records a job that is in no lane yet, and holds its files. False if the store has failed. */
bool job_create(struct txn *txn, const struct spec *spec, const struct job_origin *origin,
                struct job *job);

bool job_load(struct txn *txn, gint64 seq, struct job *job);
bool job_state_has_ended(const char *state);

/* Moves to a state that is not an end, and saves the document and the progress. */
void job_advance(struct txn *txn, struct job *job, const char *state);

/* Merges the result and the artifacts of an agent's outcome into the document. */
void job_absorb(struct txn *txn, struct job *job, const json_t *outcome);

/* Forgets the build and what it added to the document. */
void job_drop_build(struct job *job);

/* Ends a job that no live lease covers. error is borrowed, and NULL unless the job failed. */
void job_end(struct txn *txn, struct job *job, const char *state, json_t *error);

/* Removes a job that has ended. */
void job_delete(struct txn *txn, gint64 seq);

/* Puts off abandon_after_s for a job or a batch, because somebody has looked. */
void job_watched(struct txn *txn, const char *id, gint64 for_ms);

/* Borrows the artifact of this name from a document, or returns NULL. */
json_t *job_artifact(const json_t *document, const char *name);
