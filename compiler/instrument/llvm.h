/* Small conveniences over LLVM's C API. */
#pragma once

#include <glib.h>
#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <stdbool.h>

#define FOR_EACH_FUNCTION(function, module)                                                        \
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;                           \
         function = LLVMGetNextFunction(function))

#define FOR_EACH_BLOCK(block, function)                                                            \
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;                        \
         block = LLVMGetNextBasicBlock(block))

/* The body may erase the instruction, and does not see what it inserts after it. */
#define FOR_EACH_INSTRUCTION(instruction, block)                                                   \
    for (LLVMValueRef instruction = LLVMGetFirstInstruction(block), instruction##_next;            \
         instruction && (instruction##_next = LLVMGetNextInstruction(instruction), true);          \
         instruction = instruction##_next)

/* The arguments `values, count` of a call, from a list. */
#define VALUES(...)                                                                                \
    (LLVMValueRef[]){ __VA_ARGS__ }, sizeof((LLVMValueRef[]){ __VA_ARGS__ }) / sizeof(LLVMValueRef)

const char *llvm_name(LLVMValueRef value);

/* The function that a direct call calls; NULL for any other instruction. */
LLVMValueRef llvm_callee(LLVMValueRef instruction);

/* Its name, or "". */
const char *llvm_callee_name(LLVMValueRef instruction);

/* A call that leaves the function: not an intrinsic, and not inline assembly. */
bool llvm_is_real_call(LLVMValueRef instruction);

/* 1 for a scalar. */
unsigned llvm_lanes(LLVMTypeRef type);

/* A scalar type itself, or a vector's element. */
LLVMTypeRef llvm_lane_type(LLVMTypeRef type);

/* The value of an integer constant, or of all lanes of a constant vector. */
bool llvm_constant_integer(LLVMValueRef value, int64_t *result);

/* `pointer` without the offsets that were added to it. */
LLVMValueRef llvm_base_pointer(LLVMValueRef pointer);

unsigned llvm_attribute_kind(const char *name);

/* A function's attributes that have no value, such as "noinline". */
bool llvm_has_attribute(LLVMValueRef function, const char *name);
void llvm_add_attribute(LLVMValueRef function, const char *name);
void llvm_remove_attribute(LLVMValueRef function, const char *name);

/* Runs passes that need no target machine. */
void llvm_run_passes(LLVMModuleRef module, const char *passes);
