/* The system calls that a sandbox refuses. */
#pragma once

#include <glib.h>

/* Returns a new file that holds the filter, as bubblewrap's --seccomp wants it, or -1. */
int filter_open(GError **error);
