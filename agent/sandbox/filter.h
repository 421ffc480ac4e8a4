/* The system calls that a sandbox refuses. */
#ifndef AGENT_SANDBOX_FILTER_H
#define AGENT_SANDBOX_FILTER_H

#include <glib.h>

/* Returns a new file that holds the filter, as bubblewrap's --seccomp wants it, or -1. */
int filter_open(GError **error);

#endif
