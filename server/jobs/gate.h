/* Gates: the conditions under which CI takes a job for green. */
#pragma once

#include "server/jobs/job.h"

/* Returns the new verdict on a job that is ending: `passed`, and `checks` with a message each. */
json_t *gate_judge(struct txn *txn, const struct job *job);

/* The same for a document, against a baseline's document that is NULL if it was not found. */
json_t *gate_compare(const json_t *document, const json_t *baseline);

/* Whether gates name a job that has ended: by its id, or as the newest success with a label. */
bool gate_needs_job(struct txn *txn, gint64 seq);
