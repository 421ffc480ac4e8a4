/*
 * Tasks in agents' hands. A job has at most one live lease, and only that lease can give it a
 * result. A lease that has expired or was revoked keeps its board's slot until the agent shows that
 * the run is dead. A lease is its row.
 */
#pragma once

#include "server/jobs/job.h"

/* Hands a job's next task to the board's agent. A build has the key that builds_key gave. */
void leases_grant(struct txn *txn, const char *id, struct job *job, const json_t *board,
                  const char *build_key);

/* Finds a lease, first expiring it if it is overdue. A concurrent transaction cannot do that. */
json_t *leases_find(struct txn *txn, const char *id);
bool lease_is_live(const json_t *lease);
bool lease_is_overdue(const struct txn *txn, const json_t *lease);

/* Returns the new task that a live lease stands for. */
json_t *lease_task(struct txn *txn, const json_t *lease);

void lease_renew(struct txn *txn, const json_t *lease);

/* Stores the small files that came within an outcome, and takes them out of it. */
bool leases_take_enclosed(struct txn *txn, json_t *outcome, struct spec_error *error);

/* Whether an outcome is well formed and all of its files are stored. */
bool leases_check_outcome(struct txn *txn, const json_t *outcome, struct spec_error *error);

/* Ends a live lease with a checked outcome. */
void lease_complete(struct txn *txn, const json_t *lease, json_t *outcome);

/* Ends a lease whose task is known to be dead, and queues it again at no cost to the job. */
void lease_release(struct txn *txn, const json_t *lease);

/* Ends all leases of an agent that has started afresh. A blameless restart uses up no retry. */
void leases_reset_agent(struct txn *txn, const char *agent, bool blameless);

/* Frees the slots of the agent's leases that ended before since_ms and that it no longer holds. */
void leases_confirm_dead(struct txn *txn, const char *agent, const json_t *holding,
                         gint64 since_ms);

/* Takes back the tasks of silent agents. */
void leases_expire(struct txn *txn);

/* Gives every agent time to call again, after the daemon has been away. */
void leases_extend_all(struct txn *txn);

/* Ends a job as canceled, if it has not ended, and revokes its lease. */
void leases_cancel_job(struct txn *txn, gint64 seq, const char *reason);
