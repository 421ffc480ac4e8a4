/* A function's blocks and loops, as they were before any probe went in. */
#pragma once

#include "compiler/instrument/llvm.h"

struct flow_block {
    LLVMBasicBlockRef block;
    int index;                 /* in the function's layout */
    GPtrArray *instructions;   /* of LLVMValueRef */
    GPtrArray *predecessors;   /* of struct flow_block */
    struct flow_block *header; /* of the innermost loop around it, or NULL */
    bool is_latch;             /* it jumps back to a header */

    /* For a loop's header only. */
    GPtrArray *body;          /* of struct flow_block, in layout order */
    struct flow_block *outer; /* the header of the loop around this one */
    bool only_polls;          /* a turn has no effect, and no value is carried to the next */

    bool checks_by_call; /* see probes.h */
    int cycles;          /* for one execution; see schedule.h */
    GArray *weights;     /* of int: each instruction's part in that */
};

struct flow {
    GPtrArray *blocks; /* of struct flow_block */
    GHashTable *by_block;
    bool calls; /* another function */
};

/* The function must have no critical edges, so that each edge has a block to itself. */
struct flow *flow_new(LLVMValueRef function);
void flow_free(struct flow *flow);

static inline struct flow_block *flow_find(const struct flow *flow, LLVMBasicBlockRef block)
{
    return g_hash_table_lookup(flow->by_block, block);
}

bool flow_loop_holds(const struct flow_block *header, const struct flow_block *block);

/* Whether the block is in a loop that only polls. */
bool flow_is_polling(const struct flow_block *block);

/* A volatile or atomic access that another thread could see or cause. */
bool flow_is_shared_access(LLVMValueRef instruction);
