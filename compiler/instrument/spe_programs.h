/* Works out which of a hand-written job's SPE files make which program, and under what name. */
#pragma once

#include "compiler/instrument/llvm.h"

struct spe_file {
    const char *symbol; /* of its program; NULL if it was given none */
    LLVMModuleRef module;
};

struct spe_program {
    char *symbol, *name;
    LLVMModuleRef module;
};

/*
 * Links the files, which stay the caller's, into programs. `main_modules` are the PPE's: their
 * declarations give unnamed programs their handles. Returns an array of struct spe_program, whose
 * modules belong to the files' context.
 */
GPtrArray *spe_programs_link(GPtrArray *files, GPtrArray *main_modules, GError **error);
