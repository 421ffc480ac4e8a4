/* Bitcode files, and x86 code from the LLVM that weftcc has loaded: starting clang takes longer
 * than generating a small module's code. These end the process on failure. */
#pragma once

#include "compiler/instrument/llvm.h"

/* NULL if the context's diagnostic handler has been told of an error. */
LLVMModuleRef backend_read_bitcode(LLVMContextRef context, const char *path);
void backend_write_bitcode(LLVMModuleRef module, const char *path);

enum backend_use { BACKEND_EXECUTABLE, BACKEND_SHARED_OBJECT };

/* Runs no optimizer on the IR. `module` is of no more use afterwards. */
void backend_write_object(LLVMModuleRef module, enum backend_use use, const char *path);
