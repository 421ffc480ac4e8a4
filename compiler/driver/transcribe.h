/* A plan that changes nothing, to tell faults of the front end and the emitter from the planner's.
 */
#pragma once

#include "compiler/plan/plan.h"

/* Each kernel is a copy of each function's body, or else of each outermost loop, wherever the
 * IR expresses all of it. */
struct plan *transcribe(struct program *program, const struct target *target,
                        const struct plan_options *options, bool whole_functions);
