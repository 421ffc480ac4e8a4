#include "compiler/instrument/spe_layout.h"

#include <llvm-c/Comdat.h>

#include "compiler/ir/arena.h"
#include "runtime/sim/abi.h"

enum {
    QUADWORD_BYTES = 16,       /* the SPU's compiler aligns every variable to this */
    LINKAGE_BYTES = 32,        /* the back chain and the return address */
    STARTUP_BYTES = 1024,      /* of code that every program has */
    MAX_IMAGE_BYTES = 1 << 20, /* more fits no local store, so its contents do not matter */
};

static uint64_t round_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) / alignment * alignment;
}

static void make_internal(LLVMValueRef global)
{
    if (LLVMIsDeclaration(global) || LLVMGetLinkage(global) == LLVMPrivateLinkage)
        return;
    LLVMSetComdat(global, NULL);
    LLVMSetVisibility(global, LLVMDefaultVisibility);
    LLVMSetLinkage(global, LLVMInternalLinkage);
}

void spe_layout_end_main(LLVMModuleRef module)
{
    LLVMValueRef entry = LLVMGetNamedFunction(module, SPE_MAIN);
    if (!entry)
        return;
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    FOR_EACH_BLOCK(block, entry) {
        LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
        if (!LLVMIsAReturnInst(last) || !LLVMGetNumOperands(last))
            continue;
        /* clang returns nothing defined, or what it finds in a variable that it may not have set.
         */
        LLVMValueRef result = LLVMGetOperand(last, 0), zero = LLVMConstNull(LLVMTypeOf(result));
        if (LLVMIsUndef(result)) {
            LLVMSetOperand(last, 0, zero);
        } else if (LLVMIsALoadInst(result) && LLVMIsAAllocaInst(LLVMGetOperand(result, 0))) {
            LLVMPositionBuilderBefore(builder, LLVMGetNextInstruction(LLVMGetOperand(result, 0)));
            LLVMBuildStore(builder, zero, LLVMGetOperand(result, 0));
        }
    }
    LLVMDisposeBuilder(builder);
}

void spe_layout_close_program(LLVMModuleRef module)
{
    llvm_run_passes(module, "elim-avail-extern");
    FOR_EACH_FUNCTION(function, module)
        make_internal(function);
    for (LLVMValueRef global = LLVMGetFirstGlobal(module), next; global; global = next) {
        next = LLVMGetNextGlobal(global);
        if (g_str_has_prefix(llvm_name(global), "llvm."))
            LLVMDeleteGlobal(global);
        else
            make_internal(global);
    }
    LLVMValueRef entry = LLVMGetNamedFunction(module, SPE_MAIN);
    LLVMSetLinkage(entry, LLVMExternalLinkage);
    llvm_run_passes(module, "globaldce");
    make_internal(entry);
}

void spe_layout_spare_unreached(LLVMModuleRef module)
{
    LLVMModuleRef closed = LLVMCloneModule(module);
    spe_layout_close_program(closed);
    FOR_EACH_FUNCTION(function, module) {
        if (LLVMIsDeclaration(function) || LLVMGetLinkage(function) != LLVMExternalLinkage ||
            LLVMGetNamedFunction(closed, llvm_name(function)))
            continue;
        static const char *const contrary[] = { "alwaysinline", "minsize", "optsize" };
        for (size_t i = 0; i < G_N_ELEMENTS(contrary); i++)
            llvm_remove_attribute(function, contrary[i]);
        llvm_add_attribute(function, "noinline");
        llvm_add_attribute(function, "optnone");
    }
    LLVMDisposeModule(closed);
}

static LLVMValueRef add_offset(const struct probes *probes, LLVMValueRef pointer, uint64_t bytes)
{
    return LLVMBuildGEP2(probes->builder, LLVMInt8TypeInContext(probes->context), pointer,
                         VALUES(probes_word(probes, bytes)), "");
}

static LLVMValueRef push_frame(struct probes *probes, LLVMValueRef bytes, uint64_t alignment)
{
    return probes_call(probes, "push_frame",
                       VALUES(bytes, probes_word(probes, -alignment), probes->line));
}

static uint64_t alignment_of(LLVMValueRef variable)
{
    return MAX(LLVMGetAlignment(variable), QUADWORD_BYTES);
}

static uint64_t element_bytes(const struct probes *probes, LLVMValueRef allocation)
{
    return LLVMABISizeOfType(probes->layout, LLVMGetAllocatedType(allocation));
}

static bool is_fixed_allocation(const struct flow_block *block, LLVMValueRef instruction)
{
    return block->index == 0 && LLVMIsAAllocaInst(instruction) &&
           LLVMIsAConstantInt(LLVMGetOperand(instruction, 0));
}

static void replace(LLVMValueRef instruction, LLVMValueRef value)
{
    if (value)
        LLVMReplaceAllUsesWith(instruction, value);
    LLVMInstructionEraseFromParent(instruction);
}

/* Gives each fixed variable its offset; returns their size, and their alignment in `alignment`. */
static uint64_t place_variables(const struct probes *probes, const struct flow_block *entry,
                                GHashTable *offsets, uint64_t *alignment)
{
    uint64_t bytes = 0;
    FOR_EACH(struct LLVMOpaqueValue, instruction, entry->instructions) {
        if (!is_fixed_allocation(entry, instruction))
            continue;
        *alignment = MAX(*alignment, alignment_of(instruction));
        bytes = round_up(bytes, alignment_of(instruction));
        g_hash_table_insert(offsets, instruction, GSIZE_TO_POINTER(bytes));
        bytes += element_bytes(probes, instruction) *
                 LLVMConstIntGetZExtValue(LLVMGetOperand(instruction, 0));
    }
    return bytes;
}

static void move_stack_use(struct probes *probes, LLVMValueRef instruction, LLVMValueRef caller_top)
{
    LLVMBuilderRef builder = probes->builder;
    LLVMValueRef stack = probes_variable(probes, "store_stack");
    const char *callee = llvm_callee_name(instruction);
    LLVMPositionBuilderBefore(builder, instruction);
    if (LLVMIsAAllocaInst(instruction)) {
        LLVMValueRef bytes =
            LLVMBuildMul(builder, probes_to_word(probes, LLVMGetOperand(instruction, 0)),
                         probes_word(probes, element_bytes(probes, instruction)), "");
        LLVMValueRef line = tables_line(probes->tables, instruction);
        probes->line = line ? line : probes->line;
        replace(instruction, push_frame(probes, bytes, alignment_of(instruction)));
    } else if (g_str_has_prefix(callee, "llvm.stacksave")) {
        replace(instruction, LLVMBuildLoad2(builder, LLVMTypeOf(instruction), stack, ""));
    } else if (g_str_has_prefix(callee, "llvm.stackrestore")) {
        LLVMBuildStore(builder, LLVMGetOperand(instruction, 0), stack);
        replace(instruction, NULL);
    } else if (g_str_has_prefix(callee, "llvm.lifetime.")) {
        replace(instruction, NULL);
    } else if (LLVMIsAReturnInst(instruction)) {
        LLVMBuildStore(builder, caller_top, stack);
    } else if (LLVMIsACallInst(instruction)) {
        LLVMSetTailCallKind(instruction, LLVMTailCallKindNone);
    }
}

static bool uses_stack(const struct flow *flow)
{
    FOR_EACH(struct flow_block, block, flow->blocks)
        FOR_EACH(struct LLVMOpaqueValue, instruction, block->instructions)
            if (LLVMIsAAllocaInst(instruction))
                return true;
    return flow->calls;
}

void spe_layout_frame(struct probes *probes, const struct flow *flow)
{
    if (!uses_stack(flow))
        return;
    g_autoptr(GHashTable) offsets = g_hash_table_new(NULL, NULL);
    uint64_t alignment = QUADWORD_BYTES;
    uint64_t bytes =
        LINKAGE_BYTES + place_variables(probes, flow->blocks->pdata[0], offsets, &alignment);
    LLVMPositionBuilderBefore(probes->builder, LLVMGetNextInstruction(probes->cycles_left));
    LLVMValueRef caller_top =
        LLVMBuildLoad2(probes->builder, probes->word, probes_variable(probes, "store_stack"), "");
    LLVMValueRef frame = push_frame(probes, probes_word(probes, MIN(bytes, UINT32_MAX)), alignment);
    FOR_EACH(struct flow_block, block, flow->blocks) {
        FOR_EACH(struct LLVMOpaqueValue, instruction, block->instructions) {
            if (!is_fixed_allocation(block, instruction)) {
                move_stack_use(probes, instruction, caller_top);
                continue;
            }
            LLVMPositionBuilderBefore(probes->builder, instruction);
            size_t offset = GPOINTER_TO_SIZE(g_hash_table_lookup(offsets, instruction));
            replace(instruction, add_offset(probes, frame, offset));
        }
    }
}

/* How often the address of `image` is added into a constant that is not an aggregate. */
static int times_added(LLVMValueRef constant, LLVMValueRef image)
{
    if (!LLVMIsAConstantExpr(constant))
        return constant == image;
    int times = times_added(LLVMGetOperand(constant, 0), image);
    LLVMOpcode opcode = LLVMGetConstOpcode(constant);
    if (opcode == LLVMAdd || opcode == LLVMSub)
        times += (opcode == LLVMAdd ? 1 : -1) * times_added(LLVMGetOperand(constant, 1), image);
    return times;
}

static bool is_aggregate(LLVMValueRef constant)
{
    return LLVMIsAConstantStruct(constant) || LLVMIsAConstantArray(constant) ||
           LLVMIsAConstantVector(constant);
}

static void find_pointers(const struct probes *probes, LLVMValueRef constant, LLVMValueRef image,
                          uint64_t offset, GPtrArray *offsets)
{
    if (!is_aggregate(constant)) {
        if (times_added(constant, image) == 1)
            g_ptr_array_add(offsets, probes_word(probes, offset));
        return;
    }
    LLVMTypeRef type = LLVMTypeOf(constant);
    for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(constant); i++)
        find_pointers(probes, LLVMGetOperand(constant, i), image,
                      offset +
                          (LLVMIsAConstantStruct(constant)
                               ? LLVMOffsetOfElement(probes->layout, type, i)
                               : i * LLVMABISizeOfType(probes->layout, LLVMGetElementType(type))),
                      offsets);
}

static LLVMValueRef rebuild(const struct probes *probes, LLVMValueRef constant,
                            LLVMValueRef *operands, int count)
{
    LLVMBuilderRef builder = probes->builder;
    if (is_aggregate(constant)) {
        LLVMValueRef whole = LLVMGetPoison(LLVMTypeOf(constant));
        for (int i = 0; i < count; i++)
            whole = LLVMIsAConstantVector(constant)
                        ? LLVMBuildInsertElement(builder, whole, operands[i],
                                                 probes_word(probes, i), "")
                        : LLVMBuildInsertValue(builder, whole, operands[i], (unsigned)i, "");
        return whole;
    }
    LLVMOpcode opcode = LLVMGetConstOpcode(constant);
    if (opcode == LLVMGetElementPtr)
        return LLVMBuildGEP2(builder, LLVMGetGEPSourceElementType(constant), operands[0],
                             operands + 1, (unsigned)count - 1, "");
    if (opcode == LLVMExtractElement)
        return LLVMBuildExtractElement(builder, operands[0], operands[1], "");
    return count == 1 ? LLVMBuildCast(builder, opcode, operands[0], LLVMTypeOf(constant), "")
                      : LLVMBuildBinOp(builder, opcode, operands[0], operands[1], "");
}

/* `value`, computed from the context's data where it names the image. `known` starts with that. */
static LLVMValueRef rebase(const struct probes *probes, LLVMValueRef value, GHashTable *known)
{
    LLVMValueRef result = g_hash_table_lookup(known, value);
    if (result || !(LLVMIsAConstantExpr(value) || is_aggregate(value)))
        return result ? result : value;
    int count = LLVMGetNumOperands(value);
    g_autofree LLVMValueRef *operands = g_new(LLVMValueRef, count);
    bool has_changed = false;
    for (int i = 0; i < count; i++) {
        operands[i] = rebase(probes, LLVMGetOperand(value, i), known);
        has_changed |= operands[i] != LLVMGetOperand(value, i);
    }
    result = has_changed ? rebuild(probes, value, operands, count) : value;
    g_hash_table_insert(known, value, result);
    return result;
}

static void rebase_function(const struct probes *probes, LLVMValueRef function, LLVMValueRef image)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    LLVMValueRef clock = LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function));
    LLVMPositionBuilderBefore(probes->builder, LLVMGetNextInstruction(clock));
    g_hash_table_insert(known, image,
                        LLVMBuildLoad2(probes->builder, LLVMTypeOf(image),
                                       probes_variable(probes, "store_data"), ""));
    FOR_EACH_BLOCK(block, function)
        FOR_EACH_INSTRUCTION(instruction, block)
            for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
                LLVMSetOperand(instruction, i,
                               rebase(probes, LLVMGetOperand(instruction, i), known));
}

static uint64_t size_of(const struct probes *probes, LLVMValueRef variable)
{
    return LLVMABISizeOfType(probes->layout, LLVMGlobalGetValueType(variable));
}

/* Replaces the variables by parts of one, and returns that; `bytes` gets its size. */
static LLVMValueRef merge_variables(struct probes *probes, GPtrArray *variables, uint64_t *bytes)
{
    LLVMTypeRef byte = LLVMInt8TypeInContext(probes->context);
    g_autoptr(GPtrArray) fields = g_ptr_array_new();
    g_autofree uint64_t *offsets = g_new(uint64_t, variables->len);
    *bytes = 0;
    FOR_EACH(struct LLVMOpaqueValue, variable, variables) {
        uint64_t offset = offsets[variable_at] = round_up(*bytes, alignment_of(variable));
        g_ptr_array_add(fields, LLVMConstNull(LLVMArrayType2(byte, offset - *bytes)));
        g_ptr_array_add(fields, LLVMGetInitializer(variable));
        *bytes = offset + size_of(probes, variable);
    }
    LLVMValueRef image = tables_constant(
        probes->tables, LLVMConstStructInContext(probes->context, (LLVMValueRef *)fields->pdata,
                                                 *bytes > MAX_IMAGE_BYTES ? 0 : fields->len, true));
    FOR_EACH(struct LLVMOpaqueValue, variable, variables) {
        LLVMReplaceAllUsesWith(
            variable,
            LLVMConstGEP2(byte, image, VALUES(probes_word(probes, offsets[variable_at]))));
        LLVMDeleteGlobal(variable);
    }
    return image;
}

static void define_handle(struct probes *probes, const char *symbol, LLVMValueRef description)
{
    unsigned pointer_bytes = LLVMPointerSize(probes->layout);
    LLVMValueRef fields = LLVMConstStructInContext(
        probes->context,
        VALUES(probes_word(probes, 3 * pointer_bytes), description, probes_word(probes, 0)), false);
    LLVMValueRef namesake = LLVMGetNamedFunction(probes->module, symbol);
    if (namesake)
        LLVMSetValueName2(namesake, "", 0);
    LLVMValueRef handle = LLVMAddGlobal(probes->module, LLVMTypeOf(fields), symbol);
    LLVMSetInitializer(handle, fields);
    LLVMSetSection(handle, "weftsim_programs");
    LLVMSetAlignment(handle, pointer_bytes);
}

void spe_layout_image(struct probes *probes, GPtrArray *functions, GPtrArray *variables,
                      uint64_t code_bytes, const char *symbol, const char *name)
{
    struct tables *tables = probes->tables;
    LLVMValueRef largest = NULL;
    FOR_EACH(struct LLVMOpaqueValue, variable, variables)
        if (!largest || size_of(probes, variable) > size_of(probes, largest))
            largest = variable;
    largest = tables_describe_global(tables, largest);

    uint64_t data_bytes;
    LLVMValueRef image = merge_variables(probes, variables, &data_bytes);
    FOR_EACH(struct LLVMOpaqueValue, function, functions)
        rebase_function(probes, function, image);
    g_autoptr(GPtrArray) pointers = g_ptr_array_new();
    find_pointers(probes, LLVMGetInitializer(image), image, 0, pointers);

    LLVMValueRef offsets =
        LLVMConstArray2(probes->word, (LLVMValueRef *)pointers->pdata, pointers->len);
    LLVMValueRef description = LLVMConstStructInContext(
        probes->context,
        VALUES(LLVMGetNamedFunction(probes->module, SPE_MAIN), tables_string(tables, name), image,
               probes_word(probes, MIN(data_bytes, INT32_MAX)),
               probes_word(probes, STARTUP_BYTES + code_bytes), tables_constant(tables, offsets),
               probes_word(probes, pointers->len), largest),
        false);
    define_handle(probes, symbol, tables_constant(tables, description));
}
