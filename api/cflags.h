/* The compiler flags that a job may ask for. */
#ifndef API_CFLAGS_H
#define API_CFLAGS_H

#include <stdbool.h>

/* Whether flag, with its value attached, is on the allow-list. */
bool cflags_allowed(const char *flag);

/* Whether flag is one whose value may follow as the next word, as in "-D N=9". */
bool cflags_takes_value(const char *flag);

#endif
