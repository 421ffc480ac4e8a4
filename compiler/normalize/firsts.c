/* A note of the first match becomes a search for the least counter, which pieces can share:
 *     for (i...)                          earliest = INT_MAX;
 *         if (matches(i) && first < 0)    for (i...) if (matches(i) && i < earliest) earliest = i;
 *             first = i;                  if (earliest != INT_MAX && first < 0) first = earliest;
 */
#include "compiler/analysis/region.h"
#include "compiler/normalize/passes.h"

struct search {
    struct stmt *loop, *test, *note;
};

static struct expr *last_condition(const struct stmt *test)
{
    return test->value->op == OP_LOGICAL_AND ? test->value->operands[1] : test->value;
}

static bool is_other_use(struct stmt *stmt, void *data)
{
    const struct search *search = data;
    struct var *var = search->note->target->var;
    if (stmt == search->test)
        return stmt->value->op == OP_LOGICAL_AND && expr_mentions(stmt->value->operands[0], var);
    return stmt != search->note && stmt_any_own(stmt, expr_is_var, var);
}

/* Whether `is_unset` is false of the variable once that holds a value of the range. */
static bool is_settled_by(struct expr *is_unset, const struct expr *self, struct range range)
{
    if ((is_unset->op != OP_LT && is_unset->op != OP_EQ) || is_unset->operands[0] != self ||
        is_unset->operands[1]->kind != EXPR_INT || !self->type->is_signed)
        return false;
    return range.low >= is_unset->operands[1]->value + (is_unset->op == OP_EQ ? 1 : 0);
}

static bool is_not_counter(struct expr *expr, void *counter)
{
    return expr_is_lvalue(expr) ? !expr_is_var(expr, counter) : expr->kind == EXPR_CALL;
}

static bool rewrite_note(struct stmt *test, void *data)
{
    struct search *search = data;
    struct stmt *note =
        test->kind == STMT_IF && !test->otherwise->children->len && test->body->children->len == 1
            ? block_at(test->body, 0)
            : NULL;
    if (!note || note->kind != STMT_ASSIGN || !expr_is_register(note->target) ||
        note->target->type->kind != TYPE_INT ||
        !expr_mentions(last_condition(test), note->target->var))
        return false;
    search->test = test;
    search->note = note;
    g_autoptr(Region) region = region_new(search->loop);
    struct var *counter = search->loop->var;
    struct expr *value = region_expand(region, note->value), *is_unset = last_condition(test);
    if (g_hash_table_contains(region->declared, note->target->var) ||
        expr_any(value, is_not_counter, counter) || expr_may_trap(value) ||
        !is_settled_by(is_unset, note->target, range_of_expr(value)) ||
        stmt_any(search->loop, is_other_use, search))
        return false;

    struct stmt *place = search->loop;
    search->loop = stmt_detach(place);
    struct expr *none = expr_int(counter->type, type_max(counter->type));
    struct expr *earliest = block_let(place, "earliest", none);
    block_append(place, search->loop);
    block_append(
        place,
        stmt_if(
            test->loc, expr_binary(OP_LOGICAL_AND, expr_binary(OP_NE, earliest, none), is_unset),
            stmt_assign(note->loc, note->target, expr_substitute(value, counter, earliest)), NULL));
    test->value =
        expr_replace(test->value, is_unset, expr_binary(OP_LT, expr_var(counter), earliest));
    *note = *stmt_assign(note->loc, earliest, expr_var(counter));
    return false;
}

void unify_first_matches(struct stmt *tree)
{
    FOR_EACH_STMT(child, tree)
        unify_first_matches(child);
    if (tree->kind == STMT_FOR && tree->step > 0 && !stmt_jumps_out(tree->body) &&
        (tree->var->type->is_signed || tree->var->type->size < 8))
        stmt_any(tree->body, rewrite_note, &(struct search){ .loop = tree });
}
