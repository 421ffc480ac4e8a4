#include "compiler/analysis/slice.h"

struct slice *slice_new(const struct region *region)
{
    struct slice *slice = g_new(struct slice, 1);
    *slice = (struct slice){ region, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL) };
    return slice;
}

void slice_free(struct slice *slice)
{
    g_hash_table_unref(slice->vars);
    g_hash_table_unref(slice->stmts);
    g_free(slice);
}

struct growth {
    struct slice *slice;
    bool has_grown, fails;
};

static bool need_var(struct expr *expr, void *data)
{
    struct growth *growth = data;
    if (expr_is_register(expr))
        growth->has_grown |= g_hash_table_add(growth->slice->vars, expr->var);
    return false;
}

static void need_memory(struct expr *lvalue, G_GNUC_UNUSED bool certain, void *data)
{
    struct growth *growth = data;
    const struct region *region = growth->slice->region;
    struct var *object = expr_root_var(lvalue);
    growth->fails |=
        !expr_is_register(lvalue) && (!region_keeps(region, lvalue) ||
                                      (object && g_hash_table_contains(region->declared, object)));
}

static void grow(struct growth *growth, struct stmt *stmt)
{
    struct slice *slice = growth->slice;
    bool is_needed = stmt->exit ? g_hash_table_contains(slice->stmts, stmt->exit)
                                : stmt->target && stmt->target->kind == EXPR_VAR &&
                                      g_hash_table_contains(slice->vars, stmt->target->var);
    FOR_EACH_STMT(child, stmt) {
        grow(growth, child);
        is_needed |= g_hash_table_contains(slice->stmts, child);
    }
    if (!is_needed || !g_hash_table_add(slice->stmts, stmt))
        return;
    growth->has_grown = true;
    growth->fails |= stmt->kind == STMT_CALL || stmt->kind == STMT_EVALUATE;
    stmt_any_own(stmt, need_var, growth);
    stmt_visit_own_reads(stmt, need_memory, growth);
}

bool slice_complete(struct slice *slice, struct stmt *body)
{
    struct growth growth = { slice, true, false };
    while (growth.has_grown && !growth.fails) {
        growth.has_grown = false;
        grow(&growth, body);
    }
    return !growth.fails;
}

static void cut_down(const struct slice *slice, const struct stmt *original, struct stmt *copy)
{
    if (original->kind == STMT_DECLARE ? !g_hash_table_contains(slice->vars, original->var)
                                       : !g_hash_table_contains(slice->stmts, original))
        *copy = *stmt_block(copy->loc);
    copy->origin = NULL;
    for (guint at = 0; stmt_child(copy, at); at++)
        cut_down(slice, stmt_child(original, at), stmt_child(copy, at));
}

struct stmt *slice_copy(const struct slice *slice, const struct stmt *body)
{
    struct stmt *copy = stmt_clone(body);
    cut_down(slice, body, copy);
    return copy;
}
