/* The run task: the program, its serial build and its profile, all on one board. */
#ifndef AGENT_JOB_RUN_H
#define AGENT_JOB_RUN_H

#include "agent/task.h"

bool run_task(struct task *task, GError **error);

#endif
