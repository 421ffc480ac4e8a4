/*
 * Matches queued jobs with agents' open polls. It runs at the end of a write transaction, so a job
 * is accepted and handed out in one commit. Only the store's writing thread may call it.
 *
 * A poll's id is also the id of the lease that it may be granted, and the topic that announces it.
 */
#pragma once

#include "server/store/store.h"

struct dispatcher;

struct dispatcher *dispatcher_new(void);
void dispatcher_free(struct dispatcher *dispatcher);

/* Opens a poll for these kinds of task, unless it is open. */
void dispatch_offer(struct dispatcher *dispatcher, const char *id, const char *agent, bool builds,
                    bool runs);

/* Closes one poll of an agent, or all of them if id is NULL. */
void dispatch_withdraw(struct dispatcher *dispatcher, const char *agent, const char *id);

/* Closes every poll, since a failed transaction may have left some without a request. */
void dispatch_forget(struct dispatcher *dispatcher);

/* Makes the next dispatch_run look, though its own transaction has not changed the queue. */
void dispatch_nudge(struct dispatcher *dispatcher);

/*
 * Grants every lease that can be granted. In a concurrent transaction it waits for nothing, and
 * returns false if another daemon was in its way: it must then be run in one that is alone.
 */
bool dispatch_run(struct dispatcher *dispatcher, struct txn *txn);
