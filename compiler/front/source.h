/* One unit as libclang parsed it, and what only its text and flags tell: pragmas, attributes and
 * punctuation. */
#pragma once

#include "compiler/front/cursor.h"
#include "compiler/ir/program.h"

enum pragma { PRAGMA_PARALLEL = 1, PRAGMA_SERIAL = 2, PRAGMA_OPENMP = 4 };

struct source {
    struct unit *unit;
    CXTranslationUnit parsed;
    GHashTable *pragmas;  /* from the offset of the next token to a set of enum pragma */
    bool wraps;           /* signed arithmetic does */
    const char *obstacle; /* a flag or pragma that gives its code a meaning that the IR lacks */
    bool has_weak_pragma;
    char *own_text; /* the unit's text, once we have changed it */
};

/* NULL if libclang finds an error. */
struct source *source_open(CXIndex index, struct unit *unit);
void source_close(struct source *source);

/* The offset of the first token from `offset` on. */
int source_next_token(const struct source *source, int offset);
bool source_starts_with(const struct source *source, CXCursor cursor, const char *text);
const char *source_text(const struct source *source, CXCursor cursor);
/* Just past a statement, with its semicolon. */
int source_statement_end(const struct source *source, CXCursor statement);
/* Just past a variable's declarator, before any attribute or initializer. */
int source_declarator_end(const struct source *source, CXCursor variable);
/* Overwrites the keyword in the unit's text, so that a kernel can be given the address. */
void source_drop_register(struct source *source, CXCursor variable);
/* The set of enum pragma that stand right before a token. */
unsigned source_pragmas_at(const struct source *source, int offset);

/* The text of the first attribute of a declaration that has one of the names, which are separated
 * by spaces; or NULL. */
const char *source_attribute(const struct source *source, CXCursor declaration, const char *names);
