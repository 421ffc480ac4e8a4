/* The pieces of code that go into a program, and the state that building them needs. */
#pragma once

#include "compiler/instrument/pipes.h"
#include "compiler/instrument/tables.h"

/* The L1 geometry that the inline check is built for; no sets on a core with a local store. */
struct l1_shape {
    int line_bytes, sets;
};

struct probes {
    LLVMModuleRef module;
    LLVMContextRef context;
    LLVMTargetDataRef layout;
    LLVMTypeRef word;
    LLVMBuilderRef builder; /* probes go where this stands */
    struct tables *tables;
    const struct pipes *pipes;
    struct l1_shape l1;
    LLVMValueRef cycles_left; /* the function's own copy, which ends up in a register */
    LLVMValueRef line;        /* of the instruction at hand */
    bool checks_by_call;      /* in the block at hand, where inline checks would be too many */
};

/* Adds the probes' definitions to the module. */
void probes_begin(struct probes *probes, LLVMModuleRef module, const struct pipes *pipes,
                  struct l1_shape l1);

/* Writes the tables, and inlines the probes. */
void probes_finish(struct probes *probes);

/* Calls a probe, or a function of the simulator, by its name without the prefix. */
LLVMValueRef probes_call(struct probes *probes, const char *name, LLVMValueRef *arguments,
                         unsigned count);

/* One of the simulator's variables, by its name without the prefix. */
LLVMValueRef probes_variable(const struct probes *probes, const char *name);

LLVMValueRef probes_word(const struct probes *probes, uint64_t value);
LLVMValueRef probes_to_word(const struct probes *probes, LLVMValueRef integer);
