/*
 * Simulations on a Slurm cluster. For each run the agent starts `weft-agent --one-task` with srun,
 * and keeps the lease alive while that waits for a node. The node does the rest, in its own
 * sandbox.
 */
#pragma once

#include "agent/task.h"

/* Succeeds once the node has completed the task. */
bool slurm_delegate(const struct task *task, const struct link *link, const json_t *offer,
                    GError **error);

/* Asks for a node on which to try the sandbox. */
bool slurm_check(const struct board *board, GError **error);

/* The node's side: does the task that slurm_delegate sends to standard input. `stop` is a flag. */
bool slurm_serve_one(int stop, GError **error);
