/* Whether the iterations of a counted loop can run in any order, or side by side. */
#pragma once

#include "compiler/analysis/guard.h"

enum carry_kind {
    CARRY_REDUCTION, /* x = x op e on integers, where nothing else uses x */
    CARRY_EXTREMUM,  /* if (e op x) { x = e; companions = ...; } */
    CARRY_LAST,      /* set and not read, or set before it is read; the last value survives */
};

/* A register variable whose value passes from one iteration to the next, or out of the loop, in
 * a way that can be rebuilt from partial results. */
struct carry {
    struct var *var;
    enum carry_kind kind;
    enum op op;            /* a reduction's operator; an extremum's comparison */
    GPtrArray *companions; /* of struct var: set along with an extremum, as in an arg-min */
};

/* An object that iterations share by name only. */
struct private_object {
    struct var *var;
    enum op op; /* OP_NONE for scratch that is dead after each iteration; else a histogram */
};

struct independence {
    bool holds;          /* given the guard, and apart from the carries and private objects */
    struct guard *guard; /* to run on entry to the loop */
    GPtrArray *carries, *private_objects;
    const char *reason, *advice; /* when it does not hold */
};

/* For a STMT_FOR in normal form. The result lives in the arena. */
struct independence *dependence_test(struct stmt *loop);
