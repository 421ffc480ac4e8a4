/* What program.c, build.c and binary.c share. */
#pragma once

#include "runtime/opencl/library.h"

/* NULL without memory. */
cl_program program_new(cl_context context);
/* Keeps a copy of the bytes. */
cl_int program_add_blob(cl_program program, const void *bytes, size_t size_bytes);
void program_drop_blobs(cl_program program);
/* False also if the fabric has nothing that runs the image. */
bool program_add_executable(cl_program program, const struct kernel_image *image);
/* Drops the executables. */
void program_unload(cl_program program);

cl_int binary_read(cl_program program, const unsigned char *bytes, size_t size_bytes);
/* Gives the size. With a NULL `to`, only measures it. */
size_t binary_write(cl_program program, unsigned char *to);
