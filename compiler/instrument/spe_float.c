#include "compiler/instrument/spe_float.h"

/* The mark is a fast-math flag, since every pass keeps those. Alone, this one permits nothing. */
#define MARK LLVMFastMathApproxFunc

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

void spe_float_mark(LLVMModuleRef module)
{
    FOR_EACH_FUNCTION(function, module)
        FOR_EACH_BLOCK(block, function)
            FOR_EACH_INSTRUCTION(instruction, block)
                if (is_float_arithmetic(instruction))
                    LLVMSetFastMathFlags(instruction, LLVMGetFastMathFlags(instruction) | MARK);
}

bool spe_float_was_double(LLVMValueRef instruction)
{
    return is_float_arithmetic(instruction) && !(LLVMGetFastMathFlags(instruction) & MARK);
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

static LLVMValueRef compute_in_double(LLVMBuilderRef builder, LLVMValueRef instruction,
                                      LLVMTypeRef doubles)
{
    LLVMValueRef a = LLVMBuildFPExt(builder, LLVMGetOperand(instruction, 0), doubles, "");
    LLVMValueRef b = LLVMBuildFPExt(builder, LLVMGetOperand(instruction, 1), doubles, "");
    if (!is_multiply_add(instruction))
        return LLVMBuildBinOp(builder, LLVMGetInstructionOpcode(instruction), a, b, "");
    LLVMValueRef c = LLVMBuildFPExt(builder, LLVMGetOperand(instruction, 2), doubles, "");
    return LLVMBuildFAdd(builder, LLVMBuildFMul(builder, a, b, ""), c, "");
}

static LLVMValueRef truncated(LLVMBuilderRef builder, LLVMValueRef instruction)
{
    const uint64_t extra_bits = (1u << 29) - 1, exponent = 0x7f800000, magnitude = 0x7fffffff;
    LLVMTypeRef floats = LLVMTypeOf(instruction);
    LLVMContextRef context = LLVMGetTypeContext(floats);
    LLVMTypeRef doubles = shaped_like(LLVMDoubleTypeInContext(context), floats);
    LLVMTypeRef longs = shaped_like(LLVMInt64TypeInContext(context), floats);
    LLVMTypeRef words = shaped_like(LLVMInt32TypeInContext(context), floats);

    LLVMValueRef bits =
        LLVMBuildBitCast(builder, compute_in_double(builder, instruction, doubles), longs, "");
    bits = LLVMBuildAnd(builder, bits, in_all_lanes(longs, ~extra_bits), "");
    LLVMValueRef cut =
        LLVMBuildFPTrunc(builder, LLVMBuildBitCast(builder, bits, doubles, ""), floats, "");
    bits = LLVMBuildBitCast(builder, cut, words, "");

    /* One below an infinity is the largest number. */
    LLVMValueRef size = LLVMBuildAnd(builder, bits, in_all_lanes(words, magnitude), "");
    LLVMValueRef overflows =
        LLVMBuildICmp(builder, LLVMIntEQ, size, in_all_lanes(words, exponent), "");
    bits = LLVMBuildAdd(builder, bits, LLVMBuildSExt(builder, overflows, words, ""), "");
    LLVMValueRef is_normal = LLVMBuildIsNotNull(
        builder, LLVMBuildAnd(builder, size, in_all_lanes(words, exponent), ""), "");
    bits = LLVMBuildAnd(builder, bits, LLVMBuildSExt(builder, is_normal, words, ""), "");
    return LLVMBuildBitCast(builder, bits, floats, "");
}

void spe_float_truncate(LLVMValueRef function, LLVMBuilderRef builder)
{
    FOR_EACH_BLOCK(block, function) {
        FOR_EACH_INSTRUCTION(instruction, block) {
            if (!is_float_arithmetic(instruction) || spe_float_was_double(instruction))
                continue;
            LLVMPositionBuilderBefore(builder, instruction);
            LLVMReplaceAllUsesWith(instruction, truncated(builder, instruction));
            LLVMInstructionEraseFromParent(instruction);
        }
    }
}
