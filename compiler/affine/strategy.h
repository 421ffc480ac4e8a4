/* The ways to reschedule an affine nest. affine.c tries each in turn. */
#pragma once

#include "compiler/affine/model.h"
#include "compiler/plan/plan.h"

struct rewrite {
    struct stmt *code;       /* does what the model's tree does, given the model's guard */
    struct expr *worthwhile; /* if not NULL, the original code runs where this is false */
    /* For the report, should the rewrite be used; see rewrite_note. */
    GArray *notes;
};

/* Fills in the rewrite, or gives false to pass. It gets a model of its own, and may change it. */
typedef bool strategy(struct plan *plan, struct model *model, struct rewrite *rewrite);

/* Products, factorizations, solves and other nests of sums; see contraction.c. */
strategy contraction_plan;

/* Notes a transformation of the dim's loop, a static string; NULL says that it runs in parallel. */
void rewrite_note(struct rewrite *rewrite, const struct dim *dim, const char *transform);
