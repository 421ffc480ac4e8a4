/* Whether a job's program did what its serial build does. */
#pragma once

#include "agent/job/execution.h"

enum verdict { VERDICT_UNDECIDED, VERDICT_SAME, VERDICT_DIFFERENT };

struct verification {
    enum verdict verdict;
    char *note; /* NULL if there is nothing to add to VERDICT_SAME */
};

/* Compares two runs that ended within their limits, and runs both builds again if need be. */
bool verify_runs(struct task *task, const struct execution *serial,
                 const struct execution *parallel, struct verification *verification,
                 GError **error);

/* A race can give the right results by luck. If the build has a program that checks the loops which
 * a pragma calls parallel, runs it, and adds to the verification. `problem` is why it has none, or
 * NULL. */
bool verify_claims(struct task *task, const char *problem, struct verification *verification,
                   GError **error);
