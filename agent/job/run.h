/* The run task: the program, its serial build and its profile, all on one board. */
#pragma once

#include "agent/task.h"

bool run_task(struct task *task, GError **error);
