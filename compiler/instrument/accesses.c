#include "compiler/instrument/accesses.h"

#include "compiler/instrument/rights.h"
#include "compiler/ir/names.h"

#include <string.h>

/* How long a buffer is: an argument's index, or one of these. */
enum { BY_RESULT = -1, BY_STRING = -2, BY_ITEMS = -3, BY_RESULT_ITEMS = -4, ONE_BYTE = -5 };

static const struct buffer_use {
    const char *functions;
    int pointer, length;
    bool is_write;
} buffer_uses[] = {
    { "memcpy memmove mempcpy memcmp bcmp", 1, 2, false },
    { "memcmp bcmp", 0, 2, false },
    { "memcpy memmove mempcpy memset strncpy", 0, 2, true },
    { "strlen strnlen", 0, BY_RESULT, false },
    { "strcpy stpcpy strcat", 1, BY_STRING, false },
    { "strcpy stpcpy strcat", 0, BY_STRING, true },
    { "strcmp strncmp", 0, ONE_BYTE, false },
    { "strcmp strncmp", 1, ONE_BYTE, false },
    { "puts fputs", 0, BY_STRING, false },
    { "qsort", 0, BY_ITEMS, true },
    { "fread", 0, BY_RESULT_ITEMS, true },
    { "fwrite", 0, BY_RESULT_ITEMS, false },
    { "read pread pread64", 1, BY_RESULT, true },
    { "write pwrite pwrite64", 1, BY_RESULT, false },
};

/* Operand indexes of the intrinsics that access some lanes only; -1 where there is none. */
static const struct masked_use {
    const char *prefix;
    int pointer, mask, value; /* no value: it reads */
    int indexes, scale;       /* of x86's gathers, whose lanes are offsets from the pointer */
    bool is_packed;
} masked_uses[] = {
    { "llvm.masked.load.", 0, 2, -1, -1, -1, false },
    { "llvm.masked.store.", 1, 3, 0, -1, -1, false },
    { "llvm.masked.gather.", 0, 2, -1, -1, -1, false },
    { "llvm.masked.scatter.", 1, 3, 0, -1, -1, false },
    { "llvm.masked.expandload.", 0, 1, -1, -1, -1, true },
    { "llvm.masked.compressstore.", 1, 2, 0, -1, -1, true },
    { "llvm.x86.avx.maskload.", 0, 1, -1, -1, -1, false },
    { "llvm.x86.avx2.maskload.", 0, 1, -1, -1, -1, false },
    { "llvm.x86.avx.maskstore.", 0, 1, 2, -1, -1, false },
    { "llvm.x86.avx2.maskstore.", 0, 1, 2, -1, -1, false },
    { "llvm.x86.avx2.gather.", 1, 3, -1, 2, 4, false },
    { "llvm.x86.avx512.mask.gather", 1, 3, -1, 2, 4, false },
    { "llvm.x86.avx512.mask.scatter", 0, 1, 3, 2, 4, false },
};

static void check_range(struct probes *probes, LLVMValueRef pointer, LLVMValueRef bytes,
                        bool is_write)
{
    probes_call(probes, "save", VALUES(probes->cycles_left));
    probes_call(probes, probes->l1.sets ? "cache_range" : "store_range",
                VALUES(pointer, bytes, probes_word(probes, is_write), probes->line));
}

static void count(const struct probes *probes, struct access_counts *counts, bool is_write,
                  int accesses)
{
    if (probes->l1.sets)
        *(is_write ? &counts->writes : &counts->reads) += accesses;
}

static void check_cached(struct probes *probes, LLVMValueRef happens, LLVMValueRef pointer,
                         LLVMValueRef last, bool is_write)
{
    static const char *const names[2][2] = { { "read_if", "write_if" },
                                             { "read_by_call", "write_by_call" } };
    probes_call(probes, names[probes->checks_by_call][is_write],
                VALUES(happens, probes->cycles_left, pointer, last, probes->line));
}

static void check_fixed(struct probes *probes, LLVMValueRef pointer, uint64_t bytes,
                        unsigned alignment, bool is_write, struct access_counts *counts)
{
    if (bytes == 0 || LLVMGetPointerAddressSpace(LLVMTypeOf(pointer)) != 0 ||
        (!probes->l1.sets && !rights_are_needed(pointer, is_write)))
        return;
    if (bytes > (uint64_t)(probes->l1.sets ? probes->l1.line_bytes : RIGHTS_MAX_BYTES)) {
        check_range(probes, pointer, probes_word(probes, bytes), is_write);
        return;
    }
    count(probes, counts, is_write, 1);
    if (!probes->l1.sets) {
        rights_check(probes, pointer, bytes, MAX(alignment, 1), is_write);
        return;
    }
    bool stays_in_line = bytes <= alignment;
    check_cached(probes, LLVMConstAllOnes(LLVMInt1TypeInContext(probes->context)), pointer,
                 probes_word(probes, stays_in_line ? 0 : bytes - 1), is_write);
}

static void check_if(struct probes *probes, LLVMValueRef happens, LLVMValueRef pointer,
                     LLVMValueRef bytes, int widest_bytes, bool is_write)
{
    LLVMBuilderRef builder = probes->builder;
    if (probes->l1.line_bytes >= widest_bytes)
        check_cached(probes, happens, pointer,
                     LLVMBuildSub(builder, bytes, probes_word(probes, 1), ""), is_write);
    else
        check_range(probes, pointer,
                    LLVMBuildSelect(builder, happens, bytes, probes_word(probes, 0), ""), is_write);
}

static LLVMValueRef add_bytes(const struct probes *probes, LLVMValueRef pointer, LLVMValueRef bytes)
{
    return LLVMBuildGEP2(probes->builder, LLVMInt8TypeInContext(probes->context), pointer, &bytes,
                         1, "");
}

/* x86's older intrinsics take the sign bits of a whole vector as their mask. */
static LLVMValueRef mask_lanes(const struct probes *probes, LLVMValueRef mask)
{
    LLVMTypeRef type = LLVMTypeOf(mask);
    unsigned bits = (unsigned)LLVMSizeOfTypeInBits(probes->layout, llvm_lane_type(type));
    if (bits == 1)
        return mask;
    type = LLVMVectorType(LLVMIntTypeInContext(probes->context, bits), llvm_lanes(type));
    return LLVMBuildICmp(probes->builder, LLVMIntSLT,
                         LLVMBuildBitCast(probes->builder, mask, type, ""), LLVMConstNull(type),
                         "");
}

static LLVMValueRef count_bits(const struct probes *probes, const char *intrinsic,
                               LLVMValueRef bits)
{
    LLVMTypeRef type = LLVMTypeOf(bits);
    LLVMValueRef function = LLVMGetIntrinsicDeclaration(
        probes->module, LLVMLookupIntrinsicID(intrinsic, strlen(intrinsic)), &type, 1);
    LLVMValueRef arguments[] = { bits, LLVMConstNull(LLVMInt1TypeInContext(probes->context)) };
    return probes_to_word(probes,
                          LLVMBuildCall2(probes->builder, LLVMGlobalGetValueType(function),
                                         function, arguments, LLVMCountParams(function), ""));
}

/* From the first lane that is on to the last. */
static void check_masked_run(struct probes *probes, const struct masked_use *use,
                             LLVMValueRef pointer, LLVMValueRef mask, LLVMValueRef lane_bytes)
{
    LLVMBuilderRef builder = probes->builder;
    unsigned lanes = llvm_lanes(LLVMTypeOf(mask));
    LLVMValueRef bits =
        LLVMBuildBitCast(builder, mask, LLVMIntTypeInContext(probes->context, lanes), "");
    LLVMValueRef length;
    if (use->is_packed) {
        length = count_bits(probes, "llvm.ctpop", bits);
    } else {
        LLVMValueRef before = count_bits(probes, "llvm.cttz", bits);
        LLVMValueRef off = LLVMBuildAdd(builder, before, count_bits(probes, "llvm.ctlz", bits), "");
        length = LLVMBuildSub(builder, probes_word(probes, lanes), off, "");
        pointer = add_bytes(probes, pointer, LLVMBuildMul(builder, before, lane_bytes, ""));
    }
    check_if(probes, LLVMBuildIsNotNull(builder, bits, ""), pointer,
             LLVMBuildMul(builder, length, lane_bytes, ""),
             (int)(lanes * LLVMConstIntGetZExtValue(lane_bytes)), use->value >= 0);
}

static void check_masked(struct probes *probes, LLVMValueRef call, const struct masked_use *use,
                         struct access_counts *counts)
{
    LLVMBuilderRef builder = probes->builder;
    bool is_write = use->value >= 0;
    LLVMTypeRef type = LLVMTypeOf(is_write ? LLVMGetOperand(call, use->value) : call);
    LLVMValueRef lane_bytes =
        probes_word(probes, LLVMStoreSizeOfType(probes->layout, llvm_lane_type(type)));
    LLVMValueRef pointers = LLVMGetOperand(call, use->pointer);
    LLVMValueRef mask = mask_lanes(probes, LLVMGetOperand(call, use->mask));
    if (use->indexes >= 0) {
        LLVMTypeRef step =
            LLVMArrayType2(LLVMInt8TypeInContext(probes->context),
                           LLVMConstIntGetZExtValue(LLVMGetOperand(call, use->scale)));
        pointers =
            LLVMBuildGEP2(builder, step, pointers, VALUES(LLVMGetOperand(call, use->indexes)), "");
    }
    if (LLVMGetTypeKind(LLVMTypeOf(pointers)) != LLVMVectorTypeKind) {
        check_masked_run(probes, use, pointers, mask, lane_bytes);
        count(probes, counts, is_write, 1);
        return;
    }
    unsigned lanes = MIN(llvm_lanes(type), llvm_lanes(LLVMTypeOf(pointers)));
    for (unsigned lane = 0; lane < lanes; lane++) {
        LLVMValueRef index = probes_word(probes, lane);
        check_if(probes, LLVMBuildExtractElement(builder, mask, index, ""),
                 LLVMBuildExtractElement(builder, pointers, index, ""), lane_bytes, 1, is_write);
    }
    count(probes, counts, is_write, (int)lanes);
}

static void charge_bytes(struct probes *probes, LLVMValueRef bytes)
{
    LLVMValueRef cycles = LLVMBuildUDiv(
        probes->builder, bytes, probes_word(probes, probes->pipes->copy_bytes_per_cycle), "");
    probes_call(probes, "spend", VALUES(probes->cycles_left, cycles));
    /* A line's first counter is its cycles. */
    LLVMTypeRef wide = LLVMInt64TypeInContext(probes->context);
    probes_call(probes, "count",
                VALUES(probes->line, LLVMBuildIntCast2(probes->builder, cycles, wide, false, "")));
}

static void check_block_copy(struct probes *probes, LLVMValueRef call, struct access_counts *counts)
{
    LLVMValueRef bytes = probes_to_word(probes, LLVMGetOperand(call, 2));
    for (int operand = LLVMIsAMemSetInst(call) ? 0 : 1; operand >= 0; operand--) {
        LLVMValueRef pointer = LLVMGetOperand(call, operand);
        if (LLVMIsAConstantInt(bytes))
            check_fixed(probes, pointer, LLVMConstIntGetZExtValue(bytes), 1, operand == 0, counts);
        else
            check_range(probes, pointer, bytes, operand == 0);
    }
    charge_bytes(probes, bytes);
}

static bool has_kind(LLVMValueRef call, int argument, LLVMTypeKind kind)
{
    return argument < (int)LLVMGetNumArgOperands(call) &&
           LLVMGetTypeKind(LLVMTypeOf(argument < 0 ? call : LLVMGetOperand(call, argument))) ==
               kind;
}

/* NULL if the call does not have the library function's signature. */
static LLVMValueRef buffer_bytes(struct probes *probes, LLVMValueRef call,
                                 const struct buffer_use *use)
{
    LLVMBuilderRef builder = probes->builder;
    if (!has_kind(call, use->pointer, LLVMPointerTypeKind))
        return NULL;
    if (use->length == ONE_BYTE)
        return probes_word(probes, 1);
    if (use->length == BY_STRING)
        return probes_call(probes, "string_bytes", VALUES(LLVMGetOperand(call, use->pointer)));
    int source = use->length == BY_ITEMS ? 2 : MAX(use->length, BY_RESULT);
    bool is_in_items = use->length == BY_ITEMS || use->length == BY_RESULT_ITEMS;
    if (!has_kind(call, source, LLVMIntegerTypeKind) ||
        (is_in_items && !has_kind(call, 1, LLVMIntegerTypeKind)))
        return NULL;
    LLVMValueRef length = source < 0 ? call : LLVMGetOperand(call, source);
    LLVMValueRef zero = LLVMConstNull(LLVMTypeOf(length));
    length = LLVMBuildSelect(builder, LLVMBuildICmp(builder, LLVMIntSLT, length, zero, ""), zero,
                             length, "");
    length = probes_to_word(probes, length);
    return is_in_items
               ? LLVMBuildMul(builder, length, probes_to_word(probes, LLVMGetOperand(call, 1)), "")
               : length;
}

/* Lengths may depend on the result, so these checks follow the call. */
static void check_library_call(struct probes *probes, LLVMValueRef call, const char *name)
{
    LLVMValueRef bytes = NULL;
    LLVMPositionBuilderBefore(probes->builder, LLVMGetNextInstruction(call));
    for (size_t i = 0; i < G_N_ELEMENTS(buffer_uses); i++) {
        const struct buffer_use *use = &buffer_uses[i];
        if (names_include(use->functions, name) && (bytes = buffer_bytes(probes, call, use)))
            check_range(probes, LLVMGetOperand(call, use->pointer), bytes, use->is_write);
    }
    if (bytes)
        charge_bytes(probes, bytes);
}

bool accesses_know_function(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(buffer_uses); i++)
        if (names_include(buffer_uses[i].functions, name))
            return true;
    return false;
}

LLVMValueRef accesses_pointer(const struct probes *probes, LLVMValueRef instruction,
                              uint64_t *size_bytes)
{
    bool is_store = LLVMIsAStoreInst(instruction), is_load = LLVMIsALoadInst(instruction);
    if (!is_store && !is_load && !LLVMIsAAtomicRMWInst(instruction) &&
        !LLVMIsAAtomicCmpXchgInst(instruction))
        return NULL;
    LLVMValueRef value = is_load ? instruction : LLVMGetOperand(instruction, !is_store);
    *size_bytes = LLVMStoreSizeOfType(probes->layout, LLVMTypeOf(value));
    return LLVMGetOperand(instruction, is_store);
}

static const struct masked_use *find_masked_use(LLVMValueRef instruction)
{
    for (size_t i = 0; i < G_N_ELEMENTS(masked_uses); i++)
        if (g_str_has_prefix(llvm_callee_name(instruction), masked_uses[i].prefix))
            return &masked_uses[i];
    return NULL;
}

int accesses_count_checks(const struct probes *probes, LLVMValueRef instruction)
{
    uint64_t size_bytes;
    const struct masked_use *use = find_masked_use(instruction);
    if (!use)
        return accesses_pointer(probes, instruction, &size_bytes) != NULL;
    int places = use->indexes >= 0 ? use->indexes : use->pointer;
    return (int)llvm_lanes(LLVMTypeOf(LLVMGetOperand(instruction, places)));
}

struct access_counts accesses_check(struct probes *probes, LLVMValueRef instruction)
{
    struct access_counts counts = { 0 };
    uint64_t bytes;
    LLVMValueRef pointer = accesses_pointer(probes, instruction, &bytes);
    LLVMValueRef callee = llvm_callee(instruction);
    LLVMPositionBuilderBefore(probes->builder, instruction);
    if (pointer) {
        check_fixed(probes, pointer, bytes, LLVMGetAlignment(instruction),
                    !LLVMIsALoadInst(instruction), &counts);
    } else if (LLVMIsAMemIntrinsic(instruction)) {
        check_block_copy(probes, instruction, &counts);
    } else if (LLVMIsAIntrinsicInst(instruction)) {
        const struct masked_use *use = find_masked_use(instruction);
        if (use)
            check_masked(probes, instruction, use, &counts);
    } else if (callee && LLVMIsDeclaration(callee) &&
               LLVMGetTailCallKind(instruction) != LLVMTailCallKindMustTail) {
        check_library_call(probes, instruction, llvm_name(callee));
    }
    return counts;
}
