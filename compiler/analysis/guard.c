#include "compiler/analysis/guard.h"

struct guard *guard_new(void)
{
    struct guard *guard = NEW(struct guard);
    guard->conditions = g_ptr_array_new();
    guard->checks = g_ptr_array_new();
    return guard;
}

bool guard_is_empty(const struct guard *guard)
{
    return !guard->conditions->len && !guard->checks->len;
}

struct expr *condition_nonnegative(const struct poly *value)
{
    if (poly_range(value).low >= 0)
        return expr_int(type_int(), 1);
    if (!poly_is_plausible(value))
        return NULL;
    /* In lowest terms, so that equal conditions are one expression. */
    int64_t constant = poly_constant_part(value), factor = MAX(poly_common_factor(value, 0), 1);
    struct poly *rest = poly_divide(poly_plus(value, -constant), poly_constant(factor));
    struct expr *limit = expr_binary_int(OP_FLOOR_DIV, expr_int(type_int64(), constant), factor);
    if (!rest)
        return NULL;
    return expr_binary(OP_GE, poly_to_expr(rest, type_int64()), expr_unary(OP_NEGATE, limit));
}

struct expr *condition_all_nonnegative(GPtrArray *values)
{
    struct expr *all = expr_int(type_int(), 1);
    FOR_EACH(struct poly, value, values)
        all = condition_and(all, condition_nonnegative(value));
    return all;
}

static bool has_part(const struct expr *whole, enum op op, const struct expr *part)
{
    return whole == part || (whole->op == op && (has_part(whole->operands[0], op, part) ||
                                                 has_part(whole->operands[1], op, part)));
}

struct expr *condition_and(struct expr *a, struct expr *b)
{
    if (!a || !b)
        return NULL;
    if (b->op == OP_LOGICAL_AND)
        return condition_and(condition_and(a, b->operands[0]), b->operands[1]);
    return has_part(a, OP_LOGICAL_AND, b) ? a : expr_binary(OP_LOGICAL_AND, a, b);
}

struct expr *condition_or(struct expr *a, struct expr *b)
{
    if (!a || !b)
        return a ? a : b;
    return has_part(a, OP_LOGICAL_OR, b) ? a : expr_binary(OP_LOGICAL_OR, a, b);
}

void guard_extend(struct guard *guard, const struct guard *other)
{
    g_ptr_array_extend(guard->conditions, other->conditions, NULL, NULL);
    g_ptr_array_extend(guard->checks, other->checks, NULL, NULL);
}

bool guard_require(struct guard *guard, struct expr *condition)
{
    if (!condition || condition->kind == EXPR_INT)
        return condition && condition->value;
    if (condition->op == OP_LOGICAL_AND)
        return guard_require(guard, condition->operands[0]) &&
               guard_require(guard, condition->operands[1]);
    if (!g_ptr_array_find(guard->conditions, condition, NULL))
        g_ptr_array_add(guard->conditions, condition);
    return true;
}

bool guard_require_nonnegative(struct guard *guard, const struct region *region,
                               const struct scope *scope, const struct poly *value)
{
    if (poly_range(value).low >= 0)
        return true;
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    struct poly *least = region_bounds(region, scope, value, needs).low;
    return guard_require(
        guard, condition_and(condition_all_nonnegative(needs), condition_nonnegative(least)));
}

static struct stmt *add_spans(struct srcloc loc, struct expr *list, const struct spans *spans)
{
    struct expr *add = PRIMITIVE(type_void(), "weft_spans_add", list, spans->first, spans->last,
                                 spans->owner, expr_int(type_int(), spans->is_write));
    struct stmt *stmt = stmt_evaluate(loc, NULL, add);
    if (spans->counter)
        stmt = stmt_clone(
            stmt_for(loc, spans->counter, spans->lower, spans->upper, spans->step, stmt));
    if (spans->probe) {
        struct stmt *probed = stmt_block(loc);
        g_ptr_array_extend(probed->children, spans->probe->children, NULL, NULL);
        block_append(probed, stmt);
        return stmt_clone(probed);
    }
    if (!spans->table)
        return stmt;
    return stmt_if(
        loc, PRIMITIVE(type_int(), "weft_spans_can_read", list, spans->table, spans->table_bytes),
        stmt, NULL);
}

static struct stmt *run_check(struct srcloc loc, GPtrArray *check, struct expr *holds)
{
    struct stmt *block = stmt_block(loc);
    struct var *list = var_new("spans", type_pointer(type_void()));
    block_append(block, stmt_declare(loc, list));
    block_append(block, stmt_evaluate(loc, expr_var(list),
                                      expr_primitive(list->type, "weft_spans_new", 0, NULL)));
    FOR_EACH(struct spans, spans, check)
        block_append(block, add_spans(loc, expr_var(list), spans));
    block_append(block, stmt_evaluate(loc, holds,
                                      PRIMITIVE(type_int(), "weft_spans_finish", expr_var(list))));
    return stmt_if(loc, holds, block, NULL);
}

struct stmt *guard_wrap(const struct guard *guard, struct stmt *fast, struct stmt *plain)
{
    if (guard_is_empty(guard))
        return fast;
    struct expr *holds = expr_int(type_int(), 1);
    FOR_EACH(struct expr, condition, guard->conditions)
        holds = expr_binary(OP_LOGICAL_AND, holds, condition);
    struct stmt *block = stmt_block(fast->loc);
    if (guard->checks->len)
        holds = block_let(block, "is_safe", holds);
    FOR_EACH(GPtrArray, check, guard->checks)
        block_append(block, run_check(fast->loc, check, holds));
    block_append(block, stmt_if(fast->loc, holds, fast, plain));
    return block;
}
