/* Lowering one function, or one static initializer, to the IR.
 *
 * Lowering an expression appends its side effects to the block at hand, in clang's order, and gives
 * an expression for its value that is right just after them. On meeting C that the IR cannot
 * express, lower_fail() abandons the innermost lower_attempt(), whose statement becomes opaque. */
#pragma once

#include "compiler/front/symbols.h"
#include "compiler/front/types.h"
#include "compiler/front/usage.h"

#include <setjmp.h>

/* Passes recurse over the IR, and compilers limit the nesting of what we print. */
enum { MOST_STATEMENT_DEPTH = 100, MOST_EXPRESSION_DEPTH = 200 };

/* Where lowering stands. An attempt that fails puts it back. */
struct position {
    struct stmt *out;                        /* the block that gets the statements */
    struct stmt *scope;                      /* the block in which a compound literal lives */
    struct stmt *break_exit, *continue_exit; /* NULL inside an opaque loop or switch */
    struct srcloc loc;
    int statement_depth, expression_depth;
    jmp_buf *on_failure;
    bool in_library_macro; /* a statement expression that declares a reserved name */

    /* Post-increments in `whole` that would go to `deferring_for` may go to `deferred`. */
    CXCursor whole;
    struct stmt *deferring_for, *deferred;
};

struct lowering {
    struct symbols *symbols;
    struct source *source;
    struct function *function; /* NULL at file scope, and then there is no usage */
    struct usage usage;
    GHashTable *locals;  /* declaration to struct var, static ones too */
    GHashTable *lengths; /* declaration or cast to struct lengths */
    GHashTable *stable;  /* set of struct var; see usage_is_stable() */
    struct position at;
};

/* lower.c */
void lower_function(struct symbols *symbols, CXCursor definition);
void lower_file_variable(struct symbols *symbols, CXCursor definition);
typedef void lowering_step(struct lowering *l, CXCursor cursor, void *data);
/* Appends all that the step makes, or nothing. */
bool lower_attempt(struct lowering *l, lowering_step *step, CXCursor cursor, void *data);
_Noreturn void lower_fail(struct lowering *l);
struct stmt *lower_emit(struct lowering *l, struct stmt *stmt);
/* Makes `block` the one at hand, and returns the one that was. */
struct stmt *lower_switch_to(struct lowering *l, struct stmt *block);
void lower_splice(struct stmt *into, const struct stmt *block);
struct expr *lower_temporary(struct lowering *l, const char *name, struct type *type);
/* NULL for a local that was declared inside an opaque statement. */
struct var *lower_variable(struct lowering *l, CXCursor declaration);
/* Adds the variables and functions that are named at or below the cursor. */
void lower_mentions(struct lowering *l, CXCursor cursor, GPtrArray *mentions);
/* Appends an opaque statement that mentions nothing yet. */
struct stmt *lower_emit_opaque(struct lowering *l);

/* declaration.c */
void lower_declaration(struct lowering *l, CXCursor declaration);
/* Returns the variable that the caller's argument goes to. */
struct var *lower_parameter(struct lowering *l, CXCursor declaration, struct type *passed);

/* initializer.c */
void lower_initializer(struct lowering *l, struct expr *object, CXCursor initializer);
/* Sets `initial`, if all the values are constants. */
bool lower_initial_values(struct lowering *l, struct var *var, CXCursor initializer);
void lower_static_initializer(struct lowering *l, struct var *var, CXCursor declaration);

/* statement.c */
void lower_statement(struct lowering *l, CXCursor statement);
/* The same, where no kernel can take its place. */
void lower_part_of_statement(struct lowering *l, CXCursor part);
/* Fills an empty block, which is also the scope. */
struct stmt *lower_body(struct lowering *l, struct stmt *block, CXCursor statement);
/* Appends a statement that stands for the whole text of `cursor`. */
void lower_emit_whole(struct lowering *l, struct stmt *stmt, CXCursor cursor);
/* Lowers what the opaque statement that was just appended holds. */
void lower_opaque_child(struct lowering *l, struct stmt *opaque, CXCursor statement);

/* loop.c */
void lower_loop(struct lowering *l, CXCursor loop);
/* Lists the loops at or below the cursor, which are not lowered, as serial for this reason. */
void lower_note_loops(struct lowering *l, CXCursor cursor, const char *reason);

/* jump.c */
void lower_switch(struct lowering *l, CXCursor statement);
/* The statements of a compound statement, or all but its last. */
void lower_sequence(struct lowering *l, CXCursor compound, struct cursors statements);
void lower_label(struct lowering *l, CXCursor label);
void lower_jump(struct lowering *l, CXCursor jump);

/* value.c */
struct expr *lower_value(struct lowering *l, CXCursor expression);
/* A scalar to compare with zero. */
struct expr *lower_condition(struct lowering *l, CXCursor expression);
/* For its side effects alone. */
void lower_effects(struct lowering *l, CXCursor expression);
struct expr *lower_convert(struct lowering *l, struct type *type, struct expr *value);
/* The operand that _Generic or __builtin_choose_expr picks, through any parentheses. */
CXCursor lower_unwrap(struct lowering *l, CXCursor expression);

/* operator.c; with `used` false the result may be NULL */
struct expr *lower_unary(struct lowering *l, CXCursor expression, bool used);
struct expr *lower_binary(struct lowering *l, CXCursor expression, bool used);
struct expr *lower_conditional(struct lowering *l, CXCursor expression, bool used);

/* complex.c; values of a complex type are lvalues */
struct expr *complex_part(struct expr *value, bool is_imaginary);
struct expr *complex_of(struct lowering *l, struct expr *real, struct expr *imaginary);
/* In these two, one side may be real. */
struct expr *complex_convert(struct lowering *l, struct type *type, struct expr *value);
struct expr *complex_arithmetic(struct lowering *l, enum op op, struct expr *left,
                                struct expr *right);
struct expr *complex_negate(struct lowering *l, struct expr *value, bool is_conjugate);
/* The value of a library function that only picks or joins parts; NULL for any other. */
struct expr *complex_call(struct lowering *l, const char *name, const GPtrArray *arguments);

/* call.c */
struct expr *lower_call(struct lowering *l, CXCursor call, bool used);
struct expr *lower_builtin_call(struct lowering *l, const char *name, struct type *result,
                                GPtrArray *arguments, bool used);

/* place.c */
/* For a variable-length array, its first flat element. */
struct expr *lower_place(struct lowering *l, CXCursor lvalue);
/* The value of an lvalue: an array decays. */
struct expr *lower_load(struct lowering *l, CXCursor lvalue);
struct expr *lower_address(struct expr *place);
/* pointer + count, where `cursor` is the pointer's expression */
struct expr *lower_advance(struct lowering *l, CXCursor cursor, struct expr *pointer,
                           struct expr *count);
struct expr *lower_pointee_bytes(struct lowering *l, CXCursor pointer);

/* lengths.c */
/* Evaluates the lengths in the type of a declaration or cast, if it has variable ones. `spelling`
 * names an object of that type, or is NULL. */
void lower_lengths(struct lowering *l, CXCursor owner, const char *spelling);
/* The flat elements of `array`, a variable-length part of the type of `cursor`; 1 for any other. */
struct expr *lower_flat_count(struct lowering *l, CXCursor cursor, CXType array);
struct expr *lower_variable_sizeof(struct lowering *l, CXCursor expression);

/* sequence.c */
/* The point that has been reached in the block at hand. */
guint lower_mark(const struct lowering *l);
/* What `value` gave at the mark, whatever has been appended since. Later marks go stale. */
struct expr *lower_hold(struct lowering *l, struct expr *value, guint mark);
/* The same for where an lvalue is. */
struct expr *lower_hold_place(struct lowering *l, struct expr *place, guint mark);
void lower_store(struct lowering *l, struct expr *place, struct expr *value);
/* Lets the post-increments of a full expression wait in the block that this returns. */
struct stmt *lower_begin_deferring(struct lowering *l, CXCursor whole);
void lower_end_deferring(struct lowering *l);
bool lower_may_defer(struct lowering *l, CXCursor operand, const struct expr *place);
