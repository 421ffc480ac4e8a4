/* Loops.
 *
 *     for (init; condition; step) body      { init; while (condition) { { body } step } }
 *
 * A condition that only updates local scalars stays in the loop's head, where it can be counted:
 *
 *     while (n--) body                      { while (n) { n = n - 1; { body } } n = n - 1; }
 *     while (--n) body                      { n = n - 1; while (n) { { body } n = n - 1; } }
 *
 * Any other moves into the body: while (1) { effects; if (!condition) leave; { body } } */
#include "compiler/front/lower.h"

struct loop {
    CXCursor init, condition, step, body; /* null where absent */
    bool tests_last;

    struct expr *test;
    struct stmt *before_test, *after_test, *advance;
};

/* libclang leaves out the clauses that are absent, so we tell them apart by their punctuation. */
static struct loop split_loop(const struct source *source, CXCursor cursor)
{
    struct cursors parts = cursor_children(cursor);
    CXCursor none = clang_getNullCursor();
    if (cursor.kind == CXCursor_DoStmt)
        return (struct loop){ none, parts.at[1], none, parts.at[0], .tests_last = true };
    if (cursor.kind == CXCursor_WhileStmt)
        return (struct loop){ none, parts.at[0], none, parts.at[1], .tests_last = false };
    struct loop loop = { none, none, none, cursors_last(parts), .tests_last = false };
    int parenthesis = source_next_token(source, cursor_begin(cursor) + (int)sizeof "for" - 1);
    for (int i = 0; i < parts.count - 1; i++) {
        CXCursor clause = parts.at[i];
        if (i == 0 && source->unit->text[source_next_token(source, parenthesis + 1)] != ';')
            loop.init = clause;
        else if (source->unit->text[source_next_token(source, cursor_end(clause))] == ';')
            loop.condition = clause;
        else
            loop.step = clause;
    }
    return loop;
}

static void read_header(struct lowering *l, CXCursor cursor G_GNUC_UNUSED, void *data)
{
    struct loop *loop = data;
    loop->before_test = l->at.out = stmt_block(l->at.loc);
    loop->after_test = lower_begin_deferring(l, loop->condition);
    loop->test = clang_Cursor_isNull(loop->condition) ? expr_int(type_int(), 1)
                                                      : lower_condition(l, loop->condition);
    lower_end_deferring(l);
    loop->advance = l->at.out = stmt_block(l->at.loc);
    if (!clang_Cursor_isNull(loop->step))
        lower_effects(l, loop->step);
}

static bool only_updates_scalars(const struct stmt *block)
{
    FOR_EACH_STMT(child, block)
        if (child->kind != STMT_ASSIGN || child->target->kind != EXPR_VAR)
            return false;
    return true;
}

static void append_copy(struct stmt *into, const struct stmt *block)
{
    lower_splice(into, stmt_clone(block));
}

static void emit_exit_test(struct lowering *l, const struct loop *loop, struct stmt *stmt)
{
    lower_splice(stmt->body, loop->before_test);
    struct stmt *leave = stmt_block(l->at.loc);
    append_copy(leave, loop->after_test);
    block_append(leave, stmt_leave(l->at.loc, stmt));
    block_append(stmt->body, stmt_if(l->at.loc, expr_unary(OP_NOT, loop->test), leave, NULL));
    lower_splice(stmt->body, loop->after_test);
}

/* Appends the loop to the block at hand, which stands for the whole statement. */
static struct stmt *emit_loop(struct lowering *l, const struct loop *loop)
{
    bool has_after = loop->after_test->children->len;
    bool in_head = only_updates_scalars(loop->before_test) && !(loop->tests_last && has_after);
    struct stmt *stmt = stmt_while(l->at.loc, in_head ? loop->test : expr_int(type_int(), 1), NULL);
    stmt->tests_last = in_head && loop->tests_last;
    if (in_head && !loop->tests_last) {
        append_copy(l->at.out, loop->before_test);
        append_copy(stmt->body, loop->after_test);
    } else if (!loop->tests_last) {
        emit_exit_test(l, loop, stmt);
    }

    l->at.break_exit = in_head && has_after ? l->at.out : stmt;
    l->at.continue_exit = stmt_block(l->at.loc);
    block_append(stmt->body, lower_body(l, l->at.continue_exit, loop->body));
    lower_splice(stmt->body, loop->advance);

    lower_emit(l, stmt);
    if (in_head) {
        lower_splice(stmt->body, loop->before_test);
        lower_splice(l->at.out, loop->after_test);
    } else if (loop->tests_last) {
        emit_exit_test(l, loop, stmt);
    }
    return stmt;
}

static void emit_opaque_loop(struct lowering *l, const struct loop *loop)
{
    struct stmt *opaque = lower_emit_opaque(l);
    if (!clang_Cursor_isNull(loop->condition))
        lower_mentions(l, loop->condition, opaque->arguments);
    if (!clang_Cursor_isNull(loop->step))
        lower_mentions(l, loop->step, opaque->arguments);
    lower_opaque_child(l, opaque, loop->body);
}

/* do { ... } while (0) only makes one statement of a macro's many. */
static bool runs_once(const struct loop *loop)
{
    return loop->tests_last && expr_is_int(loop->test, 0) && !loop->before_test->children->len &&
           !loop->after_test->children->len;
}

static enum loop_claim claim_on(const struct source *source, CXCursor cursor)
{
    unsigned pragmas = source_pragmas_at(source, cursor_begin(cursor));
    if (pragmas & PRAGMA_SERIAL)
        return CLAIM_SERIAL;
    return pragmas & PRAGMA_PARALLEL ? CLAIM_PARALLEL : CLAIM_NONE;
}

static struct expr *span_of(const struct stmt *init, struct expr *test)
{
    while (init && init->kind == STMT_BLOCK)
        init = block_last(init);
    if (!init || init->kind != STMT_ASSIGN || !op_is_comparison(test->op) ||
        test->operands[0] != init->target || init->target->type->kind != TYPE_INT)
        return NULL;
    return expr_binary(OP_SUB, test->operands[1], init->value);
}

void lower_loop(struct lowering *l, CXCursor cursor)
{
    struct loop loop = split_loop(l->source, cursor);
    struct position before = l->at;
    struct stmt *whole = l->at.out = l->at.scope = stmt_block(l->at.loc);
    if (!clang_Cursor_isNull(loop.init))
        lower_part_of_statement(l, loop.init);
    l->at.break_exit = l->at.continue_exit = NULL;
    bool is_expressed = lower_attempt(l, read_header, cursor, &loop);

    if (is_expressed && runs_once(&loop)) {
        l->at.break_exit = l->at.continue_exit = whole;
        lower_emit(l, lower_body(l, stmt_block(l->at.loc), loop.body));
    } else {
        struct source_loop *origin = program_add_loop(l->symbols->program, l->function, l->at.loc);
        origin->text_begin = cursor_begin(cursor);
        origin->span = is_expressed ? span_of(block_last(whole), loop.test) : NULL;
        if (is_expressed) {
            struct stmt *stmt = emit_loop(l, &loop);
            stmt->origin = origin;
            stmt->claim = claim_on(l->source, cursor);
        } else {
            origin->reason = "its condition or step is C that Weft does not analyse";
            emit_opaque_loop(l, &loop);
        }
    }
    l->at = before;
    lower_emit_whole(l, whole, cursor);
}

struct noting {
    struct lowering *l;
    const char *reason;
};

static void note_loop(CXCursor cursor, void *data)
{
    const struct noting *noting = data;
    int64_t condition;
    if (cursor.kind == CXCursor_ForStmt || cursor.kind == CXCursor_WhileStmt ||
        (cursor.kind == CXCursor_DoStmt &&
         (!cursor_integer(cursors_last(cursor_children(cursor)), &condition) || condition)))
        program_add_loop(noting->l->symbols->program, noting->l->function, cursor_loc(cursor))
            ->reason = noting->reason;
}

void lower_note_loops(struct lowering *l, CXCursor cursor, const char *reason)
{
    cursor_walk(cursor, note_loop, &(struct noting){ l, reason });
}
