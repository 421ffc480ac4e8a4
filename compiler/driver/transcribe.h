/* A plan that changes nothing, to tell faults of the front end and the emitter from the planner's.
 */
#pragma once

#include "compiler/plan/plan.h"

/* Wherever the IR expresses all of it, a kernel is a copy of each function's body (in the mode
 * "functions"), of each outermost loop ("loops"), or the normal form of each body ("normal"). */
struct plan *transcribe(struct program *program, const struct target *target,
                        const struct plan_options *options, const char *mode);
