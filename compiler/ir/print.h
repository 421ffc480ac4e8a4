/* The IR as C. A printer writes one file: it gives every variable, function and record a name of
 * its own there, and collects the declarations that the printed code needs. Scalar code comes out
 * as gnu99 that gcc 4.1 takes. Returned strings live in the arena. */
#pragma once

#include "compiler/ir/print_literal.h"
#include "compiler/ir/program.h"

#include <stdio.h>

/* Short, as a user would write it, for messages. Not exact: casts are left out. */
const char *expr_text(struct expr *expr);
void stmt_dump(FILE *stream, struct stmt *stmt);

struct printer;

struct printer_options {
    bool line_directives;
    /* Local variables appear as the user's code spells them, for text that goes into that code. */
    bool spellings;
    /* A read of a small constant table goes to a copy in this file, where it can be folded. */
    bool copies_constants;
    /* Library calls need not give the same bits as in the user's code. */
    bool fast_math;
    /* The text is OpenCL C, which has more keywords, and whose long has 64 bits. */
    bool opencl;
    /* Tried first on each statement, and says whether it has printed it. It must print every
     * STMT_PARALLEL and STMT_ORDERED. */
    bool (*statement)(struct printer *printer, struct stmt *stmt, void *data);
    /* The linker's name for a variable or function that has internal linkage in the user's code. */
    const char *(*var_symbol)(struct var *var, void *data);
    const char *(*function_symbol)(struct function *function, void *data);
    void *data;
};

struct printer *printer_new(const struct printer_options *options);
void printer_free(struct printer *printer);

/* The types, external names and helpers that all the text so far needs, to stand before it. */
const char *printer_declarations(struct printer *printer);

/* Printed names never start with weft_, so an emitter's own names should. */
const char *printer_name(struct printer *printer, struct var *var);
/* From now on the variable appears as `lvalue`, such as "(*sum)", and is not declared for the file
 * even if it is static. NULL gives it its name back. Returns the binding that this replaces. */
const char *printer_bind(struct printer *printer, struct var *var, const char *lvalue);

/* Such as "double (*name)[8]"; with an empty name, the type alone. */
const char *printer_declarator(struct printer *printer, struct type *type, const char *name);
const char *printer_type(struct printer *printer, struct type *type);
/* A value that can stand as an argument, or to the right of `=`. */
const char *printer_expr(struct printer *printer, struct expr *expr);
const char *printer_lvalue(struct printer *printer, struct expr *lvalue);

/* Statements go to the innermost open text, which starts unindented. */
void printer_begin(struct printer *printer);
const char *printer_end(struct printer *printer);

/* One line. It is indented by the braces that start and end the lines before it. */
void printer_line(struct printer *printer, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Says which of the user's lines the lines from here on stand for. */
void printer_locate(struct printer *printer, struct srcloc loc);
void printer_stmt(struct printer *printer, struct stmt *stmt);
/* The same, but a block comes without its braces. */
void printer_contents(struct printer *printer, struct stmt *stmt);
