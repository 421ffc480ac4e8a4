#include "compiler/instrument/schedule.h"

#include "compiler/instrument/price.h"
#include "compiler/ir/arena.h"

#include <string.h>

enum {
    STORES_REMEMBERED = 16,
    ROUNDS = 3, /* for what a loop carries to settle */
};

struct node {
    LLVMValueRef instruction;
    const struct flow_block *block;
    struct price price;
    int ready; /* the cycle of its result, counted from its block's start */
};

struct scheduler {
    const struct pipes *pipes;
    struct flow *flow;
    GHashTable *nodes; /* by instruction */
};

/* What is taken in each cycle of one block. */
struct cycle {
    uint8_t issued, units[MAX_PIPES];
};

struct timetable {
    const struct pipes *pipes;
    GArray *cycles;
    int first_free[MAX_PIPES];
};

static struct node *node_of(const struct scheduler *scheduler, LLVMValueRef value)
{
    return g_hash_table_lookup(scheduler->nodes, value);
}

static struct cycle *cycle_at(struct timetable *table, int time)
{
    if ((guint)time >= table->cycles->len)
        g_array_set_size(table->cycles, (guint)time + 1);
    return &g_array_index(table->cycles, struct cycle, time);
}

static bool is_free(const struct timetable *table, int pipe, int time)
{
    if ((guint)time >= table->cycles->len)
        return true;
    const struct cycle *cycle = &g_array_index(table->cycles, struct cycle, time);
    return cycle->issued < table->pipes->issue_width &&
           cycle->units[pipe] < table->pipes->units[pipe];
}

/* Places one operation at or after `time`, and returns when it issues. */
static int place(struct timetable *table, struct operation operation, int time)
{
    if (operation.hold_cycles == 0)
        return time;
    if (operation.pipe == ALL_PIPES) {
        time = MAX(time, (int)table->cycles->len);
        for (int i = 0; i < operation.hold_cycles; i++)
            cycle_at(table, time + i)->issued = (uint8_t)table->pipes->issue_width;
        return time;
    }
    int *first_free = &table->first_free[operation.pipe];
    while (!is_free(table, operation.pipe, *first_free))
        ++*first_free;
    time = MAX(time, *first_free);
    for (int held = 0; held < operation.hold_cycles; held++) {
        if (!is_free(table, operation.pipe, time + held)) {
            time += held + 1;
            held = -1;
        }
    }
    cycle_at(table, time)->issued++;
    for (int i = 0; i < operation.hold_cycles; i++)
        cycle_at(table, time + i)->units[operation.pipe]++;
    return time;
}

static int place_steps(struct timetable *table, const struct price *price, int time)
{
    for (const struct step *step = price->steps; step < price->steps + price->step_count; step++) {
        for (int i = 0; i < step->count; i++)
            time = place(table, step->operation, time);
        time += step->operation.latency_cycles;
    }
    return time;
}

/* Looks through the blocks that only stand for an edge. */
static const struct flow_block *real_block(const struct flow_block *block)
{
    bool is_edge = block->instructions->len == 1 && block->predecessors->len == 1;
    return is_edge ? block->predecessors->pdata[0] : block;
}

/* When, in the block after `before`, a value from `before` is ready. */
static int carried_delay(const struct scheduler *scheduler, LLVMValueRef value,
                         const struct flow_block *before)
{
    const struct node *node = node_of(scheduler, value);
    before = real_block(before);
    return node && node->block == before ? MAX(node->ready - before->cycles, 0) : 0;
}

static int operands_ready(const struct scheduler *scheduler, const struct node *node)
{
    LLVMValueRef instruction = node->instruction;
    const GPtrArray *predecessors = node->block->predecessors;
    int ready = 0;
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
        LLVMValueRef operand = LLVMGetOperand(instruction, i);
        const struct node *source = node_of(scheduler, operand);
        if (!source)
            continue;
        if (LLVMIsAPHINode(instruction))
            ready = MAX(ready, carried_delay(scheduler, operand,
                                             flow_find(scheduler->flow,
                                                       LLVMGetIncomingBlock(instruction, i))));
        else if (source->block == node->block)
            ready = MAX(ready, source->ready);
        else if (predecessors->len == 1)
            ready = MAX(ready, carried_delay(scheduler, operand, predecessors->pdata[0]));
    }
    return ready;
}

static bool is_distinct_object(LLVMValueRef base)
{
    if (LLVMIsAArgument(base)) {
        LLVMValueRef function = LLVMGetParamParent(base);
        unsigned index = 0, noalias = llvm_attribute_kind("noalias");
        while (LLVMGetParam(function, index) != base)
            index++;
        return LLVMGetEnumAttributeAtIndex(function, index + 1, noalias);
    }
    return LLVMIsAGlobalVariable(base) || LLVMIsAAllocaInst(base);
}

/* Whether the board's compiler would have to keep the load after the store. */
static bool may_alias(LLVMValueRef load, LLVMValueRef store)
{
    static const char scopes[] = "alias.scope", types[] = "tbaa";
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(load));
    LLVMValueRef from = LLVMGetOperand(load, 0), to = LLVMGetOperand(store, 1);
    LLVMValueRef from_base = llvm_base_pointer(from), to_base = llvm_base_pointer(to);
    if (from_base != to_base && is_distinct_object(from_base) && is_distinct_object(to_base))
        return false;
    if (LLVMGetMetadata(store, LLVMGetMDKindIDInContext(context, scopes, strlen(scopes))))
        return false;
    unsigned tbaa = LLVMGetMDKindIDInContext(context, types, strlen(types));
    LLVMTypeRef stored = LLVMTypeOf(LLVMGetOperand(store, 0)),
                byte = LLVMInt8TypeInContext(context);
    return !LLVMGetMetadata(load, tbaa) ||
           LLVMGetMetadata(load, tbaa) == LLVMGetMetadata(store, tbaa) ||
           llvm_lane_type(stored) == byte || llvm_lane_type(LLVMTypeOf(load)) == byte;
}

static int schedule_in_order(const struct scheduler *scheduler, const struct flow_block *block)
{
    g_autoptr(GArray) cycles = g_array_new(FALSE, TRUE, sizeof(struct cycle));
    struct timetable table = { .pipes = scheduler->pipes, .cycles = cycles };
    const struct node *stores[STORES_REMEMBERED] = { 0 };
    int store_count = 0, floor = 0;
    FOR_EACH(struct LLVMOpaqueValue, instruction, block->instructions) {
        struct node *node = node_of(scheduler, instruction);
        int time = MAX(floor, operands_ready(scheduler, node));
        for (int i = 0; LLVMIsALoadInst(instruction) && i < STORES_REMEMBERED && stores[i]; i++)
            if (stores[i]->ready > time && may_alias(instruction, stores[i]->instruction))
                time = stores[i]->ready;
        if (node->price.is_barrier || LLVMIsATerminatorInst(instruction))
            time = MAX(time, (int)cycles->len - 1);
        node->ready = place_steps(&table, &node->price, time);
        if (node->price.is_barrier)
            floor = node->ready;
        if (LLVMIsAStoreInst(instruction))
            stores[store_count++ % STORES_REMEMBERED] = node;
    }
    return (int)cycles->len;
}

static int busiest_pipe_cycles(const struct scheduler *scheduler, const struct flow_block *block)
{
    const struct pipes *pipes = scheduler->pipes;
    int held[MAX_PIPES + 1] = { 0 }, issued = 0;
    FOR_EACH(struct LLVMOpaqueValue, instruction, block->instructions) {
        const struct price *price = &node_of(scheduler, instruction)->price;
        for (const struct step *step = price->steps; step < price->steps + price->step_count;
             step++) {
            held[step->operation.pipe] += step->count * step->operation.hold_cycles;
            issued += step->operation.hold_cycles ? step->count : 0;
        }
    }
    double cycles = (double)issued / pipes->issue_width;
    for (int pipe = 0; pipe < pipes->pipe_count; pipe++)
        cycles = MAX(cycles, (double)held[pipe] / pipes->units[pipe]);
    return held[ALL_PIPES] + (issued ? MAX((int)(cycles + 0.5), 1) : 0);
}

static int latency_of(const struct price *price)
{
    int cycles = 0;
    for (const struct step *step = price->steps; step < price->steps + price->step_count; step++)
        cycles += step->operation.latency_cycles;
    return cycles;
}

/* Follows the dependences of one turn; returns how much later than before its results came. */
static int follow_turn(const struct scheduler *scheduler, const struct flow_block *header)
{
    int advance = 0;
    FOR_EACH(struct flow_block, block, header->body) {
        FOR_EACH(struct LLVMOpaqueValue, instruction, block->instructions) {
            struct node *node = node_of(scheduler, instruction);
            int ready = 0;
            for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
                const struct node *source = node_of(scheduler, LLVMGetOperand(instruction, i));
                if (source && source->block->header == header)
                    ready = MAX(ready, source->ready);
            }
            ready += latency_of(&node->price);
            if (block == header && LLVMIsAPHINode(instruction))
                advance = MAX(advance, ready - node->ready);
            node->ready = ready;
        }
    }
    return advance;
}

static void bound_by_chain(const struct scheduler *scheduler, struct flow_block *header)
{
    int chain = 0, throughput = 0;
    FOR_EACH(struct flow_block, block, header->body) {
        if (block->header != header)
            return;
        throughput += block->cycles;
    }
    for (int round = 0; round <= ROUNDS; round++)
        chain = follow_turn(scheduler, header);
    header->cycles += MAX(chain - throughput, 0);
}

static bool is_used_elsewhere(LLVMValueRef instruction)
{
    for (LLVMUseRef use = LLVMGetFirstUse(instruction); use; use = LLVMGetNextUse(use))
        if (LLVMIsAPHINode(LLVMGetUser(use)) ||
            LLVMGetInstructionParent(LLVMGetUser(use)) != LLVMGetInstructionParent(instruction))
            return true;
    return false;
}

struct pressure {
    const struct pipes *pipes;
    GHashTable *live;
    int now[2], peak[2]; /* in the general registers and in the others */
};

static void set_live(struct pressure *pressure, LLVMValueRef at, LLVMValueRef value, bool is_live)
{
    if (!(is_live ? g_hash_table_add(pressure->live, value)
                  : g_hash_table_remove(pressure->live, value)))
        return;
    LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(value));
    int file = pressure->pipes->vector_registers && kind != LLVMIntegerTypeKind &&
               kind != LLVMPointerTypeKind;
    int registers = price_registers(pressure->pipes, at, LLVMTypeOf(value));
    pressure->now[file] += is_live ? registers : -registers;
    pressure->peak[file] = MAX(pressure->peak[file], pressure->now[file]);
}

/* Each value beyond the registers, where the block needs most, is stored once and loaded once. */
static int count_spills(const struct pipes *pipes, const struct flow_block *block)
{
    g_autoptr(GHashTable) live = g_hash_table_new(NULL, NULL);
    struct pressure pressure = { .pipes = pipes, .live = live };
    FOR_EACH(struct LLVMOpaqueValue, instruction, block->instructions)
        if (!LLVMIsAAllocaInst(instruction) && is_used_elsewhere(instruction))
            set_live(&pressure, instruction, instruction, true);
    for (guint at = block->instructions->len; at-- > 0;) {
        LLVMValueRef instruction = block->instructions->pdata[at];
        if (LLVMIsAPHINode(instruction))
            break;
        set_live(&pressure, instruction, instruction, false);
        for (int i = 0; i < LLVMGetNumOperands(instruction); i++) {
            LLVMValueRef operand = LLVMGetOperand(instruction, i);
            if (LLVMIsAArgument(operand) ||
                (LLVMIsAInstruction(operand) && !LLVMIsAAllocaInst(operand)))
                set_live(&pressure, instruction, operand, true);
        }
    }
    return MAX(pressure.peak[0] - pipes->registers, 0) +
           MAX(pressure.peak[1] - pipes->vector_registers, 0);
}

/* The successor that __builtin_expect names, or else the one that comes first in the layout. */
static unsigned likely_successor(const struct flow *flow, LLVMValueRef branch)
{
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(branch));
    LLVMValueRef profile = LLVMGetMetadata(branch, LLVMGetMDKindIDInContext(context, "prof", 4));
    unsigned count = profile ? LLVMGetMDNodeNumOperands(profile) : 0;
    LLVMValueRef fields[4];
    if (count == 3 || count == 4) {
        LLVMGetMDNodeOperands(profile, fields);
        return LLVMConstIntGetZExtValue(fields[count - 1]) >
               LLVMConstIntGetZExtValue(fields[count - 2]);
    }
    int places[2];
    for (unsigned i = 0; i < 2; i++) {
        const struct flow_block *target = flow_find(flow, LLVMGetSuccessor(branch, i));
        LLVMValueRef jump = target->instructions->pdata[0];
        if (LLVMIsABranchInst(jump) && !LLVMIsConditional(jump))
            target = flow_find(flow, LLVMGetSuccessor(jump, 0));
        places[i] = target->index;
    }
    return places[1] < places[0];
}

/* Of a two-way branch that may leave its loop, the successor that does; else -1. */
static int loop_exit(const struct flow *flow, const struct flow_block *block, LLVMValueRef branch)
{
    for (unsigned i = 0; block->header && i < 2; i++)
        if (!flow_loop_holds(block->header, flow_find(flow, LLVMGetSuccessor(branch, i))))
            return (int)i;
    return -1;
}

static LLVMValueRef two_way_branch(const struct flow_block *block)
{
    LLVMValueRef last = block->instructions->pdata[block->instructions->len - 1];
    return LLVMIsABranchInst(last) && LLVMIsConditional(last) ? last : NULL;
}

bool schedule_needs_history(const struct pipes *pipes, const struct flow *flow,
                            const struct flow_block *block)
{
    LLVMValueRef branch = two_way_branch(block);
    return pipes->predictor == PREDICTOR_COUNTER && branch && loop_exit(flow, block, branch) < 0;
}

/* A fixed prediction's penalty goes to the block on the other edge. */
static void add_mispredictions(const struct pipes *pipes, const struct flow *flow,
                               struct flow_block *block)
{
    LLVMValueRef branch = two_way_branch(block);
    if (LLVMGetNumSuccessors(LLVMGetBasicBlockTerminator(block->block)) > 2)
        block->cycles += pipes->mispredict_cycles;
    if (!branch || schedule_needs_history(pipes, flow, block))
        return;
    int exit = loop_exit(flow, block, branch);
    unsigned unexpected = exit >= 0 ? (unsigned)exit : !likely_successor(flow, branch);
    flow_find(flow, LLVMGetSuccessor(branch, unexpected))->cycles += pipes->mispredict_cycles;
}

static int add_nodes(struct scheduler *scheduler, struct flow_block *block)
{
    int size = 0;
    FOR_EACH(struct LLVMOpaqueValue, instruction, block->instructions) {
        struct node *node = g_new(struct node, 1);
        *node = (struct node){ instruction, block, price_of(scheduler->pipes, instruction), 0 };
        g_hash_table_insert(scheduler->nodes, instruction, node);
        int weight = 0;
        for (int i = 0; i < node->price.step_count; i++) {
            const struct step *step = &node->price.steps[i];
            int held = step->operation.hold_cycles;
            weight += step->count * held;
            /* What holds a pipe for long is one slow instruction, or a call of a routine. */
            size += step->count * (step->operation.pipe == ALL_PIPES ? 2 : MIN(held, 8));
        }
        g_array_append_val(block->weights, weight);
    }
    return size;
}

int schedule_function(const struct pipes *pipes, struct flow *flow)
{
    g_autoptr(GHashTable) nodes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct scheduler scheduler = { pipes, flow, nodes };
    int size = 0;
    FOR_EACH(struct flow_block, block, flow->blocks)
        size += add_nodes(&scheduler, block);

    for (int round = 0; round < (pipes->in_order ? ROUNDS : 1); round++)
        FOR_EACH(struct flow_block, block, flow->blocks)
            if (round == 0 || block->header)
                block->cycles = pipes->in_order ? schedule_in_order(&scheduler, block)
                                                : busiest_pipe_cycles(&scheduler, block);
    FOR_EACH(struct flow_block, block, flow->blocks)
        if (block->body && !pipes->in_order)
            bound_by_chain(&scheduler, block);

    const struct operation *widest =
        pipes->vector[OPERATION_LOAD].exists ? pipes->vector : pipes->scalar;
    const struct operation *load = &widest[OPERATION_LOAD];
    int spill_cycles = load->hold_cycles + widest[OPERATION_STORE].hold_cycles;
    int memory_units = load->pipe == ALL_PIPES ? 1 : pipes->units[load->pipe];
    FOR_EACH(struct flow_block, block, flow->blocks) {
        int spills = count_spills(pipes, block);
        size += 2 * spills;
        block->cycles += spills * spill_cycles / memory_units;
        add_mispredictions(pipes, flow, block);
        /* Time must pass in every loop, even an empty one. */
        if (block->body)
            block->cycles = MAX(block->cycles, 1);
    }
    return size;
}
