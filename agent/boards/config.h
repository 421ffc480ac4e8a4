/* Which boards an agent serves: boards.conf, or else this machine and every simulator. */
#pragma once

#include "agent/boards/board.h"

/* Returns a copy of `given`, or if that is NULL a name made from the host's. */
char *config_agent_name(const char *given);

/* Returns struct board as the text states them, with nothing of the installation; or NULL. */
GPtrArray *config_parse(const char *text, size_t length, GError **error);

/* Returns struct board that are ready to do tasks, or NULL. `path` may be NULL. */
GPtrArray *config_read_boards(const char *path, const char *agent_name, unsigned slots,
                              GError **error);

/* Gives the boards the digests of what is installed now, which they need to be registered. */
void config_read_toolchain(const GPtrArray *boards);
