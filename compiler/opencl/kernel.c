#include "compiler/opencl/kernel.h"

#include "compiler/ir/arena.h"

#include <llvm-c/DebugInfo.h>
#include <stdio.h>
#include <string.h>

static LLVMTargetDataRef layout_of(LLVMValueRef value)
{
    if (LLVMIsAInstruction(value))
        value = LLVMGetBasicBlockParent(LLVMGetInstructionParent(value));
    return LLVMGetModuleDataLayout(LLVMGetGlobalParent(value));
}

/* An element of the list that clang attaches to a kernel under `name`; NULL if there is none. */
static LLVMValueRef listed(LLVMValueRef function, const char *name, unsigned index)
{
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
    unsigned kind = LLVMGetMDKindIDInContext(context, name, (unsigned)strlen(name));
    size_t count;
    LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(function, &count);
    LLVMValueRef list = NULL;
    for (unsigned i = 0; i < count; i++)
        if (LLVMValueMetadataEntriesGetKind(entries, i) == kind)
            list = LLVMMetadataAsValue(context, LLVMValueMetadataEntriesGetMetadata(entries, i));
    LLVMDisposeValueMetadataEntries(entries);
    if (!list || index >= LLVMGetMDNodeNumOperands(list))
        return NULL;
    g_autofree LLVMValueRef *elements = g_new(LLVMValueRef, LLVMGetMDNodeNumOperands(list));
    LLVMGetMDNodeOperands(list, elements);
    return elements[index];
}

static const char *listed_text(LLVMValueRef function, const char *name, unsigned index)
{
    LLVMValueRef element = listed(function, name, index);
    unsigned length = 0;
    const char *text = element ? LLVMGetMDString(element, &length) : "";
    return arena_printf("%.*s", (int)length, text);
}

/* The type of a structure that the parameter passes by value, or NULL. */
static LLVMTypeRef copied_type(LLVMValueRef function, unsigned index)
{
    LLVMAttributeRef copy =
        LLVMGetEnumAttributeAtIndex(function, index + 1, llvm_attribute_kind("byval"));
    return copy ? LLVMGetTypeAttributeValue(copy) : NULL;
}

static enum argument_kind kind_of_argument(LLVMValueRef function, unsigned index,
                                           const struct kernel_argument *argument)
{
    LLVMTypeRef type = LLVMTypeOf(LLVMGetParam(function, index));
    if (LLVMGetTypeKind(type) != LLVMPointerTypeKind || copied_type(function, index))
        return ARGUMENT_VALUE;
    if (strstr(argument->qualifiers, "pipe"))
        return strcmp(listed_text(function, "kernel_arg_access_qual", index), "write_only") == 0
                   ? ARGUMENT_WRITE_PIPE
                   : ARGUMENT_READ_PIPE;
    switch (LLVMGetPointerAddressSpace(type)) {
    case SPACE_PRIVATE:
        return ARGUMENT_QUEUE;
    case SPACE_CONSTANT:
        return ARGUMENT_CONSTANT;
    case SPACE_LOCAL:
        return ARGUMENT_LOCAL;
    default:
        return ARGUMENT_GLOBAL;
    }
}

static void describe_arguments(struct device_kernel *kernel, LLVMValueRef function)
{
    for (unsigned i = 0; i < LLVMCountParams(function); i++) {
        struct kernel_argument argument = {
            .name = listed_text(function, "kernel_arg_name", i),
            .type = listed_text(function, "kernel_arg_type", i),
            .qualifiers = listed_text(function, "kernel_arg_type_qual", i),
            .offset = kernel->code.argument_bytes,
            .size_bytes = ARGUMENT_REFERENCE_BYTES,
        };
        argument.kind = kind_of_argument(function, i, &argument);
        LLVMTypeRef type = copied_type(function, i);
        if (argument.kind == ARGUMENT_VALUE)
            argument.size_bytes = (uint32_t)LLVMABISizeOfType(
                layout_of(function), type ? type : LLVMTypeOf(LLVMGetParam(function, i)));
        kernel->code.argument_bytes += (argument.size_bytes + 7) & ~7u;
        g_array_append_val(kernel->arguments, argument);
    }
}

/* Inlining keeps source lines only where the caller has them too. */
static void give_source_place(LLVMValueRef entry, LLVMValueRef function, LLVMBuilderRef builder)
{
    LLVMMetadataRef subprogram = LLVMGetSubprogram(function);
    if (!subprogram)
        return;
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(entry));
    LLVMSetSubprogram(entry, subprogram);
    LLVMSetCurrentDebugLocation2(
        builder, LLVMDIBuilderCreateDebugLocation(context, LLVMDISubprogramGetLine(subprogram), 0,
                                                  subprogram, NULL));
}

/* A block's kernel has no source of its own: it only calls the block's function. */
static LLVMValueRef source_function(LLVMValueRef function)
{
    FOR_EACH_INSTRUCTION(instruction, LLVMGetEntryBasicBlock(function))
        if (!LLVMGetSubprogram(function) && llvm_callee(instruction))
            return llvm_callee(instruction);
    return function;
}

static void build_entry(struct device_kernel *kernel, LLVMValueRef function, const char *symbol)
{
    LLVMModuleRef module = LLVMGetGlobalParent(function);
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMTypeRef pointer = LLVMPointerTypeInContext(context, 0);
    kernel->entry = LLVMAddFunction(module, symbol,
                                    LLVMFunctionType(LLVMVoidTypeInContext(context),
                                                     (LLVMTypeRef[]){ pointer, pointer }, 2, 0));
    LLVMSetVisibility(kernel->entry, LLVMHiddenVisibility);
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, kernel->entry, ""));
    give_source_place(kernel->entry, source_function(function), builder);
    g_autofree LLVMValueRef *values = g_new(LLVMValueRef, kernel->arguments->len);
    for (unsigned i = 0; i < kernel->arguments->len; i++) {
        const struct kernel_argument *argument =
            &g_array_index(kernel->arguments, struct kernel_argument, i);
        LLVMValueRef offset = LLVMConstInt(LLVMInt32TypeInContext(context), argument->offset, 0);
        LLVMValueRef at = LLVMBuildGEP2(builder, LLVMInt8TypeInContext(context),
                                        LLVMGetParam(kernel->entry, 1), &offset, 1, "");
        LLVMTypeRef copied = copied_type(function, i);
        if (copied) {
            values[i] = LLVMBuildAlloca(builder, copied, "");
            LLVMSetAlignment(values[i], PRINT_SLOT_BYTES);
            LLVMBuildMemCpy(builder, values[i], 1, at, 1,
                            LLVMConstInt(LLVMTypeOf(offset), argument->size_bytes, 0));
        } else {
            values[i] = LLVMBuildLoad2(builder, LLVMTypeOf(LLVMGetParam(function, i)), at, "");
            LLVMSetAlignment(values[i], 1);
        }
    }
    LLVMValueRef call = LLVMBuildCall2(builder, LLVMGlobalGetValueType(function), function, values,
                                       kernel->arguments->len, "");
    LLVMSetInstructionCallConv(call, LLVMSPIRKERNELCallConv);
    LLVMBuildRetVoid(builder);
    LLVMDisposeBuilder(builder);
}

static struct device_kernel *kernel_new(LLVMValueRef function, const char *symbol)
{
    struct device_kernel *kernel = NEW(struct device_kernel);
    kernel->arguments = g_array_new(FALSE, TRUE, sizeof(struct kernel_argument));
    kernel->sites = g_array_new(FALSE, TRUE, sizeof(struct kernel_site));
    kernel->charges = g_hash_table_new(NULL, NULL);
    struct kernel_code *code = &kernel->code;
    code->name = arena_printf("%s", llvm_name(function));
    code->file = kernel_file_of(source_function(function));
    code->line = LLVMGetDebugLocLine(source_function(function));
    code->is_block = g_regex_match_simple("^__.*_block_invoke.*_kernel$", code->name, 0, 0);
    static const char uniform[] = "uniform-work-group-size";
    LLVMAttributeRef is_uniform = LLVMGetStringAttributeAtIndex(
        function, LLVMAttributeFunctionIndex, uniform, sizeof uniform - 1);
    unsigned length;
    code->needs_uniform_groups =
        is_uniform && *LLVMGetStringAttributeValue(is_uniform, &length) == 't';
    for (unsigned i = 0; i < 3; i++) {
        LLVMValueRef size = listed(function, "reqd_work_group_size", i);
        code->required_size[i] = size ? (uint32_t)LLVMConstIntGetZExtValue(size) : 0;
    }
    describe_arguments(kernel, function);
    build_entry(kernel, function, symbol);
    return kernel;
}

/* enqueue_kernel is passed the address of a block's kernel; the library wants its number. */
static void number_block(const struct device_kernel *kernel, LLVMValueRef function, unsigned index)
{
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
    LLVMValueRef number = LLVMConstInt(LLVMInt32TypeInContext(context), index + 1, false);
    LLVMValueRef call = LLVMGetPreviousInstruction(
        LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(kernel->entry)));
    LLVMReplaceAllUsesWith(function, LLVMConstIntToPtr(number, LLVMTypeOf(function)));
    LLVMSetOperand(call, LLVMGetNumArgOperands(call), function);
}

GPtrArray *kernels_prepare(LLVMModuleRef module, const char *unique)
{
    GPtrArray *kernels = g_ptr_array_new();
    g_autoptr(GPtrArray) defined = g_ptr_array_new();
    FOR_EACH_FUNCTION(function, module)
        if (!LLVMIsDeclaration(function))
            g_ptr_array_add(defined, function);
    FOR_EACH(struct LLVMOpaqueValue, function, defined) {
        if (LLVMGetFunctionCallConv(function) == LLVMSPIRKERNELCallConv) {
            struct device_kernel *kernel =
                kernel_new(function, arena_printf("weft_kernel_%s_%u", unique, kernels->len));
            if (kernel->code.is_block)
                number_block(kernel, function, kernels->len);
            g_ptr_array_add(kernels, kernel);
        }
        LLVMSetLinkage(function, LLVMInternalLinkage);
    }
    for (LLVMValueRef each = LLVMGetFirstGlobal(module); each; each = LLVMGetNextGlobal(each))
        if (!LLVMIsDeclaration(each) && !g_str_has_prefix(llvm_name(each), "llvm."))
            LLVMSetLinkage(each, LLVMInternalLinkage);
    return kernels;
}

/* The argument that a load from the argument block reads, or -1. */
static int loaded_argument(const struct device_kernel *kernel, LLVMValueRef load)
{
    LLVMValueRef at = LLVMIsALoadInst(load) ? LLVMGetOperand(load, 0) : NULL;
    int64_t offset = 0;
    if (!at || llvm_base_pointer(at) != LLVMGetParam(kernel->entry, 1) ||
        (LLVMIsAGetElementPtrInst(at) && !llvm_constant_integer(LLVMGetOperand(at, 1), &offset)))
        return -1;
    for (unsigned i = 0; i < kernel->arguments->len; i++) {
        const struct kernel_argument *argument =
            &g_array_index(kernel->arguments, struct kernel_argument, i);
        if (argument->offset == offset && argument->kind != ARGUMENT_VALUE)
            return (int)i;
    }
    return -1;
}

static void collect_bases(LLVMValueRef pointer, GHashTable *seen, GPtrArray *bases)
{
    if (!g_hash_table_add(seen, pointer))
        return;
    LLVMOpcode opcode = LLVMIsAConstantExpr(pointer) ? LLVMGetConstOpcode(pointer)
                                                     : LLVMGetInstructionOpcode(pointer);
    if (opcode == LLVMGetElementPtr || opcode == LLVMAddrSpaceCast)
        collect_bases(LLVMGetOperand(pointer, 0), seen, bases);
    else if (opcode == LLVMPHI || opcode == LLVMSelect)
        for (int i = opcode == LLVMSelect; i < LLVMGetNumOperands(pointer); i++)
            collect_bases(LLVMGetOperand(pointer, (unsigned)i), seen, bases);
    else
        g_ptr_array_add(bases, pointer);
}

struct origin kernel_origin(const struct device_kernel *kernel, LLVMValueRef pointer)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) bases = g_ptr_array_new();
    collect_bases(pointer, seen, bases);
    struct origin origin = { SPACE_GENERIC, NULL, -1 };
    FOR_EACH(struct LLVMOpaqueValue, base, bases) {
        enum address_space space = LLVMGetPointerAddressSpace(LLVMTypeOf(base));
        origin.space = base_at == 0 || space == origin.space ? space : SPACE_GENERIC;
    }
    if (bases->len == 1) {
        origin.base = bases->pdata[0];
        origin.argument = loaded_argument(kernel, origin.base);
    }
    /* A block's first argument is its own copy of the variables that it captured. */
    if (kernel->code.is_block && origin.argument == 0)
        return (struct origin){ SPACE_PRIVATE, LLVMGetParam(kernel->entry, 1), -1 };
    return origin;
}

bool origin_is_off_chip(struct origin origin)
{
    return origin.space != SPACE_PRIVATE && origin.space != SPACE_LOCAL &&
           !(origin.base && LLVMIsAGlobalVariable(origin.base));
}

int kernel_service(LLVMValueRef instruction)
{
    int64_t service;
    bool is_known = strcmp(llvm_callee_name(instruction), SERVICE_FUNCTION) == 0 &&
                    llvm_constant_integer(LLVMGetOperand(instruction, 0), &service);
    return is_known ? (int)service : -1;
}

static struct access access_of(LLVMValueRef instruction, unsigned operand, LLVMValueRef value,
                               bool is_write)
{
    LLVMTypeRef type = LLVMTypeOf(value);
    return (struct access){ LLVMGetOperand(instruction, operand),
                            LLVMConstInt(LLVMInt32TypeInContext(LLVMGetTypeContext(type)),
                                         LLVMStoreSizeOfType(layout_of(instruction), type), false),
                            is_write };
}

int kernel_accesses(LLVMValueRef instruction, struct access accesses[MAX_ACCESSES])
{
    int count = 0;
    if (LLVMIsALoadInst(instruction)) {
        accesses[count++] = access_of(instruction, 0, instruction, false);
    } else if (LLVMIsAStoreInst(instruction)) {
        accesses[count++] = access_of(instruction, 1, LLVMGetOperand(instruction, 0), true);
    } else if (LLVMIsAAtomicRMWInst(instruction) || LLVMIsAAtomicCmpXchgInst(instruction)) {
        accesses[count++] = access_of(instruction, 0, LLVMGetOperand(instruction, 1), false);
        accesses[count++] = access_of(instruction, 0, LLVMGetOperand(instruction, 1), true);
    } else if (LLVMIsAMemIntrinsic(instruction)) {
        LLVMValueRef size_bytes = LLVMGetOperand(instruction, 2);
        if (!LLVMIsAMemSetInst(instruction))
            accesses[count++] =
                (struct access){ LLVMGetOperand(instruction, 1), size_bytes, false };
        accesses[count++] = (struct access){ LLVMGetOperand(instruction, 0), size_bytes, true };
    }
    return count;
}

uint64_t kernel_variable_bytes(LLVMValueRef variable)
{
    if (!LLVMIsAAllocaInst(variable))
        return LLVMABISizeOfType(layout_of(variable), LLVMGlobalGetValueType(variable));
    return LLVMABISizeOfType(layout_of(variable), LLVMGetAllocatedType(variable));
}

const char *kernel_file_of(LLVMValueRef value)
{
    unsigned length = 0;
    const char *name = LLVMGetDebugLocFilename(value, &length);
    return arena_printf("%.*s", (int)length, length ? name : "");
}

void kernel_report(const struct device_kernel *kernel, LLVMValueRef place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    unsigned line = place ? LLVMGetDebugLocLine(place) : 0;
    fprintf(stderr, "%s:%u:%u: error: kernel '%s' %s\n",
            line ? kernel_file_of(place) : kernel->code.file, line ? line : kernel->code.line,
            line ? MAX(LLVMGetDebugLocColumn(place), 1) : 1, kernel->code.name, message);
}
