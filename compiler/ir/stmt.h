/* Statements: a structured tree that passes change in place. A node has one parent.
 * A local variable is in scope from its STMT_DECLARE to the end of that block, and is a new,
 * uninitialized object each time the declaration is reached. */
#pragma once

#include "compiler/ir/arena.h"
#include "compiler/ir/expr.h"

struct srcloc {
    const char *file; /* interned */
    int line, column;
};

/* #pragma scm opt_reuseable or opt_notreuseable */
struct array_hint {
    struct var *var;
    bool is_reused;
};

/* One loop of the user's source, with its verdict. Copies of the loop share it. */
struct source_loop {
    struct srcloc loc;
    struct function *function;
    bool parallel;
    GPtrArray *transforms; /* static strings, each once */
    const char *reason, *advice;
    const char *fabric; /* why it runs in the target's fabric, or does not */
    double cycles;      /* estimated, over the whole run */
    struct expr *span;  /* from a `for` loop's first value to its bound, as written; or NULL */
    int text_begin;     /* its offset in the unit's text */
    GPtrArray *hints;   /* of struct array_hint, the innermost first; or NULL */
    bool is_element;    /* #pragma scm element: one run of it is a block's work */
};

enum loop_claim { CLAIM_NONE, CLAIM_PARALLEL, CLAIM_SERIAL }; /* #pragma weft ... */

enum stmt_kind {
    STMT_BLOCK,   /* children */
    STMT_DECLARE, /* var; value: the element count of a variable-length array */
    STMT_ASSIGN,  /* target = value; a whole record too */
    STMT_CALL,    /* [target =] value(arguments...); the target is a local variable */
    STMT_IF,      /* if (value) body else otherwise; both are blocks */
    STMT_WHILE,   /* while (value) body, or with tests_last do body while (value) */
    STMT_FOR,     /* for (var = lower; var < upper; var += step) body; see below */
    STMT_LEAVE,   /* jumps to just after `exit`, an enclosing block or loop */
    STMT_RETURN,  /* value, or NULL */
    STMT_OPAQUE,  /* C that the IR cannot express; see below */
    /* The rest are made by the planner only. */
    STMT_EVALUATE, /* [target =] value, a primitive that may have effects */
    STMT_PARALLEL, /* see below */
    STMT_ORDERED,  /* body; see below */
};

/* STMT_FOR declares its own counter, which nothing assigns. Its bounds have the counter's type and
 * the same value throughout the loop, and its step is positive. The front end makes none.
 *
 * STMT_OPAQUE may do anything to memory, and to the variables and functions in `arguments` (as
 * EXPR_VAR and EXPR_FUNCTION), and control may enter or leave it anywhere. Its `children` are the
 * statements inside that the IR does express; they run in any order, any number of times.
 *
 * STMT_PARALLEL cuts [lower, upper) into pieces and runs `body` once for each, on any cores, with
 * `var` and `end` (type_index(), declared by the statement) set to the piece's bounds. Pieces start
 * in order, so one may wait for an earlier one. What the body declares is its own; all else is
 * shared. Control leaves the body only at its end.
 *
 * STMT_ORDERED stands in a parallel body, where each piece reaches it exactly once. Pieces pass
 * through it one at a time: in their order, or with `any_order` as they come. */

enum schedule {
    SCHEDULE_STATIC,  /* one piece for each core, the same on every sweep */
    SCHEDULE_GUIDED,  /* shrinking pieces, for iterations of uneven cost */
    SCHEDULE_DYNAMIC, /* pieces of exactly `grain` iterations */
    SCHEDULE_TASKS,   /* single iterations, whose own parallel statements idle cores join */
};

struct stmt {
    enum stmt_kind kind;
    struct srcloc loc;
    /* Byte offsets in the unit's text of the one whole C statement that this node stands for, or 0
     * and 0. Such a statement can be replaced by a kernel. Copies have none. */
    int text_begin, text_end;

    GPtrArray *children;           /* of struct stmt */
    struct stmt *body, *otherwise; /* blocks */
    struct stmt *exit;
    struct var *var, *end;
    struct expr *target, *value, *lower, *upper;
    GPtrArray *arguments; /* of struct expr */
    int64_t step;

    /* A call on the way to ending the program because memory ran out. When that happens is not
     * for a program to rely on, so the call constrains no order. */
    bool is_last_resort;

    bool is_unfused; /* a block of the nests that run where the guard of their fusion fails */

    /* Loops */
    struct source_loop *origin; /* NULL for a loop that the planner made */
    enum loop_claim claim;
    bool tests_last;
    bool is_inlined;
    bool is_stage;         /* holds only some of the statements of its origin */
    bool shares_no_memory; /* between iterations, by the guard of a loop around it */
    const char *pragma;    /* printed as `#pragma clang loop ...` for clang */

    /* STMT_PARALLEL and STMT_ORDERED */
    enum schedule schedule;
    struct expr *grain;  /* every piece but the last is a multiple of this; type_index() */
    struct expr *cycles; /* estimated work in all, a double, or NULL for plenty. With too little,
                            one core runs all the pieces. */
    bool any_order;
    bool is_doubtful;        /* its ordered parts take data of their own from core to core */
    struct staging *staging; /* how the pieces run from a scratchpad, or NULL; see scratchpad.h */
};

struct stmt *stmt_new(enum stmt_kind kind, struct srcloc loc);
struct stmt *stmt_block(struct srcloc loc);
struct stmt *stmt_declare(struct srcloc loc, struct var *var);
/* Casts a scalar value to the target's type. */
struct stmt *stmt_assign(struct srcloc loc, struct expr *target, struct expr *value);
struct stmt *stmt_evaluate(struct srcloc loc, struct expr *target, struct expr *primitive);
/* These wrap a body that is not a block in one; NULL is an empty block. */
struct stmt *stmt_if(struct srcloc loc, struct expr *condition, struct stmt *body,
                     struct stmt *otherwise);
struct stmt *stmt_while(struct srcloc loc, struct expr *condition, struct stmt *body);
struct stmt *stmt_for(struct srcloc loc, struct var *counter, struct expr *lower,
                      struct expr *upper, int64_t step, struct stmt *body);
/* With new `var` and `end`, an empty body and a grain of 1. */
struct stmt *stmt_parallel(struct srcloc loc, struct expr *lower, struct expr *upper,
                           enum schedule schedule);
struct stmt *stmt_ordered(struct srcloc loc, struct stmt *body, bool any_order);
struct stmt *stmt_leave(struct srcloc loc, struct stmt *exit);

void block_append(struct stmt *block, struct stmt *stmt);
void block_insert(struct stmt *block, guint at, struct stmt *stmt);
struct stmt *block_at(const struct stmt *block, guint at);
struct stmt *block_last(const struct stmt *block); /* NULL if it is empty */
/* Appends `T name; name = value;` and returns the new variable. */
struct expr *block_let(struct stmt *block, const char *name, struct expr *value);

/* Moves the statement to a new node, which it returns, and leaves an empty block in its place: the
 * way to wrap or replace a statement without knowing its parent. Jumps out of it follow the move.
 */
struct stmt *stmt_detach(struct stmt *stmt);

/* A deep copy with new variables for those that it declares. */
struct stmt *stmt_clone(const struct stmt *stmt);
/* `copies` maps variables and statements to what stands for them in the copy, and is added to. */
struct stmt *stmt_clone_with(const struct stmt *stmt, GHashTable *copies);
void stmt_redirect_jumps(struct stmt *tree, const struct stmt *from, struct stmt *to);

bool stmt_is_loop(const struct stmt *stmt);
/* Of a counted loop or a parallel statement: upper - lower, in 64 bits. */
struct expr *loop_span(const struct stmt *loop);
/* A counted loop's iterations, in 64 bits. It holds only where lower < upper. */
struct expr *loop_trips_if_entered(const struct stmt *loop);

/* The statements directly inside, in order; NULL past the last. */
struct stmt *stmt_child(const struct stmt *stmt, guint at);
#define FOR_EACH_STMT(child, parent)                                                               \
    for (struct stmt * child, *child##_once = (void *)1; child##_once; child##_once = NULL)        \
        for (guint child##_at = 0; (child = stmt_child(parent, child##_at)); child##_at++)

/* Whether `test` holds for any statement of the tree, tried parents first. */
typedef bool stmt_test(struct stmt *stmt, void *data);
bool stmt_any(struct stmt *tree, stmt_test *test, void *data);
/* Tests for stmt_any: its target is in memory; the user claims that it is parallel. */
stmt_test stmt_is_store, stmt_is_claimed_parallel;
bool stmt_contains(struct stmt *tree, const struct stmt *part);
/* Of the child that holds `part`; the number of children if none does. */
guint block_position_of(const struct stmt *block, const struct stmt *part);
bool stmt_contains_kind(struct stmt *tree, enum stmt_kind kind);
bool stmt_contains_loop(struct stmt *tree);
/* The function that a STMT_CALL calls by its name; NULL for any other statement. */
struct function *stmt_callee(const struct stmt *stmt);
bool stmt_calls_name_starting(const struct stmt *stmt, const char *prefix);
/* Calls of a function by its name. `last`, if not NULL, is set to the last of them. */
bool stmt_calls(const struct stmt *stmt, const struct function *function);
/* Whether a call passes the same pointer twice. */
bool stmt_repeats_pointer(const struct stmt *call);
int stmt_count_calls(struct stmt *tree, const struct function *function, struct stmt **last);
/* Whether anything inside jumps to `exit`. */
bool stmt_jumps_to(struct stmt *tree, const struct stmt *exit);
/* Whether a jump may leave a block that holds `part`. */
bool stmt_may_skip(struct stmt *tree, const struct stmt *part);
/* Whether control comes to `later` only by way of `earlier`: of all its runs in the counted loops
 * that hold it and not `later`, and of its first in any other such loop. */
bool stmt_dominates(struct stmt *tree, const struct stmt *earlier, const struct stmt *later);
/* Whether a jump or a return inside goes further than the tree's own end. */
bool stmt_jumps_out(struct stmt *tree);
/* Statements and expression nodes: a measure of code size. */
int stmt_weight(struct stmt *tree);
/* The size of all the variables of fixed size that the tree declares. */
int64_t stmt_stack_bytes(struct stmt *tree);

/* Over the expressions of one statement, without those of the statements inside it. */
void stmt_map_own(struct stmt *stmt, expr_replacer *replace, void *data);
bool stmt_any_own(struct stmt *stmt, expr_test *test, void *data);
void stmt_visit_own_reads(struct stmt *stmt, read_visitor *visit, void *data);
/* Over those of the whole tree. */
void stmt_map(struct stmt *tree, expr_replacer *replace, void *data);
bool stmt_any_expr(struct stmt *tree, expr_test *test, void *data);
void stmt_replace(struct stmt *tree, struct expr *part, struct expr *value);
/* The same, but not where the lvalue's address is taken. */
void stmt_replace_value(struct stmt *tree, struct expr *lvalue, struct expr *value);
void stmt_substitute(struct stmt *tree, struct var *var, struct expr *value);
bool stmt_mentions(struct stmt *tree, const struct var *var);
/* Whether the variable itself, or a part of it, is the target of a statement. */
bool stmt_assigns(struct stmt *tree, const struct var *var);
/* For expr_any: the node is a variable that this tree assigns. */
expr_test expr_is_assigned_in;

/* The variables, static ones too, that the tree uses and does not declare, in order of first use.
 * The caller frees the array. */
GPtrArray *stmt_free_vars(struct stmt *tree);
/* Sets of struct var, which the caller frees. Counters count as declared, not as assigned. */
GHashTable *stmt_declared_vars(struct stmt *tree);
GHashTable *stmt_assigned_registers(struct stmt *tree);
