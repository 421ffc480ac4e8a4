/* The check of an SPE's access against its local store's rights, which have a byte for each
 * quadword. */
#pragma once

#include "compiler/instrument/probes.h"

enum { RIGHTS_MAX_BYTES = 64 };

bool rights_are_needed(LLVMValueRef pointer, bool is_write);

/* Builds the check. `alignment` is at least 1. */
void rights_check(struct probes *probes, LLVMValueRef pointer, uint64_t bytes, unsigned alignment,
                  bool is_write);

/* Whether a piece of inline assembly is such a check. */
bool rights_wrote_assembly(const char *text);
