/* C fixes only the sign of what strcmp and its kin give, and libraries differ in the rest. So a
 * loop can stand in for the call only if nothing shows more than the sign. */
#include "compiler/scratchpad/stager.h"

struct search {
    struct stmt *piece;
    GHashTable *declared; /* the piece's own variables */
    GHashTable *holders;  /* variables that may hold the result */
};

static bool needs_only_sign_of(const struct expr *expr, int operand, bool is_tested)
{
    if (expr->kind == EXPR_SELECT)
        return operand == 0 || is_tested;
    if (expr->kind == EXPR_BINARY && op_is_comparison(expr->op))
        return expr_is_int(expr->operands[1 - operand], 0);
    return expr->op == OP_NOT || expr->op == OP_LOGICAL_AND || expr->op == OP_LOGICAL_OR ||
           (expr->op == OP_NEGATE && is_tested);
}

/* `is_tested` says that only the sign of `expr` itself is used. */
static bool shows_magnitude(const struct search *search, struct expr *expr, bool is_tested)
{
    if (expr->kind == EXPR_VAR)
        return !is_tested && g_hash_table_contains(search->holders, expr->var);
    for (int i = 0; i < expr->count; i++)
        if (shows_magnitude(search, expr->operands[i], needs_only_sign_of(expr, i, is_tested)))
            return true;
    return false;
}

static bool escapes_through(struct search *search, struct expr *target);

static bool uses_magnitude(struct stmt *stmt, void *data)
{
    struct search *search = data;
    if (stmt->kind == STMT_IF || stmt->kind == STMT_WHILE)
        return shows_magnitude(search, stmt->value, true);
    if (stmt->kind == STMT_ASSIGN && expr_is_register(stmt->target))
        return shows_magnitude(search, stmt->value, true) ||
               (shows_magnitude(search, stmt->value, false) &&
                escapes_through(search, stmt->target));
    struct expr *stored = stmt->target && !expr_is_register(stmt->target) ? stmt->target : NULL;
    struct expr *parts[] = { stored, stmt->value, stmt->lower, stmt->upper };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (parts[i] && shows_magnitude(search, parts[i], false))
            return true;
    for (guint i = 0; stmt->arguments && i < stmt->arguments->len; i++)
        if (shows_magnitude(search, stmt->arguments->pdata[i], false))
            return true;
    return false;
}

static bool escapes_through(struct search *search, struct expr *target)
{
    if (!expr_is_register(target) || target->type != type_int() ||
        !g_hash_table_contains(search->declared, target->var))
        return true;
    return g_hash_table_add(search->holders, target->var) &&
           stmt_any(search->piece, uses_magnitude, search);
}

bool only_sign_is_used(struct stmt *piece, struct expr *result)
{
    g_autoptr(GHashTable) declared = stmt_declared_vars(piece);
    g_autoptr(GHashTable) holders = g_hash_table_new(NULL, NULL);
    return !escapes_through(&(struct search){ piece, declared, holders }, result);
}
