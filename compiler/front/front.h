/* The front end: preprocessed C files in, one linked program out. */
#pragma once

#include "compiler/ir/program.h"

struct front_options {
    /* A set of the external symbols (char *) that foreign objects can reach, or NULL for none. */
    GHashTable *reachable;
    bool all_reachable; /* -shared or -rdynamic */
    bool interposable;  /* -shared: the loader may replace what has default visibility */
    bool has_foreign_code;
    bool passes_complex_as_records;
};

/* Each unit has its path, text and flags, the target's (such as -m32) included; its index is set
 * here. The program keeps the array. Call types_init() first. Nothing is printed, and nothing
 * fails: what cannot be read becomes opaque. */
struct program *front_read(GPtrArray *units, const struct front_options *options);
