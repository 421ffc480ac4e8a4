#include "compiler/instrument/price.h"

#include "compiler/instrument/spe_float.h"
#include "compiler/ir/names.h"

#include <stdlib.h>
#include <string.h>

struct pricing {
    const struct pipes *pipes;
    LLVMValueRef instruction;
    struct price price;
};

static int divide_up(uint64_t value, int divisor)
{
    return (int)MAX(1, (value + (uint64_t)divisor - 1) / (uint64_t)divisor);
}

static uint64_t bits_of(LLVMValueRef instruction, LLVMTypeRef type)
{
    LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction));
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(function));
    return LLVMTypeIsSized(type) ? LLVMSizeOfTypeInBits(layout, type) : 0;
}

static bool is_integer(LLVMTypeRef type)
{
    return LLVMGetTypeKind(llvm_lane_type(type)) == LLVMIntegerTypeKind;
}

static bool is_float(LLVMTypeRef type)
{
    return LLVMGetTypeKind(llvm_lane_type(type)) == LLVMFloatTypeKind;
}

/*
 * The optimizer also makes vectors of elements that the board's vector unit lacks. The board's
 * compiler would keep those in scalar registers, so they are priced as scalars.
 */
static bool is_board_vector(const struct pipes *pipes, LLVMTypeRef type)
{
    if (LLVMGetTypeKind(type) != LLVMVectorTypeKind || !pipes->vector[OPERATION_INTEGER].exists)
        return false;
    LLVMTypeRef lane = llvm_lane_type(type);
    if (LLVMGetTypeKind(lane) == LLVMDoubleTypeKind)
        return pipes->vector[OPERATION_DOUBLE].exists;
    if (is_float(lane) && pipes->inexact_vector_floats)
        return false;
    if (is_integer(lane) && (int)LLVMGetIntTypeWidth(lane) > pipes->word_bits)
        return pipes->vector_registers == 0;
    return true;
}

static int words_in_lane(const struct pipes *pipes, LLVMTypeRef type)
{
    return is_integer(type) ? divide_up(LLVMGetIntTypeWidth(llvm_lane_type(type)), pipes->word_bits)
                            : 1;
}

int price_registers(const struct pipes *pipes, LLVMValueRef instruction, LLVMTypeRef type)
{
    if (is_board_vector(pipes, type))
        return divide_up(bits_of(instruction, type), pipes->vector_bits);
    return (int)llvm_lanes(type) * words_in_lane(pipes, type);
}

static void add_step(struct pricing *pricing, struct operation operation, int count)
{
    struct price *price = &pricing->price;
    if (count > 0 && price->step_count < MAX_STEPS)
        price->steps[price->step_count++] = (struct step){ operation, count };
}

static void add_scalar(struct pricing *pricing, enum operation_kind kind, int count)
{
    add_step(pricing, pricing->pipes->scalar[kind], count);
}

/* `times` operations on values of `type`, split over as many registers as that takes. */
static void add(struct pricing *pricing, enum operation_kind kind, LLVMTypeRef type, int times)
{
    const struct pipes *pipes = pricing->pipes;
    int parts = price_registers(pipes, pricing->instruction, type);
    int lanes = (int)llvm_lanes(type);
    if (!is_board_vector(pipes, type)) {
        if (kind != OPERATION_SHUFFLE)
            add_scalar(pricing, kind, parts * times);
    } else if (pipes->vector[kind].exists) {
        add_step(pricing, pipes->vector[kind], parts * times);
    } else {
        add_scalar(pricing, OPERATION_LANE, 2 * lanes);
        add_scalar(pricing, kind, lanes * times);
    }
}

/* False if the target has no price of its own for this finer kind. */
static bool add_finer(struct pricing *pricing, enum operation_kind kind, LLVMTypeRef type)
{
    bool is_priced = pricing->pipes->scalar[kind].exists && !is_board_vector(pricing->pipes, type);
    if (is_priced)
        add(pricing, kind, type, 1);
    return is_priced;
}

static void add_floating(struct pricing *pricing, LLVMTypeRef type, bool divides, int times)
{
    enum operation_kind single = divides ? OPERATION_FLOAT_DIVIDE : OPERATION_FLOAT;
    enum operation_kind wide = divides ? OPERATION_DOUBLE_DIVIDE : OPERATION_DOUBLE;
    LLVMTypeRef doubles = LLVMDoubleTypeInContext(LLVMGetTypeContext(type));
    if (llvm_lanes(type) > 1)
        doubles = LLVMVectorType(doubles, llvm_lanes(type));
    if (!is_float(type)) {
        add(pricing, wide, type, times);
    } else if (pricing->pipes->truncates_float && spe_float_was_double(pricing->instruction)) {
        add(pricing, OPERATION_DOUBLE, doubles, 1);
        add(pricing, wide, doubles, times);
        add(pricing, OPERATION_DOUBLE, doubles, 1);
    } else {
        add(pricing, single, type, times);
    }
}

static bool fits_16_bits(LLVMValueRef value)
{
    int64_t constant;
    if (LLVMGetIntTypeWidth(llvm_lane_type(LLVMTypeOf(value))) <= 16)
        return true;
    if (llvm_constant_integer(value, &constant))
        return constant >= INT16_MIN && constant <= UINT16_MAX;
    switch (LLVMIsAInstruction(value) ? LLVMGetInstructionOpcode(value) : 0) {
    case LLVMZExt:
    case LLVMSExt:
        return fits_16_bits(LLVMGetOperand(value, 0));
    case LLVMAnd:
        return llvm_constant_integer(LLVMGetOperand(value, 1), &constant) && constant >= 0 &&
               constant <= UINT16_MAX;
    case LLVMLShr:
    case LLVMAShr:
        return llvm_constant_integer(LLVMGetOperand(value, 1), &constant) &&
               constant + 16 >= LLVMGetIntTypeWidth(llvm_lane_type(LLVMTypeOf(value)));
    default:
        return false;
    }
}

static bool is_in_block_of(LLVMValueRef value, LLVMValueRef instruction)
{
    return LLVMIsAInstruction(value) &&
           LLVMGetInstructionParent(value) == LLVMGetInstructionParent(instruction);
}

/* At the head of a loop: its counter, times something from before the loop. */
static bool is_stepped(LLVMValueRef product, LLVMValueRef counter, LLVMValueRef factor)
{
    if (!LLVMIsAPHINode(counter) || !is_in_block_of(counter, product) ||
        is_in_block_of(factor, product) || LLVMCountIncoming(counter) != 2)
        return false;
    for (unsigned i = 0; i < 2; i++) {
        LLVMValueRef next = LLVMGetIncomingValue(counter, i);
        if (LLVMIsAInstruction(next) && LLVMGetInstructionOpcode(next) == LLVMAdd &&
            LLVMGetOperand(next, 0) == counter && LLVMIsAConstantInt(LLVMGetOperand(next, 1)))
            return true;
    }
    return false;
}

static void price_multiply(struct pricing *pricing, LLVMTypeRef type)
{
    LLVMValueRef left = LLVMGetOperand(pricing->instruction, 0);
    LLVMValueRef right = LLVMGetOperand(pricing->instruction, 1);
    if ((is_stepped(pricing->instruction, left, right) ||
         is_stepped(pricing->instruction, right, left)) &&
        add_finer(pricing, OPERATION_STEPPED_MULTIPLY, type))
        return;
    int64_t factor;
    if (llvm_constant_integer(right, &factor) &&
        (__builtin_popcountll((uint64_t)factor) <= 2 ||
         __builtin_popcountll((uint64_t)factor + 1) == 1)) {
        add(pricing, OPERATION_SHIFT, type, 1);
        add(pricing, OPERATION_INTEGER, type, 1);
    } else if (fits_16_bits(left) && fits_16_bits(right)) {
        /* Products are a word wide, so narrow lanes take several multiplies. */
        int lane_bits = (int)LLVMGetIntTypeWidth(llvm_lane_type(type));
        add(pricing, OPERATION_SHORT_MULTIPLY, type,
            llvm_lanes(type) > 1 ? divide_up(32, lane_bits) : 1);
    } else {
        add(pricing, OPERATION_MULTIPLY, type, words_in_lane(pricing->pipes, type));
    }
}

static void price_divide(struct pricing *pricing, LLVMTypeRef type, bool is_remainder)
{
    int64_t divisor;
    int words = words_in_lane(pricing->pipes, type);
    if (!llvm_constant_integer(LLVMGetOperand(pricing->instruction, 1), &divisor)) {
        add(pricing, OPERATION_DIVIDE, type, words);
        return;
    }
    /* The high half of a product with the reciprocal, or a shift with a correction for the sign. */
    if (__builtin_popcountll((uint64_t)divisor) != 1) {
        int products = is_remainder + !add_finer(pricing, OPERATION_HIGH_MULTIPLY, type);
        add(pricing, OPERATION_MULTIPLY, type, products * words);
    }
    add(pricing, OPERATION_SHIFT, type, 2);
    add(pricing, OPERATION_INTEGER, type, 1 + is_remainder);
}

static void price_access(struct pricing *pricing, LLVMTypeRef type, bool is_store,
                         unsigned alignment)
{
    const struct pipes *pipes = pricing->pipes;
    bool is_unaligned = is_board_vector(pipes, type) && (int)alignment * 8 < pipes->vector_bits;
    add(pricing,
        is_unaligned ? is_store ? OPERATION_UNALIGNED_STORE : OPERATION_UNALIGNED_LOAD
        : is_store   ? OPERATION_STORE
                     : OPERATION_LOAD,
        type, 1);
}

static bool only_feeds_addresses(LLVMValueRef value)
{
    for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use))
        if (!LLVMIsAGetElementPtrInst(LLVMGetUser(use)))
            return false;
    return true;
}

/* An index plus a constant, as unrolling makes them: the constant goes into the access's offset. */
static bool is_folded_index(LLVMValueRef value)
{
    LLVMOpcode opcode = LLVMIsAInstruction(value) ? LLVMGetInstructionOpcode(value) : 0;
    return (opcode == LLVMAdd || opcode == LLVMOr) &&
           LLVMIsAConstantInt(LLVMGetOperand(value, 1)) && only_feeds_addresses(value);
}

static void price_address(struct pricing *pricing)
{
    int indexes = 0;
    for (int i = 1; i < LLVMGetNumOperands(pricing->instruction); i++) {
        LLVMValueRef index = LLVMGetOperand(pricing->instruction, i);
        indexes += !LLVMIsAConstant(index) && !is_folded_index(index);
    }
    bool steps_pointer = false;
    for (LLVMUseRef use = LLVMGetFirstUse(pricing->instruction); use; use = LLVMGetNextUse(use))
        steps_pointer |= LLVMIsAPHINode(LLVMGetUser(use)) != NULL;
    if (steps_pointer)
        add_scalar(pricing, OPERATION_INTEGER, MAX(indexes, 1));
    else if (indexes)
        add_scalar(pricing, OPERATION_ADDRESS, indexes);
    else
        add_finer(pricing, OPERATION_OFFSET, LLVMTypeOf(pricing->instruction));
}

static LLVMTypeRef wider_type(const struct pricing *pricing, LLVMTypeRef a, LLVMTypeRef b)
{
    return bits_of(pricing->instruction, a) > bits_of(pricing->instruction, b) ? a : b;
}

static void price_resize(struct pricing *pricing, LLVMTypeRef type, bool extends)
{
    LLVMValueRef source = LLVMGetOperand(pricing->instruction, 0);
    LLVMTypeRef from = LLVMTypeOf(source);
    if (LLVMGetTypeKind(type) == LLVMVectorTypeKind) {
        if (LLVMGetIntTypeWidth(llvm_lane_type(from)) > 1)
            add(pricing, OPERATION_SHUFFLE, wider_type(pricing, type, from), 1);
    } else if (extends && !LLVMIsALoadInst(source) && LLVMGetIntTypeWidth(from) < 32) {
        add_scalar(pricing, OPERATION_INTEGER, 1);
    }
}

static void price_reduction(struct pricing *pricing, const char *name)
{
    LLVMValueRef call = pricing->instruction;
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(call, LLVMGetNumArgOperands(call) - 1));
    const struct pipes *pipes = pricing->pipes;
    int parts = price_registers(pipes, call, type), lanes = (int)llvm_lanes(type);
    enum operation_kind kind = name[0] != 'f'   ? OPERATION_INTEGER
                               : is_float(type) ? OPERATION_FLOAT
                                                : OPERATION_DOUBLE;
    if (!is_board_vector(pipes, type)) {
        add_scalar(pricing, kind, lanes - 1);
        return;
    }
    int halvings = (int)g_bit_storage((gulong)MAX(lanes / parts, 1)) - 1;
    add_step(pricing, pipes->vector[OPERATION_SHUFFLE], halvings);
    add_step(pricing, pipes->vector[kind], parts - 1 + halvings);
    add_scalar(pricing, OPERATION_LANE, 1);
}

static void price_library_call(struct pricing *pricing, const char *name, int times)
{
    int cycles = pipes_library_cycles(pricing->pipes, name) * times;
    pricing->price.is_barrier = true;
    add_scalar(pricing, OPERATION_CALL, 1);
    add_step(pricing, (struct operation){ true, ALL_PIPES, cycles, cycles }, cycles > 0);
}

static void price_masked(struct pricing *pricing, const char *name, LLVMTypeRef type)
{
    bool is_store = LLVMGetTypeKind(type) == LLVMVoidTypeKind;
    if (is_store)
        type = LLVMTypeOf(LLVMGetOperand(pricing->instruction, 0));
    if (strstr(name, "gather") || strstr(name, "scatter"))
        add_scalar(pricing, is_store ? OPERATION_STORE : OPERATION_LOAD, (int)llvm_lanes(type));
    else
        price_access(pricing, type, is_store, 1);
}

/* `name` is without "llvm." and `stem` is its first word. */
static void price_intrinsic(struct pricing *pricing, const char *name, const char *stem,
                            LLVMTypeRef type)
{
    static const char free_ones[] = "lifetime dbg assume experimental expect invariant annotation "
                                    "stacksave stackrestore objectsize is sideeffect";
    if (names_include(free_ones, stem))
        return;
    if (g_str_has_prefix(name, "vector.reduce.")) {
        price_reduction(pricing, name + strlen("vector.reduce."));
    } else if (strcmp(stem, "masked") == 0) {
        price_masked(pricing, name, type);
    } else if (names_include("memcpy memmove memset", stem)) {
        /* The probe charges for the bytes. */
        add_scalar(pricing, stem[3] == 's' ? OPERATION_STORE : OPERATION_LOAD, 2);
    } else if (names_include("fma fmuladd", stem)) {
        add_floating(pricing, type, false, 1);
    } else if (strcmp(stem, "sqrt") == 0) {
        add(pricing, OPERATION_SQUARE_ROOT, type, 1);
    } else if (names_include("smin smax umin umax abs minnum maxnum", stem)) {
        add(pricing, OPERATION_INTEGER, type, 1);
        add(pricing, llvm_lanes(type) > 1 ? OPERATION_INTEGER : OPERATION_SELECT, type, 1);
    } else if (names_include("fshl fshr", stem)) {
        add(pricing, OPERATION_SHIFT, type, 1);
    } else if (pipes_library_cycles(pricing->pipes, stem)) {
        price_library_call(pricing, stem, (int)llvm_lanes(type));
    } else {
        add(pricing, OPERATION_INTEGER, type,
            names_include("ctpop bswap bitreverse", stem) ? 4 : 1);
    }
}

static void price_call(struct pricing *pricing, LLVMTypeRef type)
{
    const char *name = llvm_callee_name(pricing->instruction);
    if (g_str_has_prefix(name, "llvm.")) {
        name += strlen("llvm.");
        g_autofree char *stem = g_strndup(name, strcspn(name, "."));
        price_intrinsic(pricing, name, stem, type);
    } else if (strcmp(name, "sim_spu_shuffle") == 0) {
        add(pricing, OPERATION_SHUFFLE, type, 1);
    } else if (strcmp(name, "sim_spu_sum_bytes") == 0) {
        add(pricing, OPERATION_SHIFT, type, 1);
    } else if (g_str_has_prefix(name, "sim_spu_") && strcmp(name, "sim_spu_command") != 0) {
        add_scalar(pricing, OPERATION_LANE, 1);
    } else if (llvm_is_real_call(pricing->instruction) && !g_str_has_prefix(name, "sim_label_")) {
        LLVMValueRef callee = llvm_callee(pricing->instruction);
        price_library_call(pricing, callee && LLVMIsDeclaration(callee) ? name : "", 1);
    }
}

static void price_branch(struct pricing *pricing)
{
    LLVMValueRef branch = pricing->instruction;
    LLVMBasicBlockRef block = LLVMGetInstructionParent(branch);
    /* A block that only jumps on is an edge that was split. */
    if (LLVMIsConditional(branch) || (LLVMGetFirstInstruction(block) != branch &&
                                      LLVMGetSuccessor(branch, 0) != LLVMGetNextBasicBlock(block)))
        add_scalar(pricing, OPERATION_BRANCH, 1);
}

static void price_conversion(struct pricing *pricing, LLVMTypeRef type, LLVMTypeRef from)
{
    const struct pipes *pipes = pricing->pipes;
    LLVMTypeRef floating = is_integer(type) ? from : type;
    if (!is_board_vector(pipes, floating))
        add_scalar(pricing, OPERATION_CONVERT, (int)llvm_lanes(type));
    else
        add(pricing, OPERATION_CONVERT, wider_type(pricing, type, from), 1);
    if (!is_float(floating) && pipes->truncates_float)
        add(pricing, OPERATION_DOUBLE, floating, 1);
}

struct price price_of(const struct pipes *pipes, LLVMValueRef instruction)
{
    struct pricing state = { .pipes = pipes, .instruction = instruction }, *pricing = &state;
    LLVMTypeRef type = LLVMTypeOf(instruction);
    LLVMTypeRef first =
        LLVMGetNumOperands(instruction) ? LLVMTypeOf(LLVMGetOperand(instruction, 0)) : type;
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    switch (opcode) {
    case LLVMAdd:
    case LLVMSub:
    case LLVMAnd:
    case LLVMOr:
    case LLVMXor:
    case LLVMICmp:
    case LLVMFNeg:
        add(pricing, OPERATION_INTEGER, first, !is_folded_index(instruction));
        break;
    case LLVMShl:
    case LLVMLShr:
    case LLVMAShr:
        add(pricing, OPERATION_SHIFT, type, 1);
        break;
    case LLVMSelect:
        add(pricing, OPERATION_SELECT, type, 1);
        break;
    case LLVMMul:
        price_multiply(pricing, type);
        break;
    case LLVMSDiv:
    case LLVMUDiv:
    case LLVMSRem:
    case LLVMURem:
        price_divide(pricing, type, opcode == LLVMSRem || opcode == LLVMURem);
        break;
    case LLVMFMul:
        if (!add_finer(pricing,
                       is_float(type) ? OPERATION_FLOAT_MULTIPLY : OPERATION_DOUBLE_MULTIPLY, type))
            add_floating(pricing, type, false, 1);
        break;
    case LLVMFCmp:
        if (!add_finer(pricing, OPERATION_FLOAT_COMPARE, first))
            add_floating(pricing, first, false, 1);
        break;
    case LLVMFAdd:
    case LLVMFSub:
    case LLVMFDiv:
        add_floating(pricing, first, opcode == LLVMFDiv, 1);
        break;
    case LLVMFRem:
        price_library_call(pricing, "fmod", (int)llvm_lanes(type));
        break;
    case LLVMFPExt:
    case LLVMFPTrunc:
        if (!add_finer(pricing, OPERATION_FLOAT_RESIZE, type))
            add(pricing, OPERATION_DOUBLE, wider_type(pricing, type, first), 1);
        break;
    case LLVMFPToSI:
    case LLVMFPToUI:
    case LLVMSIToFP:
    case LLVMUIToFP:
        price_conversion(pricing, type, first);
        break;
    case LLVMZExt:
    case LLVMSExt:
    case LLVMTrunc:
        price_resize(pricing, type, opcode != LLVMTrunc);
        break;
    case LLVMShuffleVector:
        add(pricing, OPERATION_SHUFFLE, type, 1);
        break;
    case LLVMInsertElement:
    case LLVMExtractElement:
        add_scalar(pricing, OPERATION_LANE, is_board_vector(pipes, first));
        break;
    case LLVMGetElementPtr:
        price_address(pricing);
        break;
    case LLVMLoad:
        price_access(pricing, type, false, LLVMGetAlignment(instruction));
        break;
    case LLVMStore:
        price_access(pricing, first, true, LLVMGetAlignment(instruction));
        break;
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg:
    case LLVMFence:
        add_scalar(pricing, OPERATION_ATOMIC, 1);
        break;
    case LLVMCall:
    case LLVMInvoke:
        price_call(pricing, type);
        break;
    case LLVMBr:
        price_branch(pricing);
        break;
    case LLVMSwitch:
    case LLVMIndirectBr:
        add_scalar(pricing, OPERATION_LOAD, 1);
        add_scalar(pricing, OPERATION_BRANCH, 2);
        break;
    case LLVMRet:
        add_scalar(pricing, OPERATION_BRANCH, 1);
        break;
    default:
        break;
    }
    return state.price;
}
