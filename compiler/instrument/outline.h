/* Where the program's functions start and what they call, before the planner moves their code. */
#pragma once

#include "compiler/ir/program.h"

/* C text, in the arena: the rows of abi.h's table of struct sim_outline. */
const char *outline_rows(const struct program *program);
