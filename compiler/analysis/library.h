/* What the functions of the C library touch. One that is not listed may do anything. */
#pragma once

#include "compiler/ir/program.h"

enum library_kind {
    LIBRARY_PURE,     /* a function of its arguments' values */
    LIBRARY_MATH,     /* the same, but it may set errno */
    LIBRARY_MEMORY,   /* touches what its arguments point to, and nothing else */
    LIBRARY_ALLOCATE, /* gives new memory */
    LIBRARY_ORDERED,  /* also has hidden state: streams, the random seed, the clock */
    LIBRARY_ABORT,    /* ends the program without running any of its code */
};

struct library_function {
    const char *names; /* separated by spaces */
    enum library_kind kind;
    /* A letter for each argument, the last one repeating: r if it reads what that points to, w if
     * it writes, m for both, n for a factor of the number of bytes that it touches there, c for a
     * function that it calls with pointers into the first argument, and - otherwise. */
    const char *arguments;
    bool returns_argument; /* a pointer into the first one */
    bool copies_pointers;  /* from the second argument's memory to the first's */
};

/* NULL for a function that the program defines, or that we do not know. */
const struct library_function *library_lookup(const struct function *function);
/* The same for the callee of a STMT_CALL, given its arguments. */
const struct library_function *library_callee(const struct stmt *call);
/* The function of the program's that the call calls back, or NULL. */
struct function *library_callback(const struct stmt *call);
char library_argument(const struct library_function *function, guint at);
/* The number of bytes touched, or NULL. */
struct expr *library_byte_count(const struct stmt *call);
/* Whether the function is the library's, and is one of `names`, which spaces separate. */
bool library_is_one_of(const struct function *function, const char *names);
/* The same for the callee of any statement. */
bool stmt_calls_library(const struct stmt *stmt, const char *names);
