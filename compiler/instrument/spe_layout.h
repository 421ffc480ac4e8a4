/* Moves an SPE program's variables and stack frames into the local store of whichever context runs
 * it. */
#pragma once

#include "compiler/instrument/flow.h"
#include "compiler/instrument/probes.h"

/* The name that the target file's flags give an SPE's main(). */
#define SPE_MAIN "weft_spe_main"

/* Makes the end of an SPE's main() return 0, as it would under its own name. Before optimizing. */
void spe_layout_end_main(LLVMModuleRef module);

/* Makes every name in the program its own, and drops what main() does not reach. */
void spe_layout_close_program(LLVMModuleRef module);

/* Keeps the optimizer off the functions that closing the program will drop. They stay until then,
 * so that it learns no more about the program's variables than the board's compiler does. */
void spe_layout_spare_unreached(LLVMModuleRef module);

/* Moves the function's variables to the local store's stack. `flow` must not be used afterwards. */
void spe_layout_frame(struct probes *probes, const struct flow *flow);

/* Replaces `variables` by one image, and defines the handle `symbol` that the PPE loads it by. */
void spe_layout_image(struct probes *probes, GPtrArray *functions, GPtrArray *variables,
                      uint64_t code_bytes, const char *symbol, const char *name);
