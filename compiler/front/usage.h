/* What a function does with its locals and labels, found before any of it is lowered. */
#pragma once

#include "compiler/front/cursor.h"

struct label_usage {
    int first_goto, last_goto; /* offsets in the text */
    bool address_taken;        /* by &&label or asm goto */
    struct stmt *exit;         /* the block that a goto to it leaves, if there is one */
};

struct usage {
    GHashTable *assigned, *addressed; /* sets of declarations */
    GHashTable *declarations;         /* interned name to how many things have it */
    GHashTable *other_uses;           /* array to how often it is named but to read an element */
    GHashTable *labels;               /* label to struct label_usage; absent if nothing names it */
};

struct usage usage_find(CXCursor function);
void usage_free(struct usage *usage);

/* Whether a local keeps its first value, and its name means it wherever it is in scope. */
bool usage_is_stable(const struct usage *usage, CXCursor declaration);
/* Whether all that the function does with an array is to read its elements. */
bool usage_is_table(const struct usage *usage, CXCursor declaration);
