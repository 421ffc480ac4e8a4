#include "compiler/plan/deferral.h"

#include "compiler/analysis/iterations.h"
#include "compiler/analysis/summary.h"
#include "compiler/plan/cost.h"

enum { MAX_ROW_TERMS = 1 << 15 };

/* The one large part of `value` that does not hold `target`, as in `sum + (a * b)`. */
static struct expr *operand_beside(struct expr *value, struct expr *target)
{
    struct expr *largest = NULL;
    if (!expr_any(value, expr_is, target))
        return value;
    if (expr_is_lvalue(value) || value->kind == EXPR_SELECT || value->op == OP_LOGICAL_AND ||
        value->op == OP_LOGICAL_OR)
        return NULL;
    for (int i = 0; i < value->count; i++) {
        struct expr *part = operand_beside(value->operands[i], target);
        largest = part && (!largest || cost_of_expr(part) > cost_of_expr(largest)) ? part : largest;
    }
    return largest;
}

static struct expr *term_of(const struct stmt *stmt)
{
    struct expr *part =
        stmt->kind == STMT_ASSIGN ? operand_beside(stmt->value, stmt->target) : NULL;
    return part && part != stmt->value && type_is_scalar(part->type) &&
                   part->type->kind != TYPE_POINTER
               ? part
               : NULL;
}

struct deferral {
    const struct region *region;
    struct guard *guard;
    struct stmt *loop, *head, *tail; /* the last two go before and after the body */
    struct expr *row_length;
};

static bool is_other_use(struct stmt *stmt, void *data)
{
    const struct stmt *update = data;
    return stmt != update && stmt_any_own(stmt, expr_is, update->target);
}

static bool is_other_var(struct expr *expr, void *target)
{
    return expr != target && expr_is_lvalue(expr);
}

/* Whether it is the only use of a floating-point sum, and needs nothing but its term. */
static bool can_wait(const struct deferral *state, struct stmt *stmt, struct expr *term)
{
    return term && expr_is_register(stmt->target) && stmt->target->type->kind == TYPE_FLOAT &&
           !g_hash_table_contains(state->region->declared, stmt->target->var) &&
           !expr_any(expr_replace(stmt->value, term, stmt->target), is_other_var, stmt->target) &&
           !stmt_any(state->loop, is_other_use, stmt);
}

/* Leaves the term in `slot`, and gives the step that takes it from there. */
static struct stmt *leave_term(struct stmt *stmt, struct expr *term, struct expr *slot)
{
    struct stmt *step = stmt_assign(stmt->loc, stmt->target, expr_replace(stmt->value, term, slot));
    *stmt = *stmt_assign(stmt->loc, slot, term);
    return step;
}

static void defer_in_branches(struct deferral *state, struct stmt *stmt)
{
    struct expr *term = term_of(stmt);
    if (can_wait(state, stmt, term)) {
        struct expr *is_due = block_let(state->head, "is_due", expr_int(type_int(), 0));
        struct expr *slot =
            block_let(state->head, "term", expr_cast(term->type, expr_int(type_int(), 0)));
        block_append(state->tail, stmt_if(stmt->loc, is_due, leave_term(stmt, term, slot), NULL));
        struct stmt *moved = stmt_detach(stmt);
        block_append(stmt, moved);
        block_append(stmt, stmt_assign(stmt->loc, is_due, expr_int(type_int(), 1)));
    } else if (!stmt_is_loop(stmt)) {
        FOR_EACH_STMT(child, stmt)
            defer_in_branches(state, child);
    }
}

static bool is_set_in_loop(struct expr *expr, void *data)
{
    const struct deferral *state = data;
    return expr->kind == EXPR_VAR && g_hash_table_contains(state->region->assigned, expr->var);
}

/* The most iterations that an inner loop makes, if there is room for that many terms. */
static struct expr *longest_row(struct deferral *state, const struct stmt *inner)
{
    struct expr *bounds = expr_binary(OP_SUB, inner->upper, inner->lower);
    if (inner->step != 1 || stmt_jumps_out(inner->body) ||
        expr_any(bounds, is_set_in_loop, state) || expr_reads_memory(bounds))
        return NULL;
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    struct scope scope = { NULL, state->loop, false };
    struct poly *span =
        poly_sub(poly_from_expr(inner->upper, needs), poly_from_expr(inner->lower, needs));
    bool holds = true;
    FOR_EACH(struct poly, need, needs)
        holds &= guard_require_nonnegative(state->guard, state->region, &scope, need);
    g_ptr_array_set_size(needs, 0);
    struct poly *most = region_bounds(state->region, &scope, span, needs).high;
    struct expr *fits = condition_nonnegative(poly_plus(poly_scale(most, -1), MAX_ROW_TERMS));
    if (!holds ||
        !guard_require(state->guard, condition_and(condition_all_nonnegative(needs), fits)))
        return NULL;
    return expr_binary_int(OP_MAX, poly_to_expr(most, type_index()), 1);
}

/* The term that leaves the sum as it is, to the bit, or NULL. */
static struct expr *idle_term(const struct stmt *stmt, struct expr *term)
{
    struct expr *idle = sum_idle_term(stmt);
    return idle && stmt->value->operands[1] == term ? idle : NULL;
}

/* For the statements of `block`, which is the inner loop's body or a branch in it. An iteration
 * that may skip the sum starts by setting its term idle, in `idling`. */
static void defer_rows(struct deferral *state, struct stmt *inner, struct stmt *block,
                       struct stmt *idling)
{
    bool is_sure = block == inner->body;
    FOR_EACH_STMT(stmt, block) {
        if (stmt->kind == STMT_IF || stmt->kind == STMT_BLOCK)
            defer_rows(state, inner, stmt, idling);
        is_sure = is_sure && !stmt_jumps_out(stmt);
        struct expr *term = term_of(stmt);
        bool can_defer = can_wait(state, stmt, term) && (is_sure || idle_term(stmt, term));
        struct expr *length = can_defer ? longest_row(state, inner) : NULL;
        if (!length)
            continue;
        state->row_length =
            state->row_length ? expr_binary(OP_MAX, state->row_length, length) : length;
        struct stmt *row = stmt_declare(stmt->loc, var_new("terms", type_array(term->type, -1)));
        row->value = length;
        block_append(state->head, row);
        struct expr *at = expr_binary(OP_SUB, expr_cast(type_index(), expr_var(inner->var)),
                                      expr_cast(type_index(), inner->lower));
        struct expr *slot = expr_index(expr_var(row->var), at);
        if (!is_sure)
            block_append(idling, stmt_assign(stmt->loc, slot, idle_term(stmt, term)));
        struct stmt *step = leave_term(stmt, term, slot);
        block_append(state->tail, stmt_clone(stmt_for(inner->loc, inner->var, inner->lower,
                                                      inner->upper, 1, step)));
    }
}

static bool has_other_reader(struct stmt *body, struct var *var)
{
    FOR_EACH(struct stmt, stmt, body->children)
        if (!stmt_assigns(stmt, var) && stmt_mentions(stmt, var))
            return true;
    return false;
}

/* The opposite move: in  y = heavy(x); x += dx;  the steps of x go first, and leave copies. */
static void advance_recurrence(struct deferral *state, struct var *var)
{
    struct expr *self = expr_var(var), *copy = NULL;
    GPtrArray *stmts = state->loop->body->children;
    for (guint at = 0; at < stmts->len; at++) {
        struct stmt *stmt = stmts->pdata[at];
        if (stmt_assigns(stmt, var)) {
            block_append(state->head, g_ptr_array_steal_index(stmts, at--));
            copy = NULL;
        } else if (stmt_mentions(stmt, var)) {
            copy = copy ? copy : block_let(state->head, var->name, self);
            pointsto_adopt(copy->var, self);
            stmt_substitute(stmt, var, copy);
        }
    }
}

struct expr *defer_updates(struct stmt *loop, struct guard *guard)
{
    g_autoptr(Region) region = region_new(loop);
    struct stmt *body = stmt_block(loop->loc);
    struct deferral state = { region, guard, loop, stmt_block(loop->loc), stmt_block(loop->loc),
                              NULL };
    g_autoptr(GPtrArray) vars = stmt_free_vars(loop);
    FOR_EACH(struct var, var, vars)
        if (is_lone_recurrence(region, loop->body, var) && has_other_reader(loop->body, var))
            advance_recurrence(&state, var);
    FOR_EACH(struct stmt, stmt, loop->body->children) {
        struct expr *term = term_of(stmt);
        if (can_wait(&state, stmt, term)) {
            struct var *slot = var_new("term", term->type);
            block_append(state.head, stmt_declare(stmt->loc, slot));
            block_append(state.tail, leave_term(stmt, term, expr_var(slot)));
        } else if (term && cost_of_expr(term) >= 2) {
            stmt->value = expr_replace(stmt->value, term, block_let(body, "term", term));
        } else if (stmt->kind == STMT_FOR) {
            struct stmt *idling = stmt_block(stmt->loc);
            defer_rows(&state, stmt, stmt->body, idling);
            FOR_EACH(struct stmt, idle, idling->children)
                block_insert(stmt->body, 0, idle);
        } else {
            defer_in_branches(&state, stmt);
        }
        block_append(body, stmt);
    }
    g_ptr_array_extend(state.head->children, body->children, NULL, NULL);
    g_ptr_array_extend(state.head->children, state.tail->children, NULL, NULL);
    loop->body = state.head;
    return state.row_length;
}
