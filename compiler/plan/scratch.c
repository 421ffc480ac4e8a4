/* Finds the arrays that only one loop uses. As scratch of that loop, they need no last value. */
#include "compiler/plan/strategies.h"

static bool is_mentioned_outside(struct stmt *stmt, const struct stmt *site, struct var *var)
{
    if (stmt == site)
        return false;
    bool found = stmt_any_own(stmt, expr_is_var, var);
    FOR_EACH_STMT(child, stmt)
        found = found || is_mentioned_outside(child, site, var);
    return found;
}

/* The innermost loop that holds every mention. */
static const struct source_loop *sole_user(struct stmt *stmt, struct var *var)
{
    struct stmt *only = NULL;
    int users = stmt_any_own(stmt, expr_is_var, var) ? 2 : 0;
    FOR_EACH_STMT(child, stmt)
        if (stmt_mentions(child, var)) {
            only = child;
            users++;
        }
    const struct source_loop *inner = users == 1 ? sole_user(only, var) : NULL;
    return inner ? inner : stmt->origin;
}

static bool note_declared(struct stmt *stmt, void *tree)
{
    if (stmt->kind == STMT_DECLARE && !var_is_register(stmt->var))
        stmt->var->sole_user = sole_user(tree, stmt->var);
    return false;
}

void find_sole_users(struct stmt *tree, struct function *owner, const struct stmt *site)
{
    stmt_any(tree, note_declared, tree);
    g_autoptr(GPtrArray) vars = stmt_free_vars(tree);
    FOR_EACH(struct var, var, vars)
        if (var->storage == STORAGE_LOCAL && !var_is_register(var))
            var->sole_user =
                is_mentioned_outside(owner->body, site, var) ? NULL : sole_user(tree, var);
}
