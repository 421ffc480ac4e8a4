/* Scouting. An iteration that draws random numbers all through its work seems serial, but the
 * generator needs nothing from that work. A scout runs only the statements that move it:
 *     for (...) { own = seed; for (...) seed = next(seed); for (...) work(own = next(own)); }
 * That leaves a short ordered stage, and a long free one. */
#include "compiler/analysis/congruence.h"
#include "compiler/analysis/slice.h"
#include "compiler/normalize/normalize.h"
#include "compiler/plan/copies.h"
#include "compiler/plan/cost.h"
#include "compiler/plan/deferral.h"

/* A loop that only steps a linear generator becomes a jump. */
static void jump_over_loops(struct stmt *stmt, struct var *var)
{
    struct congruence step;
    g_autoptr(GPtrArray) vars = stmt->kind == STMT_FOR ? stmt_free_vars(stmt) : g_ptr_array_new();
    bool is_jump =
        stmt->kind == STMT_FOR && stmt->step == 1 && congruence_of(stmt->body, var, &step);
    FOR_EACH(struct var, other, vars)
        is_jump = is_jump && (other == var || !stmt_assigns(stmt, other));
    if (!is_jump) {
        FOR_EACH_STMT(child, stmt)
            jump_over_loops(child, var);
        return;
    }
    struct expr *trips = loop_span(stmt);
    *stmt = *stmt_if(stmt->loc, expr_binary(OP_LT, stmt->lower, stmt->upper),
                     congruence_jump(stmt->loc, step, var, trips), NULL);
}

static bool is_drawn_in_loop(struct stmt *stmt, void *var)
{
    return stmt_is_loop(stmt) && stmt_assigns(stmt, var);
}

static bool is_carry(const struct independence *independence, const struct var *var)
{
    FOR_EACH(struct carry, carry, independence->carries)
        if (carry->var == var || g_ptr_array_find(carry->companions, var, NULL))
            return true;
    return false;
}

static bool run_once(struct stmt *stmt, void *var)
{
    if (stmt->kind == STMT_WHILE && stmt_assigns(stmt, var) && !stmt_contains_loop(stmt->body))
        *stmt = *stmt->body;
    return false;
}

/* A loop that draws until it likes a number mostly takes the first. */
static double cost_without_rejections(const struct stmt *tree, struct var *var)
{
    struct stmt *copy = stmt_clone(tree);
    stmt_any(copy, run_once, var);
    return cost_of_stmt(copy);
}

static bool scout_for(struct stmt *loop, struct var *var, bool force)
{
    static const double MOST_SHARE = 0.4;
    g_autoptr(Region) region = region_new(loop);
    g_autoptr(Slice) slice = slice_new(region);
    g_hash_table_add(slice->vars, var);
    if (!slice_complete(slice, loop->body))
        return false;
    struct stmt *scout = stmt_block(loop->loc), *body = stmt_block(loop->loc);
    block_append(scout, slice_copy(slice, loop->body));
    normalize_again(scout);
    jump_over_loops(scout, var);
    if (cost_without_rejections(scout, var) >
            (force ? 1 : MOST_SHARE) * cost_without_rejections(loop->body, var) ||
        stmt_weight(scout) * 4 > stmt_weight(loop->body) * 3 + 200)
        return false;

    g_autoptr(GPtrArray) outer = stmt_free_vars(loop);
    FOR_EACH(struct var, state, outer) {
        if (!g_hash_table_contains(slice->vars, state) ||
            !g_hash_table_contains(region->assigned, state))
            continue;
        struct var *own = private_copy(state);
        block_append(body, stmt_declare(loop->loc, own));
        block_append(body, stmt_assign(loop->loc, expr_var(own), expr_var(state)));
        stmt_substitute(loop->body, state, expr_var(own));
    }
    block_append(body, scout);
    g_ptr_array_extend(body->children, loop->body->children, NULL, NULL);
    loop->body = body;
    return true;
}

bool scout_generators(struct stmt *loop, const struct independence *independence, bool force)
{
    bool has_scout = false;
    g_autoptr(GPtrArray) vars = stmt_free_vars(loop);
    FOR_EACH(struct var, var, vars)
        has_scout =
            has_scout ||
            (var->type->kind == TYPE_INT && var_is_register(var) && !is_carry(independence, var) &&
             stmt_any(loop->body, is_drawn_in_loop, var) && scout_for(loop, var, force));
    return has_scout;
}
