/* What the printer's files share. */
#pragma once

#include "compiler/ir/print.h"

enum print_style {
    PRINT_EXACT,
    PRINT_DUMP,  /* exact, but without what only a compiler needs */
    PRINT_BRIEF, /* for messages */
};

struct print_text {
    GString *text;
    int depth;
    struct srcloc loc;  /* that the next line stands for */
    struct srcloc next; /* where a C compiler would take the next line to be */
    struct stmt *loop;  /* the innermost one */
    struct print_text *outer;
};

struct printer {
    struct printer_options options;
    enum print_style style;
    struct print_text *open;

    GHashTable *names;    /* variable, function, field or type -> its name */
    GHashTable *taken;    /* name -> how often it has been asked for */
    GHashTable *bindings; /* variable -> lvalue */
    GHashTable *copies;   /* constant variable -> the name of its copy */
    GHashTable *labels;   /* statement -> the label after it */
    GHashTable *helpers;  /* the names of those defined */
    GPtrArray *records;   /* all that were named */
    GString *typedefs, *externals;
};

/* A name like `wanted` that nothing else in the file has. Those for the file's scope end in an
 * underscore, which keeps them from the compiler's built-in functions and from what headers
 * declare. */
const char *print_unique_name(struct printer *printer, const char *wanted, bool file_scope);
const char *print_field_name(struct printer *printer, const struct field *field);
void print_record_definitions(struct printer *printer, GString *out);

/* These declare what they name, on first use. */
const char *print_var(struct printer *printer, struct var *var);
const char *print_function(struct printer *printer, struct function *function);
const char *print_pure_function(struct printer *printer, struct function *function);
const char *print_helper(struct printer *printer, enum op op, struct type *type);
/* The name of the file's copy of a constant, or NULL if it has none. */
const char *print_constant_copy(struct printer *printer, struct var *var);

const char *print_callee(struct printer *printer, struct expr *callee);
const char *print_arguments(struct printer *printer, int count, struct expr *const *arguments);
/* An operand that binds more tightly than a comparison. */
const char *print_bound(struct printer *printer, struct expr *expr);
