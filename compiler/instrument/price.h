/* The board's operations that one LLVM instruction stands for. */
#pragma once

#include "compiler/instrument/llvm.h"
#include "compiler/instrument/pipes.h"

enum { MAX_STEPS = 3 };

/* `count` independent operations of one kind. */
struct step {
    struct operation operation;
    int count;
};

/* Each step waits for the one before. An instruction with none is free. */
struct price {
    struct step steps[MAX_STEPS];
    int step_count;
    bool is_barrier; /* nothing moves across it */
};

struct price price_of(const struct pipes *pipes, LLVMValueRef instruction);

/* The registers that a value of this type fills. */
int price_registers(const struct pipes *pipes, LLVMValueRef instruction, LLVMTypeRef type);
