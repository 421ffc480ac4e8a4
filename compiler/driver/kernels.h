/* OpenCL C on weftcc's command line. */
#pragma once

#include "compiler/driver/options.h"

/* Compiles one source to its `object`, which is linked like any other. If the source fails and the
 * host program has macros to give it, the object is empty and the source is left to clBuildProgram.
 */
bool kernels_compile_if_whole(const struct options *options, const struct argument *source);

/* A board's kernels are in its bitstream. Its program links an object that describes them, and
 * this library. */
bool kernels_describe(const struct options *options, const char *path, const char *object);
const char *kernels_board_library(void);

/* For --kernels: makes one output of all the sources. */
bool kernels_build(const struct options *options);
