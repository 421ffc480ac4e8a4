/*
 * tune=true. The build makes the program under each of the other plans that its report lists. The
 * run times them on the job's input, and goes on as if the fastest were all that had been built.
 */
#pragma once

#include "agent/task.h"

/* The names of the plans to build beside the one that a report is on. */
GStrv tune_other_plans(const json_t *report);

/* The new name of a build's file that stands for the artifact `name` under another plan. */
char *tune_file_name(const char *plan, const char *name);
#define TUNE_REPORT "report"

/* Records the times, and returns a new body to take for the task's build; NULL on a fault. */
json_t *tune_choose(struct task *task, GError **error);
