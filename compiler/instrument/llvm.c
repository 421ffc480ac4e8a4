#include "compiler/instrument/llvm.h"

#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

const char *llvm_name(LLVMValueRef value)
{
    size_t length;
    const char *name = LLVMGetValueName2(value, &length);
    return length ? name : "";
}

LLVMValueRef llvm_callee(LLVMValueRef instruction)
{
    return LLVMIsACallInst(instruction) ? LLVMIsAFunction(LLVMGetCalledValue(instruction)) : NULL;
}

const char *llvm_callee_name(LLVMValueRef instruction)
{
    LLVMValueRef callee = llvm_callee(instruction);
    return callee ? llvm_name(callee) : "";
}

bool llvm_is_real_call(LLVMValueRef instruction)
{
    return (LLVMIsACallInst(instruction) || LLVMIsAInvokeInst(instruction)) &&
           !LLVMIsAIntrinsicInst(instruction) && !LLVMIsAInlineAsm(LLVMGetCalledValue(instruction));
}

unsigned llvm_lanes(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetVectorSize(type) : 1;
}

LLVMTypeRef llvm_lane_type(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type;
}

bool llvm_constant_integer(LLVMValueRef value, int64_t *result)
{
    if (LLVMIsAConstantDataVector(value)) {
        LLVMValueRef first = LLVMGetAggregateElement(value, 0);
        for (unsigned lane = 1; lane < llvm_lanes(LLVMTypeOf(value)); lane++)
            if (LLVMGetAggregateElement(value, lane) != first)
                return false;
        value = first;
    }
    if (!LLVMIsAConstantInt(value) || LLVMGetIntTypeWidth(LLVMTypeOf(value)) > 64)
        return false;
    *result = LLVMConstIntGetSExtValue(value);
    return true;
}

LLVMValueRef llvm_base_pointer(LLVMValueRef pointer)
{
    /* Unreachable code may hold an offset from itself. */
    for (int depth = 0; depth < 16; depth++) {
        if (!LLVMIsAGetElementPtrInst(pointer) &&
            !(LLVMIsAConstantExpr(pointer) && LLVMGetConstOpcode(pointer) == LLVMGetElementPtr))
            break;
        pointer = LLVMGetOperand(pointer, 0);
    }
    return pointer;
}

unsigned llvm_attribute_kind(const char *name)
{
    return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

bool llvm_has_attribute(LLVMValueRef function, const char *name)
{
    return LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                       llvm_attribute_kind(name));
}

void llvm_add_attribute(LLVMValueRef function, const char *name)
{
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                            LLVMCreateEnumAttribute(context, llvm_attribute_kind(name), 0));
}

void llvm_remove_attribute(LLVMValueRef function, const char *name)
{
    LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, llvm_attribute_kind(name));
}

void llvm_run_passes(LLVMModuleRef module, const char *passes)
{
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMPassBuilderOptionsSetLoopVectorization(options, false);
    LLVMPassBuilderOptionsSetLoopInterleaving(options, false);
    LLVMErrorRef error = LLVMRunPasses(module, passes, NULL, options);
    if (error)
        g_error("%s: %s", passes, LLVMGetErrorMessage(error));
    LLVMDisposePassBuilderOptions(options);
}
