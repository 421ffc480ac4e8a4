/* A block that a tree allocates is its own only while no other name reaches it. In
 *     row = malloc(...); rows[i] = row; seed = rows[i - 1][0]; fill(row, seed);
 * one iteration reads what another stores in its block. */
#pragma once

#include "compiler/analysis/region.h"

/* Clears is_own where that may happen. */
void region_disown_published(struct region *region);
