/* Sets of names, written as one string in which spaces separate them. */
#pragma once

#include <stdbool.h>

bool names_include(const char *names, const char *name);
