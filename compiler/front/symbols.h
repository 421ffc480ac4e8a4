/* Linking: which function or variable of the whole program a declaration names.
 *
 * Every unit's definitions are entered before any code is lowered, so a name has the type of its
 * definition wherever it is used. */
#pragma once

#include "compiler/front/front.h"
#include "compiler/front/source.h"

struct symbols {
    struct program *program;
    const struct front_options *options;
    GHashTable *functions, *variables; /* by symbol; an internal one's has its unit in front */
    GHashTable *strengths;             /* function or variable to that of its best definition */
    GHashTable *unusable;              /* set of the functions and variables that only the user's
                                          own text can name, such as thread-locals and aliases */
    GHashTable *named;                 /* set of the names in assembly code and attributes */

    /* Of the unit at hand */
    struct source *source;
    GHashTable *resolved; /* declaration to function or variable */
    GArray *wanted;       /* of CXCursor: definitions that are in use and not yet lowered */
};

struct symbols *symbols_new(struct program *program, const struct front_options *options);
void symbols_enter_unit(struct symbols *symbols, struct source *source);
/* Takes note of a declaration at file scope. */
void symbols_survey(struct symbols *symbols, CXCursor declaration);
/* Decides what escapes, once all units are lowered. */
void symbols_finish(struct symbols *symbols);

struct function *symbols_function(struct symbols *symbols, CXCursor declaration);
/* Of one that has linkage. */
struct var *symbols_variable(struct symbols *symbols, CXCursor declaration);
/* A variable with what its declaration says, that is in no list yet. */
struct var *symbols_new_variable(const struct symbols *symbols, CXCursor declaration);
/* In bytes; 0 if the declaration asks for none, and -1 if we cannot tell which. */
int symbols_alignment(const struct symbols *symbols, CXCursor declaration);

bool symbols_defines_variable(CXCursor declaration);
/* Whether this definition is certainly the one that the program will use. */
bool symbols_is_final(const struct symbols *symbols, CXCursor definition);
/* Whether a function's definition is lowered only if something names it. */
bool symbols_is_on_demand(const struct symbols *symbols, CXCursor definition);
/* Lets everything escape whose name is a word of the text. */
void symbols_escape_words(struct symbols *symbols, const char *text, size_t length);
