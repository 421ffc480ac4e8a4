/* What one kind of core takes for each operation, from a group of the target file. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum { MAX_PIPES = 8, ALL_PIPES = MAX_PIPES };

enum operation_kind {
    /* These have a vector form too. */
    OPERATION_INTEGER,
    OPERATION_SHIFT,
    OPERATION_SELECT,
    OPERATION_SHORT_MULTIPLY, /* of 16-bit factors */
    OPERATION_MULTIPLY,
    OPERATION_DIVIDE,
    OPERATION_FLOAT,
    OPERATION_FLOAT_DIVIDE,
    OPERATION_DOUBLE,
    OPERATION_DOUBLE_DIVIDE,
    OPERATION_SQUARE_ROOT,
    OPERATION_CONVERT,
    OPERATION_LOAD,
    OPERATION_STORE,
    OPERATION_UNALIGNED_LOAD,  /* vector form only */
    OPERATION_UNALIGNED_STORE, /* vector form only */
    OPERATION_SHUFFLE,         /* vector form only */
    /* These do not. */
    OPERATION_LANE, /* moves a scalar into or out of a vector */
    OPERATION_ADDRESS,
    OPERATION_ATOMIC,
    OPERATION_BRANCH,
    OPERATION_CALL,
    /* A target may price these apart from the kinds above that they belong to. */
    OPERATION_HIGH_MULTIPLY, /* the upper word of a product */
    OPERATION_FLOAT_MULTIPLY,
    OPERATION_DOUBLE_MULTIPLY,
    OPERATION_FLOAT_COMPARE, /* of either width */
    OPERATION_FLOAT_RESIZE,
    OPERATION_STEPPED_MULTIPLY, /* of a loop's counter, which a back end turns into a sum */
    OPERATION_OFFSET,           /* adds a constant to an address; free unless it is priced */
    OPERATION_KINDS
};

struct operation {
    bool exists;
    int pipe; /* or ALL_PIPES */
    int latency_cycles, hold_cycles;
};

enum predictor {
    PREDICTOR_PERFECT,
    PREDICTOR_STATIC,  /* a loop goes round; another branch goes its likely way */
    PREDICTOR_COUNTER, /* loops as above; two bits of history for each other branch */
};

struct pipes {
    int issue_width, pipe_count, units[MAX_PIPES];
    bool in_order, truncates_float;
    bool inexact_vector_floats; /* only code that may change its results uses them */
    int word_bits, vector_bits;
    int registers, vector_registers; /* the second is 0 where all values share the first */
    enum predictor predictor;
    int mispredict_cycles, copy_bytes_per_cycle;
    struct operation scalar[OPERATION_KINDS], vector[OPERATION_KINDS];
    GHashTable *library; /* a function's name to its cycles */
};

bool pipes_load(struct pipes *pipes, GKeyFile *file, const char *group, GError **error);
void pipes_clear(struct pipes *pipes);

/* The cycles of a library function, or of the double variant of a float one; 0 if unknown. */
int pipes_library_cycles(const struct pipes *pipes, const char *name);
