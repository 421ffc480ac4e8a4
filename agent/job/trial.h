/* A small job that takes the whole path through one board, with no daemon: weft-agent --check. */
#pragma once

#include "agent/boards/board.h"

/* Renames the board, so that the trial keeps out of the folder of an agent that is serving it. */
bool trial_run(struct board *board, GError **error);
