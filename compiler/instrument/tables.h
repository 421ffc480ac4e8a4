/* Builds the tables of runtime/sim/abi.h in a module: its lines, blocks, calls and variables. */
#pragma once

#include "compiler/instrument/llvm.h"

struct tables;

struct tables *tables_new(LLVMModuleRef module);

/* Adds the module's entry to the list that the simulator reads, and frees `tables`. */
void tables_finish(struct tables *tables);

/* The address of the sim_line for an instruction; NULL if it has no source line. */
LLVMValueRef tables_line(struct tables *tables, LLVMValueRef instruction);

/* The same for the line on which a function starts; never NULL. */
LLVMValueRef tables_function_line(struct tables *tables, LLVMValueRef function);

/* A new 64-bit variable that starts at zero. */
LLVMValueRef tables_new_counter(struct tables *tables);

/* `cycles` is in SIM_SHARE_UNITs. */
void tables_add_share(struct tables *tables, LLVMValueRef counter, LLVMValueRef line,
                      uint64_t cycles, int reads, int writes);
void tables_add_call(struct tables *tables, LLVMValueRef counter, LLVMValueRef line,
                     const char *callee, bool is_priced);
void tables_add_function(struct tables *tables, const char *name);
void tables_add_global(struct tables *tables, LLVMValueRef global);

/* The address of a sim_global that describes the variable, without its address. */
LLVMValueRef tables_describe_global(struct tables *tables, LLVMValueRef global);

/* Constants: a pointer-sized integer, the address of a string, and the address of any value. */
LLVMValueRef tables_word(const struct tables *tables, uint64_t value);
LLVMValueRef tables_string(struct tables *tables, const char *text);
LLVMValueRef tables_constant(struct tables *tables, LLVMValueRef value);
