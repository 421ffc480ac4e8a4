/*
 * The SPU's single precision, which truncates, has no denormals, infinities or NaNs, and saturates;
 * and the way that its double unit drops a NaN's sign and payload.
 *
 * The optimizer turns (float)((double)a * b) into a float multiply, which is the same in IEEE
 * arithmetic but not on an SPU. So the source's own float operations are marked before it runs:
 * those truncate, and any others are double operations in disguise.
 */
#pragma once

#include "compiler/instrument/llvm.h"

/* Before optimizing. */
void spe_float_mark(LLVMModuleRef module);

/* For an instruction that works on floats. */
bool spe_float_was_double(LLVMValueRef instruction);

/* After pricing: gives operations the SPU's results. A NaN operand of the double unit sets the
 * variable `nan_flag`. */
void spe_float_imitate(LLVMValueRef function, LLVMBuilderRef builder, LLVMValueRef nan_flag);
