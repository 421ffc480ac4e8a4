/* Consecutive nests that stream through the same arrays become one, so that the second finds in the
 * cache what the first has just touched. An array that only carries a value from the one to the
 * other is then contracted to a scalar. */
#include "compiler/analysis/pointsto.h"
#include "compiler/analysis/readers.h"
#include "compiler/analysis/summary.h"
#include "compiler/plan/nests.h"
#include "compiler/plan/strategies.h"

enum { MAX_FUSED_WEIGHT = 2000 };

static bool is_foreign(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->claim != CLAIM_NONE || stmt->pragma ||
           (stmt->kind != STMT_BLOCK && stmt->kind != STMT_DECLARE && stmt->kind != STMT_ASSIGN &&
            stmt->kind != STMT_IF && stmt->kind != STMT_FOR);
}

/* Whether it touches much memory, and stores each element once: a nest of sums is better tiled. */
static bool is_stream(const struct plan *plan, const struct region *region)
{
    double bytes = 0;
    FOR_EACH(struct access, access, region->accesses) {
        double count = 1;
        for (const struct scope *scope = access->scope; scope; scope = scope->outer) {
            if (scope->stmt->kind != STMT_FOR)
                continue;
            if (access->is_write && !expr_mentions(access->lvalue, scope->stmt->var))
                return false;
            count *= cost_trips(scope->stmt);
        }
        bytes = MAX(bytes, count * (double)access->lvalue->type->size);
    }
    struct estimate work = cost_estimate(region->tree);
    return plan->options->force || work.varying || bytes * 4 > (double)plan->target->l2_bytes;
}

/* A loop that carries a variable. */
static bool is_sum(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    if (stmt->kind != STMT_FOR)
        return false;
    g_autoptr(GHashTable) assigned = stmt_assigned_registers(stmt);
    g_autoptr(GPtrArray) vars = stmt_free_vars(stmt);
    FOR_EACH(struct var, var, vars)
        if (g_hash_table_contains(assigned, var))
            return true;
    return false;
}

static bool shares_an_array(const struct region *first, const struct region *second)
{
    FOR_EACH(struct access, a, first->accesses)
        FOR_EACH(struct access, b, second->accesses)
            if (a->address.base == b->address.base && expr_mentions(a->lvalue, first->tree->var))
                return true;
    return false;
}

/* Contraction */

/* The nests of a block that are being fused. */
struct fusion {
    struct plan *plan;
    struct stmt *first, *second; /* as they were */
    struct stmt *nest;           /* that stands for both */
};

/* Looks through the copy of the site, in which the other nests may have been planned already. */
static bool has_other_reader(const struct fusion *fusion, struct stmt *stmt, struct expr *lvalue)
{
    if (stmt == fusion->first || stmt == fusion->second)
        return false;
    FOR_EACH_STMT(child, stmt)
        if (has_other_reader(fusion, child, lvalue))
            return true;
    return stmt_may_read_own(stmt, lvalue) || stmt->kind == STMT_EVALUATE ||
           stmt->kind == STMT_PARALLEL ||
           (stmt->kind == STMT_CALL && !call_is_free(stmt) && call_may_read(stmt, lvalue));
}

/* Whether all that the program reads of a store's array is what that store has just written. */
static bool is_only_passed_on(const struct fusion *fusion, struct stmt *body, guint at)
{
    const struct stmt *store = block_at(body, at);
    struct expr *lvalue = store->target;
    if (store->kind != STMT_ASSIGN || lvalue->kind != EXPR_INDEX || !type_is_scalar(lvalue->type) ||
        lvalue->type->kind == TYPE_POINTER || expr_any(store->value, expr_is, lvalue) ||
        tree_may_change(body, expr_address(lvalue)) ||
        stmt_any_expr(body, expr_is, expr_address(lvalue)))
        return false;
    for (guint earlier = 0; earlier < at; earlier++)
        if (stmt_any_expr(block_at(body, earlier), expr_is, lvalue))
            return false;
    g_autoptr(Region) region = region_new(fusion->nest);
    FOR_EACH(struct access, access, region->accesses)
        if (pointsto_overlap(pointsto_storage(access->lvalue), pointsto_storage(lvalue)) &&
            (access->lvalue != lvalue || !stmt_contains(body, access->stmt)))
            return false;
    const struct plan *plan = fusion->plan;
    return !has_other_reader(fusion, plan->site_copy, lvalue) &&
           !is_read_outside(plan->program, plan->site, lvalue);
}

static bool contract(const struct fusion *fusion, struct stmt *body)
{
    bool has_contracted = false;
    for (guint at = 0; at < body->children->len; at++) {
        if (block_at(body, at)->kind == STMT_FOR)
            has_contracted |= contract(fusion, block_at(body, at)->body);
        if (!is_only_passed_on(fusion, body, at))
            continue;
        struct expr *lvalue = block_at(body, at)->target;
        struct var *scalar = var_new("passed", lvalue->type);
        stmt_replace(body, lvalue, expr_var(scalar));
        block_insert(body, at++, stmt_declare(body->loc, scalar));
        has_contracted = true;
    }
    return has_contracted;
}

/* The block */

static bool may_fuse(const struct plan *plan, struct stmt *first, struct stmt *second)
{
    if (stmt_weight(first) + stmt_weight(second) > MAX_FUSED_WEIGHT)
        return false;
    g_autoptr(Region) a = region_new(first);
    g_autoptr(Region) b = region_new(second);
    return is_stream(plan, a) && is_stream(plan, b) && shares_an_array(a, b);
}

static bool is_plain_nest(struct stmt *stmt)
{
    return stmt->kind == STMT_FOR && !stmt_any(stmt, is_foreign, NULL) &&
           !stmt_any(stmt, is_sum, NULL);
}

/* Fuses the nest at `*at` with the next one, and leaves `*at` at the result. */
static bool fuse_next(struct plan *plan, struct stmt *block, guint *at)
{
    GPtrArray *stmts = block->children;
    int first = is_plain_nest(stmts->pdata[*at]) ? nests_make_adjacent(block, *at) : -1;
    if (first < 0)
        return false;
    *at = (guint)first;
    struct fusion fusion = { plan, stmts->pdata[first], stmts->pdata[first + 1], NULL };
    struct guard *guard;
    if (!is_plain_nest(fusion.second) || !may_fuse(plan, fusion.first, fusion.second) ||
        !(fusion.nest = nests_fuse(fusion.first, fusion.second, &guard)))
        return false;
    bool has_contracted =
        stmt_contains(plan->site_copy, block) && contract(&fusion, fusion.nest->body);
    struct stmt *nests[] = { fusion.first, fusion.second }, *apart = stmt_block(block->loc);
    for (size_t i = 0; i < G_N_ELEMENTS(nests); i++) {
        loop_note_transform(nests[i], "fuse");
        if (has_contracted)
            loop_note_transform(nests[i], "contract");
        block_append(apart, nests[i]);
    }
    if (plan->target->cores > 1 && is_worth_sharing(plan, cost_estimate(fusion.nest)))
        note_parallel(fusion.second, dependence_test(fusion.nest));
    apart->is_unfused = true;
    stmts->pdata[first] = guard_wrap(guard, fusion.nest, apart);
    g_ptr_array_remove_index(stmts, *at + 1);
    return true;
}

bool plan_fusion(struct plan *plan, struct stmt *block)
{
    if (plan->options->keeps_nests || plan->target->scratchpad_bytes || block->is_unfused)
        return false;
    bool has_fused = false;
    for (guint at = 0; at < block->children->len; at++)
        while (fuse_next(plan, block, &at))
            has_fused = true;
    return has_fused;
}
