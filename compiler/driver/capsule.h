/* What an object file carries of its source, in a section that the linker drops, so that files
 * compiled apart can be analysed together. */
#pragma once

#include "compiler/ir/program.h"

#include <gelf.h>

struct capsule {
    struct unit unit;
    const char *source; /* the text of the user's file */
    const char *folder; /* where it was compiled */
    bool is_spe;        /* written by hand for an SPE */
};

/* Does nothing to a file that is not an ELF object. */
void capsule_attach(const char *object_path, const struct capsule *capsule);

/* NULL for a foreign object, and for one that has been changed since, as by ld -r or objcopy. */
struct capsule *capsule_read(const void *object, size_t bytes);

/* Visits the external symbols that an object or shared library defines or uses. Says whether it was
 * such a file. */
typedef void symbol_visitor(const char *name, const GElf_Sym *symbol, void *data);
bool object_visit_symbols(const void *object, size_t bytes, symbol_visitor *visit, void *data);
