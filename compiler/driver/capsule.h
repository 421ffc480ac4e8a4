/* What an object file carries of its source, in a section that the linker drops, so that files
 * compiled apart can be analysed together. */
#pragma once

#include "compiler/ir/program.h"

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

/* Adds to a set of names the external symbols that an object or shared library defines or uses;
 * without `functions`, not the functions that it defines. Says whether it was such a file. */
bool object_add_symbols(const void *object, size_t bytes, bool functions, GHashTable *names);
