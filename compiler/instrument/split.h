/* Cuts a large module into parts, so that their code can be generated side by side. */
#pragma once

#include "compiler/instrument/llvm.h"

enum { SPLIT_MAX_PARTS = 4 };

/*
 * Calls `visit` up to `max_parts` times, with `module` changed to define one part each time. Linked
 * together, the parts do what the module did. The cut depends on the module alone, so addresses
 * are the same on every machine. `tag` makes its local names unique in the program.
 */
void split_module(LLVMModuleRef module, int max_parts, int tag,
                  void (*visit)(LLVMModuleRef part, void *data), void *data);
