/* The commands of `weft`. Each returns the exit status; main.c has checked its arguments. */
#pragma once

#include "api/cli/arguments.h"

/* jobs.c */
int command_run(const struct arguments *arguments);
int command_status(const struct arguments *arguments);
int command_logs(const struct arguments *arguments);
int command_get(const struct arguments *arguments);
int command_list(const struct arguments *arguments);
int command_cancel(const struct arguments *arguments);

/* farm.c */
int command_boards(const struct arguments *arguments);
int command_reserve(const struct arguments *arguments);
int command_token(const struct arguments *arguments);

/* A file each. */
int command_explain(const struct arguments *arguments);
int command_sweep(const struct arguments *arguments);
int command_diff(const struct arguments *arguments);
