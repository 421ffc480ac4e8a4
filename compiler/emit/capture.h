/* How code that has moved to a function of its own reaches the local variables that it left behind.
 * They arrive in a record, never as arguments, since some may have no value yet. */
#pragma once

#include "compiler/ir/print.h"

enum passing {
    PASS_VALUE,   /* a scalar that only its name reaches */
    PASS_COPY,    /* a small record of that kind: its address is passed, and it is copied */
    PASS_ADDRESS, /* anything else */
};

struct capture {
    struct var *var;
    enum passing passing;
    bool assigned;
    const char *outer_binding;
};

/* The free local variables of `body`, as struct capture. The caller frees the array. */
GPtrArray *captures_of(struct stmt *body);

/* A statement that copies a scalar which may have no value. */
const char *capture_copy(const struct type *type, const char *to, const char *from);

/* Prints what makes the variable usable, given the lvalue of its member of the record. */
void capture_open(struct printer *printer, struct capture *capture, const char *member);
/* Ends that, where the function ends. */
void capture_close(struct printer *printer, struct capture *capture);
