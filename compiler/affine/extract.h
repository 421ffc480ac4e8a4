/* The first step in building a model. */
#pragma once

#include "compiler/affine/model.h"

/* Fills in the model's statements, dims and temporaries from its tree, or marks it refused. */
void extract_statements(struct model *model);
