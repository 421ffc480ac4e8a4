/*
 * Webhooks. A delivery is recorded in the transaction that ends its job, and tried until it gets a
 * 2xx answer or runs out of attempts, so a receiver may see one twice but a crash loses none.
 */
#pragma once

#include "server/jobs/job.h"

#define TOPIC_WEBHOOKS "webhooks"

struct webhooks;

/* Whether the administrator has listed the URL's host and port. */
bool webhooks_allowed(const struct settings *settings, const char *url);

void webhooks_schedule(struct txn *txn, const struct job *job, const json_t *summary);

/* The rest runs on the loop. */
struct webhooks *webhooks_new(struct store *store, const struct settings *settings);

/* Starts the deliveries that are due. */
void webhooks_send_due(struct webhooks *webhooks);

/* Breaks off the deliveries under way and starts no more. Free it after the store has closed. */
void webhooks_stop(struct webhooks *webhooks);
void webhooks_free(struct webhooks *webhooks);
