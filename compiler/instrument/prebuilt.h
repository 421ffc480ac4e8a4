/*
 * The runtime's files, instrumented and compiled when Weft is built. Each target has one file of
 * such objects, which also says for which settings they were made.
 */
#pragma once

#include "compiler/targets/target.h"

/* `objects` has the path of each object by the name of its C file. */
void prebuilt_write(const char *path, const struct target *target, GHashTable *objects);

/* The installed object of that C file, or NULL if there is none for these settings. */
GBytes *prebuilt_find(const char *support_dir, const struct target *target, const char *name);
