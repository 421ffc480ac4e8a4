/* Puts a check before every access to memory: of the L1 tags, or of the local store's rights. */
#pragma once

#include "compiler/instrument/probes.h"

struct access_counts {
    int reads, writes;
};

/*
 * Checks what `instruction` reads and writes, if anything, and returns the accesses that one
 * execution makes. The simulator counts those of a length that is not known until then.
 */
struct access_counts accesses_check(struct probes *probes, LLVMValueRef instruction);

/* About how many inline checks that takes. */
int accesses_count_checks(const struct probes *probes, LLVMValueRef instruction);

/* The place that a load, a store or an atomic update works on; NULL for other instructions. */
LLVMValueRef accesses_pointer(const struct probes *probes, LLVMValueRef instruction,
                              uint64_t *size_bytes);

/* Whether the simulator charges calls of this library function by the bytes that they touch. */
bool accesses_know_function(const char *name);
