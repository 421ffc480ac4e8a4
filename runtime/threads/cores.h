/* The cores that this process may use. */
#pragma once

#include <sched.h>

/* Those in the calling thread's affinity mask. Returns their number, at least 1. */
int weft_cores_allowed(cpu_set_t *allowed);

/* As many, or fewer if the CPU quota of the process's control group would not keep them busy. */
int weft_cores_usable(void);

/* The quota in whole cores, rounded up, or INT_MAX. `groups` is the path of a process's list of
 * control groups, and `root` is where their file systems are mounted. */
int weft_cores_quota(const char *groups, const char *root);
