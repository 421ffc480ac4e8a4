/* Integer fields to which the whole program assigns one constant, zero aside. */
#pragma once

#include "compiler/ir/program.h"

/* Needs constants_find. */
void fields_find(struct program *program);

/* That constant, which a load of the lvalue is likely to give; or NULL. */
struct expr *field_usual_value(const struct expr *lvalue);
