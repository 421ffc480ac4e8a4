/* Fills in `constant` and `likely` for the variables of the whole program. */
#pragma once

#include "compiler/ir/program.h"

void constants_find(struct program *program);

/* The expression with such variables replaced. */
struct expr *constants_fold(struct expr *expr);
