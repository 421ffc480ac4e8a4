/* A task from its arrival to its completion: renewing the lease, doing the work, reporting it. */
#pragma once

#include "agent/task.h"

struct lease_means {
    struct link *link;
    struct cache *cache;
    struct cpus *cpus;
    const GPtrArray *boards; /* struct board */
    int stop;                /* the flag that stops the worker */
    bool gives_back; /* a task that `stop` cuts short is released, rather than counted as a fault */

    /* Of the toolchain that the daemon gave the task out for, or NULL. If that has changed, the
     * task is released. */
    const char *toolchain_stamp;
    struct spare *spare; /* the serving thread's, or NULL */
};

/* Does the task that a poll returned, and returns once the daemon has the result. */
void lease_serve(const struct lease_means *means, const json_t *offer);
