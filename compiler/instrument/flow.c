#include "compiler/instrument/flow.h"

#include "compiler/ir/arena.h"
#include "compiler/ir/names.h"

enum { MAX_POLLING_BLOCKS = 12 };

/* These report the simulator's state, and tell it what they read. */
static const char polling_calls[] = "sim_spu_channel_count spe_in_mbox_status spe_out_mbox_status "
                                    "spe_out_intr_mbox_status spe_out_mbox_read";
static const char idle_calls[] =
    "sched_yield thrd_yield llvm.x86.sse2.pause llvm.lifetime.start.p0 "
    "llvm.lifetime.end.p0";

static void free_block(void *data)
{
    struct flow_block *block = data;
    g_ptr_array_unref(block->instructions);
    g_ptr_array_unref(block->predecessors);
    g_array_unref(block->weights);
    g_clear_pointer(&block->body, g_ptr_array_unref);
    g_free(block);
}

static struct flow_block *successor(const struct flow *flow, const struct flow_block *block,
                                    unsigned index)
{
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block->block);
    return index < LLVMGetNumSuccessors(terminator)
               ? flow_find(flow, LLVMGetSuccessor(terminator, index))
               : NULL;
}

static void add_blocks(struct flow *flow, LLVMValueRef function)
{
    FOR_EACH_BLOCK(source, function) {
        struct flow_block *block = g_new0(struct flow_block, 1);
        *block = (struct flow_block){ .block = source,
                                      .index = (int)flow->blocks->len,
                                      .instructions = g_ptr_array_new(),
                                      .predecessors = g_ptr_array_new(),
                                      .weights = g_array_new(FALSE, TRUE, sizeof(int)) };
        FOR_EACH_INSTRUCTION(instruction, source) {
            g_ptr_array_add(block->instructions, instruction);
            flow->calls |= llvm_is_real_call(instruction);
        }
        g_ptr_array_add(flow->blocks, block);
        g_hash_table_insert(flow->by_block, source, block);
    }
    FOR_EACH(struct flow_block, block, flow->blocks) {
        struct flow_block *next;
        for (unsigned i = 0; (next = successor(flow, block, i)); i++)
            g_ptr_array_add(next->predecessors, block);
    }
}

struct visit {
    unsigned entered, left; /* steps of the search; 0 until then */
    unsigned successors_seen;
    const struct flow_block *collected_for;
};

static bool descends_from(const struct visit *visit, const struct visit *ancestor)
{
    return visit->entered >= ancestor->entered && visit->left <= ancestor->left;
}

static int compare_layout(const void *a, const void *b)
{
    return (*(struct flow_block *const *)a)->index - (*(struct flow_block *const *)b)->index;
}

/* The body is what reaches a jump back to the header, among the header's descendants. */
static void collect_loop(struct flow_block *header, struct visit *visits)
{
    GPtrArray *body = g_ptr_array_new();
    g_ptr_array_add(body, header);
    visits[header->index].collected_for = header;
    bool is_loop = false;
    FOR_EACH(struct flow_block, block, body) {
        FOR_EACH(struct flow_block, before, block->predecessors) {
            struct visit *visit = &visits[before->index];
            if (!descends_from(visit, &visits[header->index]))
                continue;
            is_loop = true;
            before->is_latch |= block == header;
            if (visit->collected_for != header)
                g_ptr_array_add(body, before);
            visit->collected_for = header;
        }
    }
    if (!is_loop) {
        g_ptr_array_unref(body);
        return;
    }
    g_ptr_array_sort(body, compare_layout);
    header->body = body;
    header->outer = header->header;
    FOR_EACH(struct flow_block, block, body)
        block->header = header;
}

/* Depth-first search reaches outer headers first, so inner loops then take their own blocks. */
static void find_loops(struct flow *flow)
{
    g_autofree struct visit *visits = g_new0(struct visit, flow->blocks->len);
    g_autoptr(GPtrArray) stack = g_ptr_array_new(), reached = g_ptr_array_new();
    unsigned step = 0;
    for (struct flow_block *next = flow->blocks->pdata[0];;) {
        if (next && !visits[next->index].entered) {
            visits[next->index].entered = ++step;
            g_ptr_array_add(stack, next);
            g_ptr_array_add(reached, next);
        }
        if (!stack->len)
            break;
        struct flow_block *top = stack->pdata[stack->len - 1];
        next = successor(flow, top, visits[top->index].successors_seen++);
        if (!next) {
            visits[top->index].left = ++step;
            g_ptr_array_set_size(stack, (int)stack->len - 1);
        }
    }
    FOR_EACH(struct flow_block, block, reached)
        collect_loop(block, visits);
}

bool flow_is_shared_access(LLVMValueRef instruction)
{
    if (LLVMIsAAtomicRMWInst(instruction) || LLVMIsAAtomicCmpXchgInst(instruction))
        return true;
    return (LLVMIsALoadInst(instruction) || LLVMIsAStoreInst(instruction)) &&
           (LLVMGetVolatile(instruction) ||
            LLVMGetOrdering(instruction) != LLVMAtomicOrderingNotAtomic);
}

static bool is_idle_assembly(LLVMValueRef call)
{
    LLVMValueRef assembly = LLVMIsAInlineAsm(LLVMGetCalledValue(call));
    size_t length;
    return assembly && g_regex_match_simple("^(|pause|nop|rep;? *nop)\\s*$",
                                            LLVMGetInlineAsmAsmString(assembly, &length), 0, 0);
}

/* An atomic update is watched like a load: if it changes memory, the turn does not repeat. */
static bool only_polls(const struct flow_block *header)
{
    if (header->body->len > MAX_POLLING_BLOCKS || LLVMIsAPHINode(header->instructions->pdata[0]))
        return false;
    bool polls = false;
    FOR_EACH(struct flow_block, block, header->body) {
        FOR_EACH(struct LLVMOpaqueValue, instruction, block->instructions) {
            const char *callee = llvm_callee_name(instruction);
            if (LLVMIsAStoreInst(instruction) || LLVMIsAInvokeInst(instruction) ||
                LLVMIsAVAArgInst(instruction))
                return false;
            if (LLVMIsACallInst(instruction) && !names_include(polling_calls, callee) &&
                !names_include(idle_calls, callee) && !is_idle_assembly(instruction))
                return false;
            polls |= LLVMIsACallInst(instruction) || flow_is_shared_access(instruction);
        }
    }
    return polls;
}

struct flow *flow_new(LLVMValueRef function)
{
    struct flow *flow = g_new0(struct flow, 1);
    flow->blocks = g_ptr_array_new_with_free_func(free_block);
    flow->by_block = g_hash_table_new(NULL, NULL);
    add_blocks(flow, function);
    find_loops(flow);
    FOR_EACH(struct flow_block, block, flow->blocks)
        block->only_polls = block->body && only_polls(block);
    /* The simulator follows one polling loop at a time: the innermost. */
    FOR_EACH(struct flow_block, block, flow->blocks)
        if (block->body && block->outer)
            block->outer->only_polls = false;
    return flow;
}

void flow_free(struct flow *flow)
{
    g_ptr_array_unref(flow->blocks);
    g_hash_table_unref(flow->by_block);
    g_free(flow);
}

bool flow_loop_holds(const struct flow_block *header, const struct flow_block *block)
{
    const struct flow_block *around = block->header;
    while (around && around != header)
        around = around->outer;
    return around == header;
}

bool flow_is_polling(const struct flow_block *block)
{
    return block->header && block->header->only_polls;
}
