/* Accepting jobs. Everything is checked before anything is written, so a batch is all or none. */
#pragma once

#include "server/jobs/job.h"

struct submission {
    const char *owner;
    const char *scope;
    bool sees_all_blobs;   /* not only those that were uploaded in its scope */
    const char *retry_key; /* the Idempotency-Key, or NULL */
    bool is_batch;
    GPtrArray *specs;   /* struct spec */
    json_t *varied;     /* in a batch, an object for each spec */
    GPtrArray *uploads; /* struct spool, sealed */
};

enum submit_result {
    SUBMIT_ACCEPTED,
    SUBMIT_REPEATED,
    SUBMIT_REFUSED,
    SUBMIT_OVER_QUOTA,
    SUBMIT_TOO_LARGE
};

/*
 * Gives the new id of the job or batch that was accepted, now or before; or fills error. A
 * concurrent transaction needs the locks named by the owner and each upload's digest, and cannot
 * supersede.
 */
enum submit_result submit_jobs(struct txn *txn, const struct submission *submission, char **id,
                               struct spec_error *error);
