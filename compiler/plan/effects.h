/* What a task reads and writes, and whether two tasks must keep their order. */
#pragma once

#include "compiler/analysis/objects.h"
#include "compiler/ir/program.h"

typedef struct effects Effects;

Effects *effects_new(struct stmt *tree);
void effects_free(void *effects);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Effects, effects_free)

bool effects_conflict(const Effects *a, const Effects *b);
bool effects_touch(const Effects *effects, const struct object_set *objects);
