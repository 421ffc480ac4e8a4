#include "compiler/opencl/lower.h"

#include "compiler/instrument/flow.h"
#include "compiler/opencl/estimate.h"

#include <string.h>

/* The positions of struct work_item's fields. */
enum { ITEM_CLOCKS, ITEM_SERVE, ITEM_ACCESS, ITEM_WORDS };

struct lowering {
    struct device_kernel *kernel;
    const struct fabric_costs *costs;
    LLVMBuilderRef builder;
    LLVMTypeRef byte, int32, int64, word, pointer, item;
    GHashTable *places; /* a constant that involves a local variable -> its instruction */
    GHashTable *tables; /* the program's variables that the kernel uses */
};

static struct lowering lowering_new(LLVMModuleRef module)
{
    LLVMContextRef context = LLVMGetModuleContext(module);
    struct lowering lowering = {
        .builder = LLVMCreateBuilderInContext(context),
        .byte = LLVMInt8TypeInContext(context),
        .int32 = LLVMInt32TypeInContext(context),
        .int64 = LLVMInt64TypeInContext(context),
        .word = LLVMIntPtrTypeInContext(context, LLVMGetModuleDataLayout(module)),
        .pointer = LLVMPointerTypeInContext(context, 0),
    };
    LLVMTypeRef fields[] = { lowering.int64, lowering.pointer, lowering.pointer,
                             LLVMArrayType2(lowering.word, ITEM_FIELDS) };
    lowering.item = LLVMStructTypeInContext(context, fields, G_N_ELEMENTS(fields), false);
    return lowering;
}

static LLVMValueRef call_with(const struct lowering *lowering, LLVMTypeRef result,
                              LLVMValueRef callee, LLVMValueRef *arguments, unsigned count)
{
    g_autofree LLVMTypeRef *types = g_new(LLVMTypeRef, count);
    for (unsigned i = 0; i < count; i++)
        types[i] = LLVMTypeOf(arguments[i]);
    return LLVMBuildCall2(lowering->builder, LLVMFunctionType(result, types, count, false), callee,
                          arguments, count, "");
}

static LLVMValueRef offset_by(const struct lowering *lowering, LLVMValueRef pointer, uint64_t bytes)
{
    return LLVMBuildGEP2(lowering->builder, lowering->byte, pointer,
                         VALUES(LLVMConstInt(lowering->word, bytes, false)), "");
}

static void replace(LLVMValueRef instruction, LLVMValueRef value)
{
    LLVMReplaceAllUsesWith(instruction, value);
    LLVMInstructionEraseFromParent(instruction);
}

static void lower_print(const struct lowering *lowering, LLVMValueRef call, LLVMValueRef service)
{
    LLVMBuilderRef builder = lowering->builder;
    unsigned count = LLVMGetNumArgOperands(call) - 1;
    LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(call));
    LLVMPositionBuilderBefore(builder, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
    LLVMValueRef slots =
        LLVMBuildAlloca(builder, LLVMArrayType2(lowering->byte, count * PRINT_SLOT_BYTES), "");
    LLVMSetAlignment(slots, PRINT_SLOT_BYTES);
    LLVMPositionBuilderBefore(builder, call);
    for (unsigned i = 1; i <= count; i++) {
        LLVMValueRef slot = offset_by(lowering, slots, (i - 1) * PRINT_SLOT_BYTES);
        LLVMValueRef value = LLVMGetOperand(call, i);
        LLVMAttributeRef copy =
            LLVMGetCallSiteEnumAttribute(call, i + 1, llvm_attribute_kind("byval"));
        if (copy)
            value = LLVMBuildLoad2(builder, LLVMGetTypeAttributeValue(copy), value, "");
        LLVMTypeRef type = LLVMTypeOf(value);
        if (LLVMStoreSizeOfType(LLVMGetModuleDataLayout(LLVMGetGlobalParent(function)), type) <=
            PRINT_SLOT_BYTES)
            LLVMBuildStore(builder, value, slot);
    }
    LLVMTypeRef generic = LLVMTypeOf(LLVMGetParam(service, 1));
    LLVMValueRef result = call_with(
        lowering, lowering->word, service,
        VALUES(LLVMConstInt(lowering->int32, SERVICE_PRINT, false),
               LLVMBuildPointerCast(builder, LLVMGetOperand(call, 0), generic, ""),
               LLVMBuildPointerCast(builder, slots, generic, ""),
               LLVMConstInt(lowering->word, count, false), LLVMConstNull(lowering->word)));
    replace(call, LLVMBuildTruncOrBitCast(builder, result, LLVMTypeOf(call), ""));
}

void lower_printf(LLVMModuleRef module)
{
    LLVMValueRef print = LLVMGetNamedFunction(module, "printf");
    if (!print || !LLVMIsDeclaration(print))
        return;
    struct lowering lowering = lowering_new(module);
    LLVMTypeRef generic = LLVMPointerTypeInContext(LLVMGetModuleContext(module), SPACE_GENERIC);
    LLVMTypeRef types[] = { lowering.int32, generic, generic, lowering.word, lowering.word };
    LLVMValueRef service =
        LLVMAddFunction(module, SERVICE_FUNCTION,
                        LLVMFunctionType(lowering.word, types, G_N_ELEMENTS(types), false));
    for (LLVMUseRef use; (use = LLVMGetFirstUse(print));)
        lower_print(&lowering, LLVMGetUser(use), service);
    LLVMDeleteFunction(print);
    LLVMDisposeBuilder(lowering.builder);
}

static LLVMValueRef item_field(const struct lowering *lowering, unsigned position)
{
    return LLVMBuildStructGEP2(lowering->builder, lowering->item,
                               LLVMGetParam(lowering->kernel->entry, 0), position, "");
}

static LLVMValueRef load_word(const struct lowering *lowering, LLVMValueRef index)
{
    LLVMValueRef at = LLVMBuildGEP2(lowering->builder, lowering->word,
                                    item_field(lowering, ITEM_WORDS), &index, 1, "");
    return LLVMBuildLoad2(lowering->builder, lowering->word, at, "");
}

static LLVMValueRef load_callback(const struct lowering *lowering, unsigned position)
{
    return LLVMBuildLoad2(lowering->builder, lowering->pointer, item_field(lowering, position), "");
}

static void add_clocks(const struct lowering *lowering, LLVMValueRef clocks)
{
    LLVMValueRef counter = item_field(lowering, ITEM_CLOCKS);
    LLVMValueRef before = LLVMBuildLoad2(lowering->builder, lowering->int64, counter, "");
    LLVMBuildStore(lowering->builder, LLVMBuildAdd(lowering->builder, before, clocks, ""), counter);
}

static LLVMValueRef place_local(struct lowering *lowering, LLVMValueRef variable)
{
    struct kernel_code *code = &lowering->kernel->code;
    uint64_t alignment = MAX(LLVMGetAlignment(variable), 1);
    uint64_t offset = (code->local_bytes + alignment - 1) / alignment * alignment;
    code->local_bytes = (uint32_t)MIN(offset + kernel_variable_bytes(variable), INT32_MAX);
    LLVMValueRef memory = load_word(lowering, LLVMConstInt(lowering->int32, FIELD_LOCAL_MEMORY, 0));
    return offset_by(
        lowering, LLVMBuildIntToPtr(lowering->builder, memory, LLVMTypeOf(variable), ""), offset);
}

/* Each work-group has local variables of its own, so their addresses stop being constants. */
static LLVMValueRef relocate(struct lowering *lowering, LLVMValueRef value)
{
    LLVMValueRef placed = g_hash_table_lookup(lowering->places, value);
    if (placed)
        return placed;
    if (LLVMIsAGlobalVariable(value)) {
        if (LLVMGetPointerAddressSpace(LLVMTypeOf(value)) != SPACE_LOCAL) {
            g_hash_table_add(lowering->tables, value);
            return value;
        }
        placed = place_local(lowering, value);
    } else if (LLVMIsAConstantExpr(value)) {
        unsigned count = (unsigned)LLVMGetNumOperands(value);
        g_autofree LLVMValueRef *operands = g_new0(LLVMValueRef, count + 1);
        bool changes = false;
        for (unsigned i = 0; i < count; i++) {
            operands[i] = relocate(lowering, LLVMGetOperand(value, i));
            changes |= operands[i] != LLVMGetOperand(value, i);
        }
        LLVMOpcode opcode = LLVMGetConstOpcode(value);
        if (!changes)
            placed = value;
        else if (opcode == LLVMGetElementPtr)
            placed = LLVMBuildGEP2(lowering->builder, LLVMGetGEPSourceElementType(value),
                                   operands[0], operands + 1, count - 1, "");
        else if (count == 1)
            placed = LLVMBuildCast(lowering->builder, opcode, operands[0], LLVMTypeOf(value), "");
        else
            placed = LLVMBuildBinOp(lowering->builder, opcode, operands[0], operands[1], "");
    } else {
        return value;
    }
    g_hash_table_insert(lowering->places, value, placed);
    return placed;
}

static LLVMValueRef new_site(struct lowering *lowering, LLVMValueRef instruction,
                             struct kernel_site site)
{
    struct device_kernel *kernel = lowering->kernel;
    site.line = LLVMGetDebugLocLine(instruction);
    site.file = site.line ? kernel_file_of(instruction) : kernel->code.file;
    site.line = site.line ? site.line : kernel->code.line;
    g_array_append_val(kernel->sites, site);
    return LLVMConstInt(lowering->int32, kernel->sites->len - 1, false);
}

static void probe_accesses(struct lowering *lowering, LLVMValueRef instruction)
{
    LLVMBuilderRef builder = lowering->builder;
    struct access accesses[MAX_ACCESSES];
    int count = kernel_accesses(instruction, accesses);
    for (int i = 0; i < count; i++) {
        struct origin origin = kernel_origin(lowering->kernel, accesses[i].pointer);
        /* The module must get its turn to stop if it polls one of the program's variables. */
        bool is_polled = origin.space == SPACE_GLOBAL && flow_is_shared_access(instruction);
        if (!origin_is_off_chip(origin) && !is_polled)
            continue;
        struct kernel_site site = { .argument = origin.argument, .is_write = accesses[i].is_write };
        call_with(
            lowering, LLVMVoidTypeInContext(LLVMGetTypeContext(lowering->byte)),
            load_callback(lowering, ITEM_ACCESS),
            VALUES(LLVMGetParam(lowering->kernel->entry, 0), new_site(lowering, instruction, site),
                   accesses[i].pointer,
                   LLVMBuildIntCast2(builder, accesses[i].size_bytes, lowering->word, false, "")));
    }
    if (LLVMIsAMemIntrinsic(instruction)) {
        LLVMValueRef bytes =
            LLVMBuildIntCast2(builder, accesses[0].size_bytes, lowering->int64, 0, "");
        LLVMValueRef width =
            LLVMConstInt(lowering->int64, (uint64_t)lowering->costs->copy_bytes_per_clock, 0);
        add_clocks(lowering, LLVMBuildUDiv(builder, bytes, width, ""));
    }
}

static LLVMValueRef lower_service(struct lowering *lowering, LLVMValueRef call, bool is_retried)
{
    struct kernel_code *code = &lowering->kernel->code;
    int service = kernel_service(call);
    code->has_barrier |= service == SERVICE_BARRIER;
    code->enqueues |= service == SERVICE_ENQUEUE;
    struct kernel_site site = {
        .argument = kernel_origin(lowering->kernel, LLVMGetOperand(call, 2)).argument,
        .is_write = service == SERVICE_COPY_OUT || service == SERVICE_READ_PIPE ||
                    service == SERVICE_READ_RESERVED || service == SERVICE_PROFILE_EVENT,
        .is_retried = is_retried,
        .is_checked = LLVMGetFirstUse(call) != NULL,
    };
    return call_with(lowering, lowering->word, load_callback(lowering, ITEM_SERVE),
                     VALUES(LLVMGetParam(lowering->kernel->entry, 0),
                            new_site(lowering, call, site), LLVMGetOperand(call, 0),
                            LLVMGetOperand(call, 1), LLVMGetOperand(call, 2),
                            LLVMGetOperand(call, 3), LLVMGetOperand(call, 4)));
}

/* In OpenCL a division by zero, or one that overflows, gives some value and no exception. */
static void disarm_division(const struct lowering *lowering, LLVMValueRef division, bool is_signed)
{
    LLVMBuilderRef builder = lowering->builder;
    LLVMValueRef divisor = LLVMGetOperand(division, 1);
    LLVMValueRef ones = LLVMConstAllOnes(LLVMTypeOf(divisor)), one = LLVMConstNeg(ones);
    LLVMValueRef traps = LLVMBuildIsNull(builder, divisor, "");
    if (is_signed) {
        LLVMValueRef lowest = LLVMBuildNot(builder, LLVMBuildLShr(builder, ones, one, ""), "");
        LLVMValueRef overflows = LLVMBuildAnd(
            builder, LLVMBuildICmp(builder, LLVMIntEQ, divisor, ones, ""),
            LLVMBuildICmp(builder, LLVMIntEQ, LLVMGetOperand(division, 0), lowest, ""), "");
        traps = LLVMBuildOr(builder, traps, overflows, "");
    }
    LLVMSetOperand(division, 1, LLVMBuildSelect(builder, traps, one, divisor, ""));
}

static void lower_instruction(struct lowering *lowering, LLVMValueRef instruction,
                              GHashTable *retried)
{
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    const char *callee = llvm_callee_name(instruction);
    struct kernel_code *code = &lowering->kernel->code;
    LLVMPositionBuilderBefore(lowering->builder, instruction);
    if (strcmp(callee, FIELD_FUNCTION) == 0)
        replace(instruction, load_word(lowering, LLVMGetOperand(instruction, 0)));
    else if (strcmp(callee, SERVICE_FUNCTION) == 0)
        replace(instruction,
                lower_service(lowering, instruction, g_hash_table_contains(retried, instruction)));
    else if (opcode == LLVMSDiv || opcode == LLVMSRem || opcode == LLVMUDiv || opcode == LLVMURem)
        disarm_division(lowering, instruction, opcode == LLVMSDiv || opcode == LLVMSRem);
    else if (opcode == LLVMAlloca)
        code->private_bytes =
            (uint32_t)MIN(code->private_bytes + kernel_variable_bytes(instruction), INT32_MAX);
    else
        probe_accesses(lowering, instruction);
}

static void charge_block(const struct lowering *lowering, LLVMBasicBlockRef block)
{
    int clocks = GPOINTER_TO_INT(g_hash_table_lookup(lowering->kernel->charges, block));
    LLVMValueRef first = LLVMGetFirstInstruction(block);
    while (LLVMIsAPHINode(first))
        first = LLVMGetNextInstruction(first);
    LLVMPositionBuilderBefore(lowering->builder, first);
    if (clocks)
        add_clocks(lowering, LLVMConstInt(lowering->int64, (uint64_t)clocks, false));
}

static void place_variables(struct lowering *lowering)
{
    LLVMValueRef entry = lowering->kernel->entry;
    LLVMPositionBuilderBefore(lowering->builder,
                              LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(entry)));
    FOR_EACH_BLOCK(block, entry)
        FOR_EACH_INSTRUCTION(instruction, block)
            for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(instruction); i++)
                LLVMSetOperand(instruction, i, relocate(lowering, LLVMGetOperand(instruction, i)));
    uint64_t table_bytes = 0;
    g_autoptr(GList) tables = g_hash_table_get_keys(lowering->tables);
    for (GList *table = tables; table; table = table->next) {
        table_bytes += kernel_variable_bytes(table->data);
        if (LLVMIsDeclaration(table->data))
            lowering->kernel->undefined = llvm_name(table->data);
    }
    lowering->kernel->code.table_bytes = (uint32_t)MIN(table_bytes, INT32_MAX);
}

void lower_kernel(struct device_kernel *kernel, const struct fabric_costs *costs)
{
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL),
                          tables = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) retried = g_hash_table_new(NULL, NULL);
    struct lowering lowering = lowering_new(LLVMGetGlobalParent(kernel->entry));
    lowering.kernel = kernel;
    lowering.costs = costs;
    lowering.places = places;
    lowering.tables = tables;
    FOR_EACH_BLOCK(block, kernel->entry) {
        FOR_EACH_INSTRUCTION(instruction, block) {
            kernel->code.operation_count++;
            if (estimate_is_retried(instruction))
                g_hash_table_add(retried, instruction);
        }
    }
    FOR_EACH_BLOCK(block, kernel->entry) {
        FOR_EACH_INSTRUCTION(instruction, block)
            lower_instruction(&lowering, instruction, retried);
        charge_block(&lowering, block);
    }
    place_variables(&lowering);
    LLVMDisposeBuilder(lowering.builder);
}
