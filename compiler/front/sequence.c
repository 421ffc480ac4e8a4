/* Keeping values right while side effects move out of expressions, with few temporaries. */
#include "compiler/front/lower.h"

guint lower_mark(const struct lowering *l)
{
    return l->at.out->children->len;
}

static bool may_change(struct stmt *stmt, void *data)
{
    struct expr *read = data;
    const struct var *root = expr_root_var(read);
    if (stmt->kind == STMT_OPAQUE)
        return true;
    if (expr_is_register(read))
        return stmt->target == read;
    if (root && root->is_const)
        return false;
    if (stmt->kind == STMT_CALL)
        return true;
    if (!stmt->target || expr_is_register(stmt->target))
        return false;
    const struct var *written = expr_root_var(stmt->target);
    return !root || !written || root == written;
}

struct change_search {
    struct stmt *block;
    guint mark;
    bool found;
};

static void find_change(struct expr *read, bool certain G_GNUC_UNUSED, void *data)
{
    struct change_search *search = data;
    for (guint i = search->mark; !search->found && i < search->block->children->len; i++)
        search->found = stmt_any(block_at(search->block, i), may_change, read);
}

/* Like clang, this copies a record only where it is used. */
struct expr *lower_hold(struct lowering *l, struct expr *value, guint mark)
{
    if (mark == lower_mark(l))
        return value;
    if (value->type->kind == TYPE_RECORD && !value->type->is_complex)
        return lower_hold_place(l, value, mark);
    struct change_search search = { l->at.out, mark, false };
    expr_visit_reads(value, find_change, &search);
    if (!search.found)
        return value;
    struct var *saved = var_new("saved", value->type);
    block_insert(l->at.out, mark, stmt_declare(l->at.loc, saved));
    block_insert(l->at.out, mark + 1, stmt_assign(l->at.loc, expr_var(saved), value));
    return expr_var(saved);
}

struct expr *lower_hold_place(struct lowering *l, struct expr *place, guint mark)
{
    if (place->kind == EXPR_MEMBER)
        return expr_member(lower_hold_place(l, place->operands[0], mark), place->field);
    if (place->kind != EXPR_INDEX)
        return place;
    struct expr *base = place->operands[0];
    struct expr *subscript = lower_hold(l, place->operands[1], mark);
    return expr_index(base->type->kind == TYPE_ARRAY ? lower_hold_place(l, base, mark)
                                                     : lower_hold(l, base, mark),
                      subscript);
}

/* `T result; result = f(); x = result;` is `x = f();` */
static bool redirect_call(struct lowering *l, struct expr *place, struct expr *value)
{
    guint count = lower_mark(l);
    if (count < 2 || !expr_is_register(place) || place->type != value->type)
        return false;
    struct stmt *declare = block_at(l->at.out, count - 2), *call = block_at(l->at.out, count - 1);
    if (call->kind != STMT_CALL || call->target != value || declare->kind != STMT_DECLARE ||
        declare->var != value->var || value->var->spelling)
        return false;
    call->target = place;
    g_ptr_array_remove_index(l->at.out->children, count - 2);
    return true;
}

void lower_store(struct lowering *l, struct expr *place, struct expr *value)
{
    value = lower_convert(l, place->type, value);
    if (!redirect_call(l, place, value))
        lower_emit(l, stmt_assign(l->at.loc, place, value));
}

struct stmt *lower_begin_deferring(struct lowering *l, CXCursor whole)
{
    l->at.whole = whole;
    l->at.deferring_for = l->at.out;
    return l->at.deferred = stmt_block(l->at.loc);
}

void lower_end_deferring(struct lowering *l)
{
    l->at.deferring_for = NULL;
}

struct use_count {
    CXCursor declaration;
    int uses, nodes;
};

/* A statement inside the expression might jump past the increment. */
static enum CXChildVisitResult count_use(CXCursor cursor, CXCursor parent G_GNUC_UNUSED, void *data)
{
    enum { MOST_NODES = 256 };
    struct use_count *count = data;
    if (cursor.kind == CXCursor_StmtExpr || ++count->nodes > MOST_NODES)
        count->uses += 2;
    else if (cursor.kind == CXCursor_DeclRefExpr)
        count->uses +=
            clang_equalCursors(clang_getCursorReferenced(cursor), count->declaration) != 0;
    return count->uses > 1 ? CXChildVisit_Break : CXChildVisit_Recurse;
}

bool lower_may_defer(struct lowering *l, CXCursor operand, const struct expr *place)
{
    if (l->at.out != l->at.deferring_for || !expr_is_register(place))
        return false;
    struct use_count count = { clang_getCursorReferenced(cursor_unwrap(operand)), 0, 0 };
    clang_visitChildren(l->at.whole, count_use, &count);
    return count.uses == 1;
}
