/* Jumps that go forward and outward become exits from blocks.
 *
 *     a; if (c) goto done; b; done: d;       a; { if (c) leave; b; } d;
 *
 * A switch whose cases all end in a jump is a chain of ifs. Otherwise each case is such a label:
 *
 *     { { { if (x == 1) leave 1; if (x == 2) leave 2; leave 3; } 1: a; } 2: b; } 3: */
#include "compiler/front/lower.h"

/* Each case adds a level of nesting. */
enum { MOST_CASES = 64 };

static struct label_usage *usage_of(struct lowering *l, CXCursor label)
{
    return cursor_table_get(l->usage.labels, label);
}

void lower_jump(struct lowering *l, CXCursor jump)
{
    struct stmt *exit = jump.kind == CXCursor_BreakStmt ? l->at.break_exit : l->at.continue_exit;
    if (jump.kind == CXCursor_GotoStmt)
        exit = usage_of(l, clang_getCursorReferenced(cursor_children(jump).at[0]))->exit;
    if (exit)
        lower_emit(l, stmt_leave(l->at.loc, exit));
    else
        lower_emit_opaque(l);
}

/* Moves statements, leaving their declarations in scope for what follows. Nothing may jump past a
 * variable-length array, so nothing that follows a label uses one from before it. */
static void move_statements(struct stmt *from, guint first, struct stmt *to, struct stmt *scope)
{
    g_autoptr(GPtrArray) moved = g_ptr_array_new();
    for (guint i = first; i < from->children->len; i++)
        g_ptr_array_add(moved, block_at(from, i));
    g_ptr_array_set_size(from->children, (int)first);
    FOR_EACH(struct stmt, stmt, moved)
        block_append(stmt->kind == STMT_DECLARE && !stmt->value ? scope : to, stmt);
}

/* Wraps all from the first jump to `exit` in that block. */
static void close_exit(struct stmt *block, struct stmt *exit)
{
    for (guint i = 0; i < block->children->len; i++) {
        if (stmt_jumps_to(block_at(block, i), exit)) {
            move_statements(block, i, exit, block);
            block_append(block, exit);
            return;
        }
    }
}

/* For a case label, this is one whose switch could not be lowered. */
void lower_label(struct lowering *l, CXCursor label)
{
    bool is_case = label.kind != CXCursor_LabelStmt;
    struct label_usage *usage = is_case ? NULL : usage_of(l, label);
    if (usage && usage->exit)
        close_exit(l->at.out, usage->exit);
    else if (usage || is_case)
        lower_emit_opaque(l);
    lower_statement(l, cursors_last(cursor_children(label)));
}

void lower_sequence(struct lowering *l, CXCursor compound, struct cursors statements)
{
    for (int i = 0, labels = 0; i < statements.count; i++) {
        for (CXCursor label = statements.at[i]; label.kind == CXCursor_LabelStmt;
             label = cursors_last(cursor_children(label))) {
            struct label_usage *usage = usage_of(l, label);
            if (usage && !usage->address_taken && usage->first_goto > cursor_begin(compound) &&
                usage->last_goto < cursor_begin(label) &&
                l->at.statement_depth + ++labels < MOST_STATEMENT_DEPTH &&
                !source_pragmas_at(l->source, cursor_begin(statements.at[i])))
                usage->exit = stmt_block(l->at.loc);
        }
    }
    for (int i = 0; i < statements.count; i++)
        lower_statement(l, statements.at[i]);
}

/* The statements from one run of case labels to the next. */
struct arm {
    struct expr *test; /* NULL for the default */
    GArray *statements;
    struct stmt *block;
};

struct selection {
    struct cursors statements;
    struct arm arms[MOST_CASES + 1]; /* the first is what precedes all labels */
    int count;
};

static bool is_case_label(CXCursor statement)
{
    return statement.kind == CXCursor_CaseStmt || statement.kind == CXCursor_DefaultStmt;
}

static enum CXChildVisitResult find_case(CXCursor cursor, CXCursor parent G_GNUC_UNUSED,
                                         void *data G_GNUC_UNUSED)
{
    if (is_case_label(cursor))
        return CXChildVisit_Break;
    return cursor.kind == CXCursor_SwitchStmt ? CXChildVisit_Continue : CXChildVisit_Recurse;
}

static bool holds_case(CXCursor statement)
{
    return statement.kind != CXCursor_SwitchStmt && clang_visitChildren(statement, find_case, NULL);
}

static struct expr *compare_with_case(struct lowering *l, enum op op, struct expr *selector,
                                      CXCursor constant)
{
    int64_t value;
    if (!cursor_integer(constant, &value))
        lower_fail(l);
    return expr_binary(op, selector, expr_cast(selector->type, expr_int(type_int64(), value)));
}

/* Reads the labels of a statement into the arm's test, and returns the statement under them. */
static CXCursor read_labels(struct lowering *l, struct expr *selector, CXCursor statement,
                            struct arm *arm)
{
    bool is_default = false;
    for (int labels = 0; is_case_label(statement); labels++) {
        struct cursors parts = cursor_children(statement);
        is_default |= statement.kind == CXCursor_DefaultStmt;
        statement = cursors_last(parts);
        if (labels == MOST_CASES)
            lower_fail(l);
        if (parts.count == 1)
            continue;
        struct expr *test =
            compare_with_case(l, parts.count == 2 ? OP_EQ : OP_GE, selector, parts.at[0]);
        if (parts.count == 3)
            test = expr_binary(OP_LOGICAL_AND, test,
                               compare_with_case(l, OP_LE, selector, parts.at[1]));
        arm->test = arm->test ? expr_binary(OP_LOGICAL_OR, arm->test, test) : test;
    }
    if (is_default)
        arm->test = NULL;
    return statement;
}

static struct arm *add_arm(struct lowering *l, struct selection *selection)
{
    if (selection->count > MOST_CASES)
        lower_fail(l);
    struct arm *arm = &selection->arms[selection->count++];
    arm->statements = g_array_new(false, false, sizeof(CXCursor));
    return arm;
}

static void read_arms(struct lowering *l, CXCursor condition, void *data)
{
    struct selection *selection = data;
    struct expr *selector = lower_value(l, condition);
    if (selector->count)
        selector = block_let(l->at.out, "selector", selector);
    struct arm *arm = add_arm(l, selection);
    for (int i = 0; i < selection->statements.count; i++) {
        CXCursor statement = selection->statements.at[i];
        if (source_pragmas_at(l->source, cursor_begin(statement)) & PRAGMA_OPENMP)
            lower_fail(l);
        if (is_case_label(statement)) {
            arm = add_arm(l, selection);
            statement = read_labels(l, selector, statement, arm);
        }
        if (holds_case(statement))
            lower_fail(l);
        g_array_append_val(arm->statements, statement);
    }
}

static bool ends_in_jump(struct stmt *block)
{
    struct stmt *last = block_last(block);
    if (last && last->kind == STMT_BLOCK)
        return ends_in_jump(last) && !stmt_jumps_to(last, last);
    return last && (last->kind == STMT_LEAVE || last->kind == STMT_RETURN);
}

/* A block that loses its `break` no longer does what its text does. */
static bool drop_final_break(struct stmt *block, const struct stmt *exit)
{
    struct stmt *last = block_last(block);
    if (last && last->kind == STMT_LEAVE && last->exit == exit)
        g_ptr_array_set_size(block->children, (int)block->children->len - 1);
    else if (!last || last->kind != STMT_BLOCK || !drop_final_break(last, exit))
        return false;
    block->text_begin = block->text_end = 0;
    return true;
}

static void emit_chain(struct lowering *l, struct selection *selection)
{
    struct stmt *chain = NULL;
    for (int i = 1; i < selection->count; i++) {
        drop_final_break(selection->arms[i].block, l->at.out);
        if (!selection->arms[i].test)
            chain = selection->arms[i].block;
    }
    for (int i = selection->count - 1; i > 0; i--)
        if (selection->arms[i].test)
            chain = stmt_if(l->at.loc, selection->arms[i].test, selection->arms[i].block, chain);
    if (chain)
        lower_emit(l, chain);
}

static void emit_nest(struct lowering *l, struct selection *selection)
{
    struct stmt *dispatch = stmt_block(l->at.loc), *nest = stmt_block(l->at.loc);
    struct stmt *otherwise = l->at.out;
    block_append(nest, dispatch);
    block_append(nest, selection->arms[0].block);
    for (int i = 1; i < selection->count; i++) {
        struct arm *arm = &selection->arms[i];
        if (arm->test)
            block_append(dispatch,
                         stmt_if(l->at.loc, arm->test, stmt_leave(l->at.loc, nest), NULL));
        else
            otherwise = nest;
        struct stmt *outer = stmt_block(l->at.loc);
        block_append(outer, nest);
        block_append(outer, arm->block);
        nest = outer;
    }
    block_append(dispatch, stmt_leave(l->at.loc, otherwise));
    lower_emit(l, nest);
}

static void emit_arms(struct lowering *l, struct selection *selection)
{
    struct stmt *whole = l->at.break_exit = l->at.out;
    bool falls_through = false;
    for (int i = 0; i < selection->count; i++) {
        struct arm *arm = &selection->arms[i];
        struct stmt *lowered = l->at.out = stmt_block(l->at.loc);
        for (guint k = 0; k < arm->statements->len; k++)
            lower_statement(l, g_array_index(arm->statements, CXCursor, k));
        g_array_unref(arm->statements);
        arm->block = stmt_block(l->at.loc);
        move_statements(lowered, 0, arm->block, whole);
        falls_through |= i == 0 ? arm->block->children->len > 0
                                : i < selection->count - 1 && !ends_in_jump(arm->block);
    }
    l->at.out = whole;
    if (falls_through)
        emit_nest(l, selection);
    else
        emit_chain(l, selection);
}

void lower_switch(struct lowering *l, CXCursor statement)
{
    struct cursors parts = cursor_children(statement);
    CXCursor body = parts.at[1];
    struct selection *selection = NEW(struct selection);
    selection->statements =
        body.kind == CXCursor_CompoundStmt ? cursor_children(body) : (struct cursors){ 1, &body };
    struct position before = l->at;
    struct stmt *whole = l->at.out = l->at.scope = stmt_block(l->at.loc);
    if (lower_attempt(l, read_arms, parts.at[0], selection)) {
        emit_arms(l, selection);
    } else {
        struct stmt *opaque = lower_emit_opaque(l);
        lower_mentions(l, parts.at[0], opaque->arguments);
        l->at.break_exit = NULL;
        lower_opaque_child(l, opaque, body);
    }
    l->at = before;
    lower_emit_whole(l, whole, statement);
}
