/* The compiler flags that a job may ask for. */
#pragma once

#include <stdbool.h>

/* Whether flag, with its value attached, is on the allow-list. */
bool cflags_allowed(const char *flag);

/* Whether flag is one whose value may follow as the next word, as in "-D N=9". */
bool cflags_takes_value(const char *flag);
