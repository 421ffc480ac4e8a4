/* Archives are untrusted, so they are made and read inside a sandbox. */
#pragma once

#include "agent/sandbox/sandbox.h"

/*
 * Expands an archive into `folder`, a path inside the sandbox. One that is too large is an
 * AGENT_ERROR_LIMIT. For any other fault of its own, *refusal gets new text that says why.
 */
bool archives_unpack(struct sandbox *sandbox, int archive, const char *folder, uint64_t max_bytes,
                     uint64_t max_files, int cancel, char **refusal, GError **error);

/* Writes a tar archive of everything in SANDBOX_JOB to a file. */
bool archives_pack(struct sandbox *sandbox, int archive, int cancel, GError **error);
