/* A job's sources, laid out in a sandbox. */
#pragma once

#include "agent/sandbox/sandbox.h"
#include "agent/task.h"

/* Fills SANDBOX_WORK. If the sources are at fault, *refusal gets new text that says why. */
bool sources_lay_out(struct task *task, struct sandbox *sandbox, char **refusal, GError **error);

/* Attaches the files from archives that the result's diagnostics and loops name. `folder` may be
 * -1. */
bool sources_attach_unpacked(struct task *task, int folder, GError **error);

/* The files with that ending among a folder's entries, as words that a compiler cannot take for
 * options. */
GStrv sources_ending_in(const GPtrArray *entries, const char *ending);

/* Keeps the files that an OpenCL host may read as it runs, if there is a .cl file: kernels and
 * headers. */
bool sources_attach_kernels(struct task *task, int folder, const char *prefix, GError **error);

/* Adds the job's flag, with a path in it made absolute: from the top, and from a sole folder. */
void sources_add_flag(GStrvBuilder *flags, const char *flag, const GPtrArray *entries);

/* The name that the user knows a file by, given the name that a tool used. Borrows from `path`. */
const char *sources_user_path(const char *path);
