/* What goes into a link. The linker says which objects it selects; those that carry a capsule are
 * the program's units, and the others tell which symbols unseen code can reach. */
#pragma once

#include "compiler/driver/capsule.h"
#include "compiler/driver/options.h"
#include "compiler/driver/process.h"
#include "compiler/front/front.h"

struct input {
    struct capsule *capsule;         /* NULL for a foreign object */
    const struct argument *argument; /* that names it, or its archive */
    const char *path;                /* NULL for a member that has not been extracted */
    const char *member;              /* its name in an archive, or NULL */
    const void *contents;            /* of a member */
    size_t bytes;
    bool replaced;
    const char *replacement;
};

struct inputs {
    const struct options *options;
    GPtrArray *selected; /* of struct input, in the linker's order */
    GPtrArray *units;
    struct front_options reach;
    bool has_foreign_allocator; /* unseen code may define malloc */
    const GArray *outline; /* of the functions, for a simulator; NULL until the units are parsed */
};

/* Whether it is a function that a program may define in place of the C library's allocator. */
bool is_allocator(const char *name);

/* A clang command that links, before its inputs. */
struct command *link_command(const struct options *options);

/* Links the objects as they are into `output`. On failure, prints why and returns NULL. */
struct inputs *inputs_select(const struct options *options, const char *output);

/* Has `object`, or with NULL nothing, linked in place of the input. */
void input_replace(struct input *input, const char *object);

/* Appends the user's objects, libraries and linker options, with the replacements. */
void inputs_add_words(GPtrArray *words, const struct inputs *inputs);
