/* The build task: the program, and the other variants that its run will need. */
#pragma once

#include "agent/task.h"

/* Names of a build's files, and of the result fields that say why one of them is missing. */
#define BUILT_PROGRAM "program"
#define BUILT_SERIAL "serial"
#define BUILT_PROFILE "profile"
#define BUILT_CLAIMS "claims"
#define BUILT_BOARD "board-program"
#define BUILT_LIBRARIES "-libraries/" /* follows one of the above, and goes before a file name */
#define BUILT_KERNELS "kernels/"      /* goes before a file that every run finds in its folder */
#define WHY_NO_SERIAL "serial_problem"
#define WHY_NO_PROFILE "profile_problem"
#define WHY_NO_CLAIMS "claims_problem"

bool build_task(struct task *task, GError **error);
