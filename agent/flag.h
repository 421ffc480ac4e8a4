/* A flag that is raised once and stays so. It is a descriptor, so any wait can include it. */
#pragma once

#include <stdbool.h>

/* Returns -1 if there are no descriptors left. */
int flag_new(void);
void flag_raise(int flag);

/* Returns whether the flag is raised, as soon as it is or after the time given (-1: never). */
bool flag_wait(int flag, int timeout_ms);
