#include "compiler/instrument/spe_float.h"

/* The mark is a fast-math flag, since every pass keeps those. Alone, this one permits nothing. */
#define MARK LLVMFastMathApproxFunc

#define DOUBLE_SIGN ((uint64_t)1 << 63)

/* Of a float's bits, and what a double has more. */
enum {
    FLOAT_MAGNITUDE = 0x7fffffff,
    LEAST_NORMAL = 1 << 23,
    MORE_BITS = 29,
};
#define MORE_BIAS ((uint64_t)(1023 - 127) << 23)

static bool is_multiply_add(LLVMValueRef instruction)
{
    const char *name = llvm_callee_name(instruction);
    return g_str_has_prefix(name, "llvm.fma.") || g_str_has_prefix(name, "llvm.fmuladd.");
}

static bool is_float_arithmetic(LLVMValueRef instruction)
{
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    return LLVMGetTypeKind(llvm_lane_type(LLVMTypeOf(instruction))) == LLVMFloatTypeKind &&
           (opcode == LLVMFAdd || opcode == LLVMFSub || opcode == LLVMFMul || opcode == LLVMFDiv ||
            is_multiply_add(instruction));
}

static bool uses_float_unit(LLVMValueRef instruction)
{
    if (!LLVMIsAFCmpInst(instruction))
        return is_float_arithmetic(instruction);
    LLVMTypeRef lane = llvm_lane_type(LLVMTypeOf(LLVMGetOperand(instruction, 0)));
    return LLVMGetTypeKind(lane) == LLVMFloatTypeKind;
}

static bool is_marked(LLVMValueRef instruction)
{
    return uses_float_unit(instruction) && (LLVMGetFastMathFlags(instruction) & MARK);
}

void spe_float_mark(LLVMModuleRef module)
{
    FOR_EACH_FUNCTION(function, module)
        FOR_EACH_BLOCK(block, function)
            FOR_EACH_INSTRUCTION(instruction, block)
                if (uses_float_unit(instruction))
                    LLVMSetFastMathFlags(instruction, LLVMGetFastMathFlags(instruction) | MARK);
}

bool spe_float_was_double(LLVMValueRef instruction)
{
    return is_float_arithmetic(instruction) && !is_marked(instruction);
}

static LLVMTypeRef shaped_like(LLVMTypeRef lane, LLVMTypeRef type)
{
    return llvm_lane_type(type) == type ? lane : LLVMVectorType(lane, llvm_lanes(type));
}

static LLVMValueRef in_all_lanes(LLVMTypeRef type, uint64_t value)
{
    LLVMValueRef lane = LLVMConstInt(llvm_lane_type(type), value, false);
    if (llvm_lane_type(type) == type)
        return lane;
    g_autofree LLVMValueRef *lanes = g_new(LLVMValueRef, llvm_lanes(type));
    for (unsigned i = 0; i < llvm_lanes(type); i++)
        lanes[i] = lane;
    return LLVMConstVector(lanes, llvm_lanes(type));
}

static LLVMTypeRef with_lanes_of(LLVMValueRef value, unsigned bits, bool is_real)
{
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(value));
    return shaped_like(!is_real     ? LLVMIntTypeInContext(context, bits)
                       : bits == 32 ? LLVMFloatTypeInContext(context)
                                    : LLVMDoubleTypeInContext(context),
                       LLVMTypeOf(value));
}

/* The largest exponent holds ordinary numbers, and the least one only zero. */
static LLVMValueRef widened(LLVMBuilderRef builder, LLVMValueRef value)
{
    LLVMTypeRef longs = with_lanes_of(value, 64, false);
    LLVMValueRef bits = LLVMBuildBitCast(builder, value, with_lanes_of(value, 32, false), "");
    bits = LLVMBuildSExt(builder, bits, longs, "");
    LLVMValueRef size = LLVMBuildAnd(builder, bits, in_all_lanes(longs, FLOAT_MAGNITUDE), "");
    LLVMValueRef is_normal =
        LLVMBuildICmp(builder, LLVMIntUGE, size, in_all_lanes(longs, LEAST_NORMAL), "");
    size = LLVMBuildShl(builder, LLVMBuildAdd(builder, size, in_all_lanes(longs, MORE_BIAS), ""),
                        in_all_lanes(longs, MORE_BITS), "");
    bits = LLVMBuildOr(builder, size,
                       LLVMBuildAnd(builder, bits, in_all_lanes(longs, DOUBLE_SIGN), ""), "");
    bits = LLVMBuildSelect(builder, is_normal, bits, LLVMConstNull(longs), "");
    return LLVMBuildBitCast(builder, bits, with_lanes_of(value, 64, true), "");
}

/* Cuts the fraction, saturates, and gives +0 for what is too small. */
static LLVMValueRef narrowed(LLVMBuilderRef builder, LLVMValueRef value)
{
    LLVMTypeRef longs = with_lanes_of(value, 64, false), words = with_lanes_of(value, 32, false);
    LLVMValueRef bits = LLVMBuildBitCast(builder, value, longs, "");
    LLVMValueRef largest = in_all_lanes(longs, FLOAT_MAGNITUDE);
    LLVMValueRef size = LLVMBuildAnd(builder, bits, in_all_lanes(longs, ~DOUBLE_SIGN), "");
    size = LLVMBuildSub(builder, LLVMBuildLShr(builder, size, in_all_lanes(longs, MORE_BITS), ""),
                        in_all_lanes(longs, MORE_BIAS), "");
    LLVMValueRef is_normal =
        LLVMBuildICmp(builder, LLVMIntSGE, size, in_all_lanes(longs, LEAST_NORMAL), "");
    size = LLVMBuildSelect(builder, LLVMBuildICmp(builder, LLVMIntSGT, size, largest, ""), largest,
                           size, "");
    LLVMValueRef sign =
        LLVMBuildLShr(builder, LLVMBuildAnd(builder, bits, in_all_lanes(longs, DOUBLE_SIGN), ""),
                      in_all_lanes(longs, 32), "");
    bits = LLVMBuildTrunc(builder, LLVMBuildOr(builder, size, sign, ""), words, "");
    bits = LLVMBuildSelect(builder, is_normal, bits, LLVMConstNull(words), "");
    return LLVMBuildBitCast(builder, bits, with_lanes_of(value, 32, true), "");
}

static LLVMValueRef on_float_unit(LLVMBuilderRef builder, LLVMValueRef instruction)
{
    LLVMValueRef a = widened(builder, LLVMGetOperand(instruction, 0));
    LLVMValueRef b = widened(builder, LLVMGetOperand(instruction, 1));
    if (LLVMIsAFCmpInst(instruction))
        return LLVMBuildFCmp(builder, LLVMGetFCmpPredicate(instruction), a, b, "");
    if (!is_multiply_add(instruction))
        return narrowed(builder,
                        LLVMBuildBinOp(builder, LLVMGetInstructionOpcode(instruction), a, b, ""));
    LLVMValueRef c = widened(builder, LLVMGetOperand(instruction, 2));
    return narrowed(builder, LLVMBuildFAdd(builder, LLVMBuildFMul(builder, a, b, ""), c, ""));
}

static bool uses_double_unit(LLVMValueRef value)
{
    if (!LLVMIsAInstruction(value) || is_marked(value))
        return false;
    LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
    return opcode == LLVMFAdd || opcode == LLVMFSub || opcode == LLVMFMul || opcode == LLVMFDiv ||
           opcode == LLVMFPExt || opcode == LLVMFPTrunc;
}

/* The unit's own results need no check: their NaNs have come from operands that had one, or are
 * the default NaN already. */
static void drop_nans(LLVMBuilderRef builder, LLVMValueRef instruction, LLVMValueRef flag)
{
    LLVMValueRef last = LLVMGetOperand(instruction, LLVMGetNumOperands(instruction) - 1);
    LLVMValueRef operands[2] = { LLVMGetOperand(instruction, 0), last };
    bool is_known[2];
    for (int i = 0; i < 2; i++)
        is_known[i] = LLVMIsConstant(operands[i]) || uses_double_unit(operands[i]);
    if (is_known[0] && is_known[1])
        return;
    LLVMPositionBuilderBefore(builder, instruction);
    LLVMValueRef is_nan =
        LLVMBuildFCmp(builder, LLVMRealUNO, operands[is_known[0]], operands[!is_known[1]], "");
    LLVMTypeRef type = LLVMTypeOf(operands[0]), word = LLVMGlobalGetValueType(flag);
    bool is_single = LLVMGetTypeKind(llvm_lane_type(type)) == LLVMFloatTypeKind;
    LLVMValueRef nan =
        LLVMConstBitCast(in_all_lanes(with_lanes_of(operands[0], is_single ? 32 : 64, false),
                                      is_single ? 0x7fc00000 : 0x7ff8000000000000),
                         type);
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
        LLVMSetOperand(instruction, i, LLVMBuildSelect(builder, is_nan, nan, operands[i], ""));
    LLVMValueRef lanes = LLVMBuildBitCast(
        builder, is_nan, LLVMIntTypeInContext(LLVMGetTypeContext(type), llvm_lanes(type)), "");
    lanes = LLVMBuildZExt(builder, LLVMBuildIsNotNull(builder, lanes, ""), word, "");
    LLVMBuildStore(builder,
                   LLVMBuildOr(builder, LLVMBuildLoad2(builder, word, flag, ""), lanes, ""), flag);
}

void spe_float_imitate(LLVMValueRef function, LLVMBuilderRef builder, LLVMValueRef nan_flag)
{
    FOR_EACH_BLOCK(block, function)
        FOR_EACH_INSTRUCTION(instruction, block)
            if (uses_double_unit(instruction))
                drop_nans(builder, instruction, nan_flag);
    FOR_EACH_BLOCK(block, function) {
        FOR_EACH_INSTRUCTION(instruction, block) {
            if (!is_marked(instruction))
                continue;
            LLVMPositionBuilderBefore(builder, instruction);
            LLVMReplaceAllUsesWith(instruction, on_float_unit(builder, instruction));
            LLVMInstructionEraseFromParent(instruction);
        }
    }
}
