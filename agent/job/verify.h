/* Whether a job's program did what its serial build does. */
#ifndef AGENT_JOB_VERIFY_H
#define AGENT_JOB_VERIFY_H

#include "agent/job/execution.h"

enum verdict { VERDICT_UNDECIDED, VERDICT_SAME, VERDICT_DIFFERENT };

struct verification {
    enum verdict verdict;
    char *note; /* NULL only when the first two runs agreed */
};

/* Compares two runs that ended within their limits, and runs both builds again if need be. */
bool verify_runs(struct task *task, const struct execution *serial,
                 const struct execution *parallel, struct verification *verification,
                 GError **error);

#endif
