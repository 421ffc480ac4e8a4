/* Statements by kind. Lowering a statement never fails: at worst it is opaque. */
#include "compiler/front/lower.h"

static void lower_as_opaque(struct lowering *l, CXCursor statement)
{
    lower_mentions(l, statement, lower_emit_opaque(l)->arguments);
    lower_note_loops(l, statement,
                     source_pragmas_at(l->source, cursor_begin(statement)) & PRAGMA_OPENMP
                         ? "an OpenMP directive governs it"
                         : "it stands in a statement that Weft does not analyse");
}

static void set_extent(struct lowering *l, struct stmt *stmt, CXCursor cursor)
{
    int end = source_statement_end(l->source, cursor);
    char last = (size_t)end <= l->source->unit->length ? l->source->unit->text[end - 1] : '\0';
    if (last == ';' || last == '}') {
        stmt->text_begin = cursor_begin(cursor);
        stmt->text_end = end;
    }
}

void lower_emit_whole(struct lowering *l, struct stmt *stmt, CXCursor cursor)
{
    set_extent(l, lower_emit(l, stmt), cursor);
}

struct stmt *lower_body(struct lowering *l, struct stmt *block, CXCursor statement)
{
    struct position before = l->at;
    l->at.out = l->at.scope = block;
    if (statement.kind != CXCursor_CompoundStmt ||
        (source_pragmas_at(l->source, cursor_begin(statement)) & PRAGMA_OPENMP)) {
        lower_statement(l, statement);
    } else {
        block->loc = cursor_loc(statement);
        lower_sequence(l, statement, cursor_children(statement));
        if (source_pragmas_at(l->source, cursor_end(statement) - 1) & PRAGMA_OPENMP)
            lower_emit_opaque(l);
        set_extent(l, block, statement);
    }
    l->at = before;
    return block;
}

void lower_opaque_child(struct lowering *l, struct stmt *opaque, CXCursor statement)
{
    g_ptr_array_add(opaque->children, lower_body(l, stmt_block(l->at.loc), statement));
}

static void read_condition(struct lowering *l, CXCursor condition, void *value)
{
    *(struct expr **)value = lower_condition(l, condition);
}

static void lower_if(struct lowering *l, CXCursor statement)
{
    struct cursors parts = cursor_children(statement);
    struct position before = l->at;
    struct stmt *whole = l->at.out = l->at.scope = stmt_block(l->at.loc);
    struct expr *condition;
    if (lower_attempt(l, read_condition, parts.at[0], &condition)) {
        struct stmt *branches[2] = { stmt_block(l->at.loc), stmt_block(l->at.loc) };
        for (int i = 1; i < parts.count; i++)
            lower_body(l, branches[i - 1], parts.at[i]);
        lower_emit(l, stmt_if(before.loc, condition, branches[0], branches[1]));
    } else {
        struct stmt *opaque = lower_emit_opaque(l);
        lower_mentions(l, parts.at[0], opaque->arguments);
        for (int i = 1; i < parts.count; i++)
            lower_opaque_child(l, opaque, parts.at[i]);
    }
    l->at = before;
    lower_emit_whole(l, whole->children->len == 1 ? block_at(whole, 0) : whole, statement);
}

static void read_return(struct lowering *l, CXCursor statement, void *data G_GNUC_UNUSED)
{
    struct cursors operands = cursor_operands(statement);
    struct type *type = l->function->type->element;
    struct stmt *stmt = stmt_new(STMT_RETURN, l->at.loc);
    if (type->kind != TYPE_VOID && !operands.count)
        lower_fail(l);
    if (type->kind != TYPE_VOID)
        stmt->value = lower_convert(l, type, lower_value(l, operands.at[0]));
    else if (operands.count)
        lower_effects(l, operands.at[0]);
    lower_emit(l, stmt);
}

static void read_expression(struct lowering *l, CXCursor expression, void *data G_GNUC_UNUSED)
{
    struct stmt *deferred = lower_begin_deferring(l, expression);
    lower_effects(l, expression);
    lower_end_deferring(l);
    lower_splice(l->at.out, deferred);
}

/* A brace between an attribute and its statement would part them. The emitter knows to put one
 * before a loop pragma. */
static void lower_attributed(struct lowering *l, CXCursor statement)
{
    struct cursors children = cursor_children(statement);
    if (children.count != 1) {
        lower_as_opaque(l, statement);
        return;
    }
    if (source_starts_with(l->source, statement, "#pragma"))
        lower_statement(l, children.at[0]);
    else
        lower_part_of_statement(l, children.at[0]);
}

static void lower_expression_statement(struct lowering *l, CXCursor statement)
{
    guint mark = lower_mark(l);
    if (!clang_isExpression(statement.kind) ||
        !lower_attempt(l, read_expression, statement, NULL)) {
        lower_as_opaque(l, statement);
        return;
    }
    /* Of all expressions, only a sort or work in place is worth a kernel of its own. */
    GPtrArray *lowered = l->at.out->children;
    const struct function *callee = lowered->len > mark ? stmt_callee(block_last(l->at.out)) : NULL;
    if (!callee || statement.kind != CXCursor_CallExpr ||
        !(g_str_equal(callee->name, "qsort") || stmt_repeats_pointer(block_last(l->at.out))))
        return;
    struct stmt *whole = stmt_block(l->at.loc);
    while (lowered->len > mark)
        block_append(whole, g_ptr_array_steal_index(lowered, mark));
    lower_emit_whole(l, whole, statement);
}

static void lower_by_kind(struct lowering *l, CXCursor statement)
{
    switch (statement.kind) {
    case CXCursor_NullStmt:
        break;
    case CXCursor_CompoundStmt:
        lower_emit(l, lower_body(l, stmt_block(l->at.loc), statement));
        break;
    case CXCursor_DeclStmt: {
        struct cursors declarations = cursor_children(statement);
        for (int i = 0; i < declarations.count; i++)
            lower_declaration(l, declarations.at[i]);
        break;
    }
    case CXCursor_IfStmt:
        lower_if(l, statement);
        break;
    case CXCursor_ForStmt:
    case CXCursor_WhileStmt:
    case CXCursor_DoStmt:
        lower_loop(l, statement);
        break;
    case CXCursor_SwitchStmt:
        lower_switch(l, statement);
        break;
    case CXCursor_LabelStmt:
    case CXCursor_CaseStmt:
    case CXCursor_DefaultStmt:
        lower_label(l, statement);
        break;
    case CXCursor_BreakStmt:
    case CXCursor_ContinueStmt:
    case CXCursor_GotoStmt:
        lower_jump(l, statement);
        break;
    case CXCursor_ReturnStmt:
        if (!lower_attempt(l, read_return, statement, NULL))
            lower_as_opaque(l, statement);
        break;
    case CXCursor_UnexposedStmt:
        lower_attributed(l, statement);
        break;
    default:
        lower_expression_statement(l, statement);
    }
}

void lower_part_of_statement(struct lowering *l, CXCursor part)
{
    guint mark = lower_mark(l);
    lower_statement(l, part);
    for (guint i = mark; i < lower_mark(l); i++)
        block_at(l->at.out, i)->text_begin = block_at(l->at.out, i)->text_end = 0;
}

void lower_statement(struct lowering *l, CXCursor statement)
{
    struct position before = l->at;
    l->at.loc = cursor_loc(statement);
    l->at.deferring_for = NULL;
    bool is_directed = source_pragmas_at(l->source, cursor_begin(statement)) & PRAGMA_OPENMP;
    if (is_directed && statement.kind == CXCursor_DeclStmt)
        lower_emit_opaque(l);
    if (statement.kind != CXCursor_DeclStmt &&
        (is_directed || ++l->at.statement_depth > MOST_STATEMENT_DEPTH))
        lower_as_opaque(l, statement);
    else
        lower_by_kind(l, statement);
    l->at = before;
}
