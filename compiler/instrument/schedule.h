/*
 * What a basic block costs: the length of its schedule on the board's pipes.
 *
 * On an in-order core each operation goes to the first cycle at which its operands are ready and
 * its pipe is free, and results that are still on their way delay the next block. On an
 * out-of-order core a block is bound by its busiest pipe, and a loop by its longest carried chain.
 */
#pragma once

#include "compiler/instrument/flow.h"
#include "compiler/instrument/pipes.h"

/* Sets every block's cycles and weights; returns the function's size in machine instructions. */
int schedule_function(const struct pipes *pipes, struct flow *flow);

/* Whether the block ends in a branch whose mispredictions must be counted as the program runs. */
bool schedule_needs_history(const struct pipes *pipes, const struct flow *flow,
                            const struct flow_block *block);
