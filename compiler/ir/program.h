/* The whole program: its files, functions and variables. */
#pragma once

#include "compiler/ir/stmt.h"

/* One preprocessed C file. */
struct unit {
    int index;
    const char *path; /* of the user's file */
    const char *text; /* clang -E output, with line markers */
    size_t length;
    GPtrArray *flags; /* char *: those that it is compiled with */
};

enum storage {
    STORAGE_LOCAL,    /* parameters and the compiler's temporaries too */
    STORAGE_STATIC,   /* in a function or a file */
    STORAGE_EXTERNAL, /* one struct var for all files */
};

/* One scalar of a static initializer. Bytes that none covers are zero. */
struct initial_value {
    int64_t offset_bits;
    int width_bits;     /* 0 unless a bit-field */
    struct expr *value; /* a constant or an address */
};

struct var {
    int id;
    const char *name; /* not unique */
    struct type *type;
    struct srcloc loc;
    enum storage storage;
    int align; /* 0: the type's */
    bool is_const, is_restrict;
    /* Its address, or that of a part, is computed somewhere. Always so for an array. */
    bool address_taken;

    /* How the user's code spells its value, where it is in scope; NULL for a temporary. Usually the
     * name; for the frozen length of a variable-length array, a sizeof expression. */
    const char *spelling;
    const struct var *source; /* of a copy: the variable of the program that it was made from */

    /* Static storage */
    struct unit *unit;  /* that defines it; NULL if none does */
    const char *symbol; /* the linker's name, for an external one */
    bool escapes;       /* code that we cannot see may reach it by name */
    /* Of struct initial_value, by offset. NULL if not known: `mentions` then lists what the
     * initializer names, as EXPR_VAR and EXPR_FUNCTION. A local has it too, besides the
     * assignments that fill it, if it is a table of numbers that nothing changes later. */
    GArray *initial;
    GPtrArray *mentions;
    /* In a function: the offset in the unit's text just past its declarator; else 0. */
    int declarator_end;

    /* From the analyses */
    struct expr *constant; /* the value that every read gives, or NULL */
    struct expr *likely;   /* an integer that it probably holds, for cost estimates only */
    bool has_range;        /* every value that it is given is in [low, high] */
    int64_t low, high;
    bool is_hoisted;  /* holds a load that was moved out of a loop, and must not be put back */
    bool is_one_load; /* is given nothing else, and is read only where that load was made */
    bool counts_narrow_steps; /* a 64-bit counter of a loop that runs less than 2^32 times */
    /* Of a pointer that the site being planned does not change: the size of the block that it
     * starts, as an invariant of the site; or NULL. */
    struct expr *block_bytes;
    const struct source_loop *sole_user; /* the one loop that uses it, and runs only once */
};

struct function {
    int id;
    const char *name;
    const char *symbol; /* the linker's name, for an external one */
    struct type *type;
    struct srcloc loc;
    struct unit *unit;     /* that defines it; NULL for a library's */
    GPtrArray *parameters; /* of struct var */
    struct stmt *body;     /* NULL for a library's, or one that the linker may replace */
    bool is_static;
    bool is_inline; /* and not static: its unit need not define the symbol */
    bool escapes;   /* code that we cannot see may call it; main does too */
    bool no_return;

    /* From the analyses */
    struct summary *summary;
};

struct program {
    GPtrArray *units, *functions;
    GPtrArray *statics; /* of struct var: all with static storage */
    GPtrArray *loops;   /* of struct source_loop */
    /* Foreign objects or libraries, other than the C library, are linked in. */
    bool has_foreign_code;
    /* Assembly or an intrinsic, which the IR does not show, sets the floating-point modes. */
    bool loads_float_control;
    /* What the user has asked for and cannot have: whole lines, as clang prints its own. */
    GString *diagnostics;
    bool has_errors;
};

struct program *program_new(void);
struct function *function_new(const char *name, struct type *type);
/* A local temporary. */
struct var *var_new(const char *name, struct type *type);
/* A local like another, without a spelling. */
struct var *var_copy(const struct var *var);
/* A scalar that only its name can reach, so that no store through a pointer or call changes it. */
bool var_is_register(const struct var *var);

/* Adds a warning, or an error, after which no program is built. */
void program_complain(struct program *program, struct srcloc loc, bool is_error, const char *text);
/* Whether `test` holds for any node of what a static variable's initializer names. */
bool var_any_initial(const struct var *var, expr_test *test, void *data);

struct source_loop *program_add_loop(struct program *program, struct function *function,
                                     struct srcloc loc);
/* Records a transformation for the report; nothing happens for a loop without an origin. */
void loop_note_transform(const struct stmt *loop, const char *transform);
