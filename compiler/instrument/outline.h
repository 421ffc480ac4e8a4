/* Where the program's functions start and what they call, before the planner moves their code. */
#pragma once

#include "compiler/ir/program.h"

/* Of abi.h's struct sim_outline. Like the arena, it lasts as long as the process. */
GArray *outline_rows(const struct program *program);
