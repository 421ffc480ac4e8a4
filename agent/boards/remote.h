/*
 * Commands on a machine that has no sandbox: a board, a build host, or the host of a vendor's tool.
 * The job's folder travels there as a tar archive, and what comes back is expanded in a sandbox.
 */
#pragma once

#include "agent/boards/board.h"
#include "agent/cache.h"
#include "agent/sandbox/sandbox.h"

#define SHELL_NOT_FOUND 127

/*
 * Like sandbox_run, in the folder `name` below the machine's; *sandbox is replaced by one that
 * holds the results. Only the limits on time and output bind while it runs. When this succeeds or
 * is canceled, the command's processes are known to be dead and its files are gone.
 */
bool remote_run(const struct machine *machine, const char *name, struct cache *cache,
                struct sandbox **sandbox, const struct command *command, struct outcome *outcome,
                GError **error);

/* Kills whatever an earlier remote_run under this name left, and removes its folder. */
bool remote_clean(const struct machine *machine, const char *name, int cancel, GError **error);

/* Returns new text that a shell reads as exactly these words. */
char *remote_quote(const char *const *words);
