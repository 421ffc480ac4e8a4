#include "compiler/instrument/instrument.h"

#include "compiler/instrument/accesses.h"
#include "compiler/instrument/schedule.h"
#include "compiler/instrument/spe_float.h"
#include "compiler/instrument/spe_layout.h"
#include "compiler/ir/arena.h"
#include "compiler/ir/names.h"
#include "runtime/sim/abi.h"

#include <string.h>

enum {
    INSTRUCTION_BYTES = 4,
    /* In one function. Each adds blocks, and LLVM's time grows with their square. */
    MAX_INLINE_CHECKS = 500,
};

/* The part of a block that comes from one source line. */
struct share {
    LLVMValueRef line;
    int weight;
    struct access_counts counts;
};

static void place_before(struct probes *probes, LLVMValueRef instruction)
{
    LLVMPositionBuilderBefore(probes->builder, instruction);
}

static void place_after(struct probes *probes, LLVMValueRef instruction)
{
    place_before(probes, LLVMGetNextInstruction(instruction));
}

static void publish_clock(struct probes *probes)
{
    probes_call(probes, "save", VALUES(probes->cycles_left));
}

static void reload_clock(struct probes *probes)
{
    probes_call(probes, "restore", VALUES(probes->cycles_left));
}

static void publish_line(struct probes *probes)
{
    LLVMBuildStore(probes->builder, probes->line, probes_variable(probes, "line"));
}

static void call_engine(struct probes *probes, const char *name)
{
    publish_clock(probes);
    probes_call(probes, name, NULL, 0);
    reload_clock(probes);
}

/* Nothing is put after such a call, so that it stays a jump and recursion through it stays flat. */
static bool is_tail_call(const struct probes *probes, LLVMValueRef instruction)
{
    if (!LLVMIsACallInst(instruction) || !llvm_is_real_call(instruction))
        return false;
    return LLVMGetTailCallKind(instruction) == LLVMTailCallKindMustTail ||
           (probes->l1.sets && LLVMIsAReturnInst(LLVMGetNextInstruction(instruction)));
}

static bool is_simulator_function(const char *name)
{
    return names_include(SIM_REPLACED_FUNCTIONS, name) || g_str_has_prefix(name, "spe_") ||
           g_str_has_prefix(name, "tmc_") || g_str_has_prefix(name, "scima_") ||
           strcmp(name, "get_cycle_count") == 0 || g_str_has_prefix(name, "sim_spu_") ||
           g_str_has_prefix(name, "sim_ppu_");
}

static void instrument_call(struct probes *probes, LLVMValueRef call, LLVMValueRef counter)
{
    LLVMValueRef callee = llvm_callee(call);
    const char *name = llvm_callee_name(call);
    if (g_str_has_prefix(name, "sim_label_") ||
        names_include("sim_spu_shuffle sim_spu_sum_bytes", name))
        return;
    if (callee)
        tables_add_call(probes->tables, counter, probes->line, name,
                        is_simulator_function(name) || accesses_know_function(name) ||
                            pipes_library_cycles(probes->pipes, name));
    place_before(probes, call);
    publish_clock(probes);
    if (!callee || LLVMIsDeclaration(callee))
        publish_line(probes);
    if (LLVMIsACallInst(call) && !is_tail_call(probes, call)) {
        place_after(probes, call);
        reload_clock(probes);
    }
}

/* Volatile and atomic accesses happen in time order, and wake the threads that poll them. */
static void order_access(struct probes *probes, LLVMValueRef instruction, bool is_polling)
{
    uint64_t size_bytes;
    LLVMValueRef pointer = accesses_pointer(probes, instruction, &size_bytes);
    /* SPE programs declare whole buffers volatile, and no other core stores to them. */
    bool is_shared = pointer && probes->l1.sets && flow_is_shared_access(instruction) &&
                     !LLVMIsAAllocaInst(llvm_base_pointer(pointer));
    place_before(probes, instruction);
    if (is_shared)
        call_engine(probes, "sync");
    if (pointer && is_polling)
        probes_call(probes, "watch", VALUES(pointer, probes_word(probes, size_bytes)));
    if (is_shared && !LLVMIsALoadInst(instruction)) {
        place_after(probes, instruction);
        call_engine(probes, "written");
    }
}

/* Threads are coroutines of one process thread, so each has its own block of thread-locals. */
static void relocate_thread_local(struct probes *probes, LLVMValueRef address)
{
    LLVMBuilderRef builder = probes->builder;
    place_after(probes, address);
    LLVMValueRef own = LLVMBuildPtrToInt(builder, address, probes->word, "");
    LLVMValueRef offset =
        LLVMBuildLoad2(builder, probes->word, probes_variable(probes, "tls_offset"), "");
    LLVMValueRef moved =
        LLVMBuildIntToPtr(builder, LLVMBuildAdd(builder, own, offset, ""), LLVMTypeOf(address), "");
    LLVMReplaceAllUsesWith(address, moved);
    LLVMSetOperand(own, 0, address);
}

static struct access_counts instrument_instruction(struct probes *probes, LLVMValueRef instruction,
                                                   const struct flow_block *block,
                                                   LLVMValueRef counter)
{
    order_access(probes, instruction, flow_is_polling(block));
    struct access_counts counts = accesses_check(probes, instruction);
    if (llvm_is_real_call(instruction)) {
        instrument_call(probes, instruction, counter);
    } else if (g_str_has_prefix(llvm_callee_name(instruction), "llvm.threadlocal.address")) {
        relocate_thread_local(probes, instruction);
    }
    return counts;
}

static void add_to_shares(GArray *shares, LLVMValueRef line, int weight,
                          struct access_counts counts)
{
    if (!weight && !counts.reads && !counts.writes)
        return;
    guint index = shares->len;
    while (index > 0 && g_array_index(shares, struct share, index - 1).line != line)
        index--;
    if (index == 0)
        index = g_array_append_val(shares, ((struct share){ .line = line }))->len;
    struct share *share = &g_array_index(shares, struct share, index - 1);
    share->weight += weight;
    share->counts.reads += counts.reads;
    share->counts.writes += counts.writes;
}

static void record_shares(struct probes *probes, GArray *shares, int cycles, LLVMValueRef counter)
{
    int64_t weight_left = 0, units_left = (int64_t)cycles * SIM_SHARE_UNIT;
    for (guint i = 0; i < shares->len; i++)
        weight_left += g_array_index(shares, struct share, i).weight;
    if (weight_left == 0 && cycles)
        add_to_shares(shares, probes->line, (int)++weight_left, (struct access_counts){ 0 });
    for (guint i = 0; i < shares->len; i++) {
        const struct share *share = &g_array_index(shares, struct share, i);
        int64_t units = share->weight ? units_left * share->weight / weight_left : 0;
        units_left -= units;
        weight_left -= share->weight;
        tables_add_share(probes->tables, counter, share->line, (uint64_t)units, share->counts.reads,
                         share->counts.writes);
    }
}

static void count_mispredictions(struct probes *probes, LLVMValueRef branch)
{
    int penalty = probes->pipes->mispredict_cycles;
    LLVMValueRef counter = tables_new_counter(probes->tables);
    tables_add_share(probes->tables, counter, probes->line, (uint64_t)penalty * SIM_SHARE_UNIT, 0,
                     0);
    place_before(probes, branch);
    probes_call(probes, "predict",
                VALUES(probes->cycles_left, LLVMGetCondition(branch),
                       tables_new_counter(probes->tables), counter, probes_word(probes, penalty)));
}

static LLVMValueRef first_statement(const struct flow_block *block)
{
    FOR_EACH(struct LLVMOpaqueValue, instruction, block->instructions)
        if (!LLVMIsAPHINode(instruction) && !LLVMIsALandingPadInst(instruction))
            return instruction;
    g_assert_not_reached();
}

static void begin_block(struct probes *probes, const struct flow *flow,
                        const struct flow_block *block, LLVMValueRef counter)
{
    place_before(probes, first_statement(block));
    if (counter) {
        probes_call(
            probes, "count",
            VALUES(counter, LLVMConstInt(LLVMInt64TypeInContext(probes->context), 1, false)));
        probes_call(probes, "spend",
                    VALUES(probes->cycles_left, probes_word(probes, block->cycles)));
    }
    if (block->body || (block->index == 0 && flow->calls))
        probes_call(probes, "check_quantum", VALUES(probes->cycles_left));
    if (block->only_polls)
        probes_call(probes, "spin_begin", NULL, 0);
}

static void end_block(struct probes *probes, const struct flow *flow,
                      const struct flow_block *block)
{
    LLVMValueRef last = LLVMGetBasicBlockTerminator(block->block);
    guint count = block->instructions->len;
    if (LLVMIsAReturnInst(last) &&
        !(count > 1 && is_tail_call(probes, block->instructions->pdata[count - 2]))) {
        place_before(probes, last);
        publish_clock(probes);
    }
    if (schedule_needs_history(probes->pipes, flow, block))
        count_mispredictions(probes, last);
    if (block->is_latch && flow_is_polling(block) && LLVMGetNumSuccessors(last) == 1) {
        place_before(probes, last);
        publish_line(probes);
        call_engine(probes, "spin_again");
    }
}

static bool does_anything(const struct flow_block *block)
{
    return block->cycles || block->instructions->len > 1;
}

static void instrument_block(struct probes *probes, const struct flow *flow,
                             const struct flow_block *block)
{
    LLVMValueRef counter = does_anything(block) ? tables_new_counter(probes->tables) : NULL;
    g_autoptr(GArray) shares = g_array_new(FALSE, FALSE, sizeof(struct share));
    /* An instruction with no line of its own takes that of the one before, or of the first. */
    for (guint at = block->instructions->len; at-- > 0;) {
        LLVMValueRef line = tables_line(probes->tables, block->instructions->pdata[at]);
        probes->line = line ? line : probes->line;
    }
    probes->checks_by_call = block->checks_by_call;
    begin_block(probes, flow, block, counter);
    FOR_EACH(struct LLVMOpaqueValue, instruction, block->instructions) {
        LLVMValueRef line = tables_line(probes->tables, instruction);
        probes->line = line ? line : probes->line;
        add_to_shares(shares, probes->line, g_array_index(block->weights, int, instruction_at),
                      instrument_instruction(probes, instruction, block, counter));
    }
    end_block(probes, flow, block);
    record_shares(probes, shares, block->cycles, counter);
}

static int loop_depth(const struct flow_block *block)
{
    int depth = 0;
    for (const struct flow_block *header = block->header; header; header = header->outer)
        depth++;
    return depth;
}

static int deeper_first(const void *a, const void *b)
{
    return loop_depth(*(struct flow_block *const *)b) - loop_depth(*(struct flow_block *const *)a);
}

static void ration_inline_checks(const struct probes *probes, const struct flow *flow)
{
    g_autoptr(GPtrArray) blocks = g_ptr_array_new();
    g_ptr_array_extend(blocks, flow->blocks, NULL, NULL);
    g_ptr_array_sort(blocks, deeper_first);
    int left = MAX_INLINE_CHECKS;
    FOR_EACH(struct flow_block, block, blocks) {
        int checks = 0;
        FOR_EACH(struct LLVMOpaqueValue, instruction, block->instructions)
            checks += accesses_count_checks(probes, instruction);
        block->checks_by_call = checks > left;
        left -= block->checks_by_call ? 0 : checks;
    }
}

/* Probes write memory, and may end a quantum or the run. */
static void forget_effects(LLVMValueRef function)
{
    static const char *const names[] = { "memory", "nosync", "speculatable", "willreturn" };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        llvm_remove_attribute(function, names[i]);
}

/* Returns the function's size on the board, in instructions. */
static int instrument_function(struct probes *probes, LLVMValueRef function)
{
    struct flow *flow = flow_new(function);
    int size = schedule_function(probes->pipes, flow);
    ration_inline_checks(probes, flow);
    forget_effects(function);
    tables_add_function(probes->tables, llvm_name(function));
    LLVMValueRef first_line = probes->line = tables_function_line(probes->tables, function);
    place_before(probes, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
    probes->cycles_left = LLVMBuildAlloca(probes->builder, probes->word, "");
    reload_clock(probes);
    FOR_EACH(struct flow_block, block, flow->blocks)
        instrument_block(probes, flow, block);
    if (!probes->l1.sets) {
        probes->line = first_line;
        spe_layout_frame(probes, flow);
    }
    flow_free(flow);
    return size;
}

static GPtrArray *prepare_functions(LLVMModuleRef module)
{
    llvm_run_passes(module, "elim-avail-extern,function(break-crit-edges)");
    GPtrArray *functions = g_ptr_array_new();
    FOR_EACH_FUNCTION(function, module)
        if (!LLVMIsDeclaration(function) && !llvm_has_attribute(function, "naked"))
            g_ptr_array_add(functions, function);
    return functions;
}

static GPtrArray *defined_variables(LLVMModuleRef module)
{
    GPtrArray *variables = g_ptr_array_new();
    for (LLVMValueRef global = LLVMGetFirstGlobal(module); global;
         global = LLVMGetNextGlobal(global))
        if (!LLVMIsDeclaration(global) && !g_str_has_prefix(llvm_name(global), "llvm.") &&
            g_strcmp0(LLVMGetSection(global), "sim_labels") != 0)
            g_ptr_array_add(variables, global);
    return variables;
}

static void redirect_library_calls(LLVMModuleRef module)
{
    FOR_EACH_FUNCTION(function, module) {
        if (LLVMGetLinkage(function) != LLVMInternalLinkage &&
            names_include(SIM_REPLACED_FUNCTIONS, llvm_name(function))) {
            g_autofree char *name = g_strconcat("weftsim_", llvm_name(function), NULL);
            LLVMSetValueName2(function, name, strlen(name));
        }
    }
}

/* A board's code is optimized and priced with SSE2 alone. Here it may round and multiply vectors in
 * one instruction, where the 32-bit C library's floor() takes the time of a hundred. */
static void allow_sse4(LLVMValueRef function)
{
    static const char key[] = "target-features";
    LLVMAttributeRef old =
        LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, key, strlen(key));
    unsigned length = 0;
    const char *listed = old ? LLVMGetStringAttributeValue(old, &length) : "";
    g_autofree char *features =
        g_strdup_printf("%.*s%s+sse4.1", (int)length, listed, length ? "," : "");
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                            LLVMCreateStringAttribute(LLVMGetTypeContext(LLVMTypeOf(function)), key,
                                                      strlen(key), features, strlen(features)));
}

void instrument_cached(LLVMModuleRef module, const struct pipes *pipes, struct l1_shape l1)
{
    g_autoptr(GPtrArray) functions = prepare_functions(module);
    g_autoptr(GPtrArray) variables = defined_variables(module);
    struct probes probes;
    probes_begin(&probes, module, pipes, l1);
    FOR_EACH(struct LLVMOpaqueValue, variable, variables)
        if (!LLVMIsThreadLocal(variable) && LLVMGetLinkage(variable) != LLVMPrivateLinkage)
            tables_add_global(probes.tables, variable);
    FOR_EACH(struct LLVMOpaqueValue, function, functions) {
        instrument_function(&probes, function);
        if (LLVMPointerSize(probes.layout) == 4)
            allow_sse4(function);
    }
    probes_finish(&probes);
    redirect_library_calls(module);
}

void instrument_spe_program(LLVMModuleRef module, const struct pipes *pipes, const char *symbol,
                            const char *name)
{
    spe_layout_close_program(module);
    g_autoptr(GPtrArray) functions = prepare_functions(module);
    g_autoptr(GPtrArray) variables = defined_variables(module);
    struct probes probes;
    probes_begin(&probes, module, pipes, (struct l1_shape){ 0 });
    uint64_t code_bytes = 0;
    FOR_EACH(struct LLVMOpaqueValue, function, functions) {
        code_bytes += (uint64_t)instrument_function(&probes, function) * INSTRUCTION_BYTES;
        if (pipes->truncates_float)
            spe_float_imitate(function, probes.builder, probes_variable(&probes, "nan_flag"));
    }
    spe_layout_image(&probes, functions, variables, code_bytes, symbol, name);
    probes_finish(&probes);
    redirect_library_calls(module);
}
