/* A variable's range is the union of those of the values that it is given. */
#include "compiler/normalize/passes.h"

static void set_range(struct var *var, struct range range)
{
    var->has_range = type_is_integer(var->type) && range.low <= range.high;
    var->low = range.low;
    var->high = range.high;
}

struct ranging {
    GHashTable *pending; /* struct var to the number of its assignments not yet seen */
    GHashTable *so_far;  /* struct var to struct range */
};

static int add_pending(GHashTable *pending, struct var *var, int change)
{
    int count = GPOINTER_TO_INT(g_hash_table_lookup(pending, var)) + change;
    g_hash_table_insert(pending, var, GINT_TO_POINTER(count));
    return count;
}

static bool count_assignment(struct stmt *stmt, void *pending)
{
    if (stmt->var)
        stmt->var->has_range = false;
    if (stmt->kind == STMT_DECLARE && var_is_register(stmt->var))
        g_hash_table_insert(pending, stmt->var, NULL);
    if (stmt->target && stmt->target->kind == EXPR_VAR &&
        g_hash_table_contains(pending, stmt->target->var))
        add_pending(pending, stmt->target->var, 1);
    return false;
}

/* A variable has no range until its last assignment is seen, so no range rests on itself. */
static bool note_range(struct stmt *stmt, void *data)
{
    struct ranging *state = data;
    if (stmt->kind == STMT_FOR) {
        struct range lower = range_of_expr(stmt->lower), upper = range_of_expr(stmt->upper);
        bool may_be_huge = !stmt->var->type->is_signed && (lower.low < 0 || upper.low < 0);
        /* No loop that is run to its end counts to 2 to the 63rd. */
        if (may_be_huge && lower.low >= 0)
            set_range(stmt->var, (struct range){ lower.low, INT64_MAX - 1 });
        else if (!may_be_huge && upper.high != INT64_MIN)
            set_range(stmt->var, (struct range){ lower.low, upper.high - 1 });
    }
    struct var *var = stmt->target && stmt->target->kind == EXPR_VAR ? stmt->target->var : NULL;
    if (!var || !g_hash_table_contains(state->pending, var))
        return false;
    struct range range =
        stmt->kind == STMT_ASSIGN ? range_of_expr(stmt->value) : range_of_type(var->type);
    const struct range *earlier = g_hash_table_lookup(state->so_far, var);
    range = earlier ? range_union(range, *earlier) : range;
    g_hash_table_insert(state->so_far, var, g_memdup2(&range, sizeof range));
    if (add_pending(state->pending, var, -1) == 0)
        set_range(var, range);
    return false;
}

void note_ranges(struct stmt *block)
{
    g_autoptr(GHashTable) pending = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) so_far = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    stmt_any(block, count_assignment, pending);
    stmt_any(block, note_range, &(struct ranging){ pending, so_far });
}
