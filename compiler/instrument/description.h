/* What a simulated program is told about its machine, from the target file's [simulator*] groups.
 */
#pragma once

#include "compiler/instrument/probes.h"
#include "compiler/targets/target.h"

struct description {
    const struct target *target;
    int cores;
    const GArray *outline;     /* may be NULL */
    const char *compiler_path; /* for the OpenCL library, or NULL */
};

/* A new module that defines what machine.h declares. */
LLVMModuleRef description_module(const struct description *description, LLVMContextRef context,
                                 GError **error);

bool description_l1(const struct target *target, struct l1_shape *l1, GError **error);
