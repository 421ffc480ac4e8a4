/* The first step: each source is compiled as it is. That gives the user clang's own diagnostics,
 * and the object that is linked unless the file turns out to have kernels. */
#pragma once

#include "compiler/driver/options.h"

/* Sets each source's `object`, and says whether all compiled. */
bool compile_sources(struct options *options);

/* Appends what a simulator needs for its main cores' code; nothing for other programs. */
void compile_add_target_flags(GPtrArray *words, const struct options *options);
