/* A variable's range is the union of those of the values that it is given. A counter that is only
 * ever raised, or only lowered, keeps the other end of its range. */
#include "compiler/normalize/passes.h"

static void set_range(struct var *var, struct range range)
{
    var->has_range = type_is_integer(var->type) && range.low <= range.high;
    var->low = range.low;
    var->high = range.high;
}

/* What is known of each register variable that the block declares. */
struct values {
    int unseen; /* assignments, apart from steps */
    struct range range;
    bool rises, falls; /* by steps */
};

/* The range of `step` in `var = var + step`, where that cannot wrap; else an empty range. */
static struct range step_of(const struct stmt *stmt)
{
    struct expr *value = stmt->kind == STMT_ASSIGN ? stmt->value : NULL;
    if (!value || value->type->kind != TYPE_INT || !value->type->is_signed ||
        value->type->size < 4 || (value->op != OP_ADD && value->op != OP_SUB) ||
        value->operands[0] != stmt->target)
        return (struct range){ 1, 0 };
    int64_t sign = value->op == OP_ADD ? 1 : -1;
    return range_mul(range_of_expr(value->operands[1]), (struct range){ sign, sign });
}

static struct values *values_of(GHashTable *table, const struct stmt *stmt)
{
    return stmt->target && stmt->target->kind == EXPR_VAR
               ? g_hash_table_lookup(table, stmt->target->var)
               : NULL;
}

static bool survey(struct stmt *stmt, void *table)
{
    if (stmt->var)
        stmt->var->has_range = false;
    if (stmt->kind == STMT_DECLARE && var_is_register(stmt->var))
        g_hash_table_insert(table, stmt->var,
                            g_memdup2(&(struct values){ .range = { INT64_MAX, INT64_MIN } },
                                      sizeof(struct values)));
    struct values *values = values_of(table, stmt);
    if (values) {
        struct range step = step_of(stmt);
        values->unseen += step.low > step.high;
        values->rises |= step.low <= step.high && step.high > 0;
        values->falls |= step.low <= step.high && step.low < 0;
    }
    return false;
}

static void note_counter(const struct stmt *loop)
{
    struct range lower = range_of_expr(loop->lower), upper = range_of_expr(loop->upper);
    bool may_be_huge = !loop->var->type->is_signed && (lower.low < 0 || upper.low < 0);
    /* No loop that is run to its end counts to 2 to the 63rd. */
    if (may_be_huge && lower.low >= 0)
        set_range(loop->var, (struct range){ lower.low, INT64_MAX - 1 });
    else if (!may_be_huge && upper.high != INT64_MIN)
        set_range(loop->var, (struct range){ lower.low, upper.high - 1 });
}

/* A variable has no range until its last assignment is seen, so no range rests on itself. */
static bool note_range(struct stmt *stmt, void *table)
{
    if (stmt->kind == STMT_FOR)
        note_counter(stmt);
    struct values *values = values_of(table, stmt);
    struct range step = values ? step_of(stmt) : (struct range){ 0, 0 };
    if (step.low <= step.high)
        return false;
    struct range any = range_of_type(stmt->target->type);
    values->range =
        range_union(values->range, stmt->kind == STMT_ASSIGN ? range_of_expr(stmt->value) : any);
    if (--values->unseen == 0)
        set_range(stmt->target->var,
                  (struct range){ values->falls ? any.low : values->range.low,
                                  values->rises ? any.high : values->range.high });
    return false;
}

void note_ranges(struct stmt *block)
{
    g_autoptr(GHashTable) table = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    stmt_any(block, survey, table);
    stmt_any(block, note_range, table);
}
