/* A product's parts, between its analysis (product_shape.c) and its code (product.c). */
#pragma once

#include "compiler/affine/planner.h"

enum { PRODUCT_MAX_OPERANDS = 4 };

/* The largest parts of the update's value that are computed once and packed. */
struct operands {
    int count;
    struct expr *values[PRODUCT_MAX_OPERANDS];
};

struct product_parts {
    struct operands rows;    /* the same along a row */
    struct operands columns; /* the same down a column */
    int lanes;
};

/* False if the value cannot be made of such operands and the target, in vectors. */
bool product_find_parts(const struct planner *planner, struct piece *piece,
                        const struct product_shape *shape, struct product_parts *parts);
