/*
 * Turns optimized LLVM IR into code that also simulates itself.
 *
 * Every basic block counts its executions and takes its cost (schedule.h) from the thread's clock,
 * loops end the thread's quantum when the clock says so, every access is checked inline
 * (accesses.h), and calls of the C library's threads, heap and clocks go to the simulator's.
 */
#pragma once

#include "compiler/instrument/probes.h"

/* For a core that reaches memory through caches. */
void instrument_cached(LLVMModuleRef module, const struct pipes *pipes, struct l1_shape l1);

/*
 * For a whole SPE program, which must define main(). The module is left with one external name:
 * `symbol`, a spe_program_handle_t.
 */
void instrument_spe_program(LLVMModuleRef module, const struct pipes *pipes, const char *symbol,
                            const char *name);
