#include "compiler/plan/findings.h"

#include "compiler/analysis/pointsto.h"
#include "compiler/analysis/summary.h"
#include "compiler/plan/copies.h"
#include "compiler/plan/cost.h"
#include "compiler/plan/effects.h"

enum { MAX_FINDINGS = 3, MAX_VALUES = 12, MAX_WEIGHT = 1200 };

static bool is_in(struct stmt *stmt, void *set)
{
    return g_hash_table_contains(set, stmt);
}

/* Whether the statement does nothing worth leaving behind. */
static bool is_all_ordered(struct stmt *stmt, GHashTable *ordered)
{
    if (is_in(stmt, ordered) || stmt->kind == STMT_DECLARE)
        return true;
    if (stmt->kind != STMT_BLOCK && stmt->kind != STMT_FOR)
        return false;
    FOR_EACH_STMT(child, stmt)
        if (!is_all_ordered(child, ordered))
            return false;
    return true;
}

static bool must_go(struct stmt *stmt, GHashTable *ordered)
{
    return stmt_any(stmt, is_in, ordered) && is_all_ordered(stmt, ordered);
}

/* What has to go into findings, and the variables that those set. */
struct taint {
    GHashTable *ordered, *vars;
};

static bool is_tainted(struct expr *expr, void *vars)
{
    return expr_is_var_in(expr, vars);
}

/* A few statements between two that go are taken along. */
static void spread(struct taint *taint, struct stmt *tree)
{
    guint after_last = 0;
    FOR_EACH_STMT(child, tree) {
        if (stmt_any_own(child, is_tainted, taint->vars))
            g_hash_table_add(taint->ordered, child);
        if (tree->kind != STMT_BLOCK || !must_go(child, taint->ordered)) {
            spread(taint, child);
            after_last = stmt_contains_loop(child) ? 0 : after_last;
            continue;
        }
        for (guint at = after_last; after_last && at < child_at; at++)
            if (block_at(tree, at)->kind != STMT_DECLARE)
                g_hash_table_add(taint->ordered, block_at(tree, at));
        after_last = child_at + 1;
        g_autoptr(GPtrArray) vars = stmt_free_vars(child);
        FOR_EACH(struct var, var, vars)
            if (var_is_register(var) && stmt_assigns(child, var))
                g_hash_table_add(taint->vars, var);
    }
}

static void hollow(struct search *search, struct stmt *tree, const struct taint *taint)
{
    if (tree->kind != STMT_BLOCK) {
        FOR_EACH_STMT(child, tree)
            hollow(search, child, taint);
        return;
    }
    g_autoptr(GPtrArray) given = tree->children;
    tree->children = g_ptr_array_new();
    struct finding *open = NULL;
    FOR_EACH(struct stmt, stmt, given) {
        if (stmt->kind == STMT_DECLARE && g_hash_table_contains(taint->vars, stmt->var)) {
            block_append(search->start, stmt);
            block_append(search->start,
                         stmt_assign(stmt->loc, expr_var(stmt->var), zero_of(stmt->var->type)));
        } else if (must_go(stmt, taint->ordered)) {
            if (!open) {
                open = NEW(struct finding);
                *open = (struct finding){ stmt_block(stmt->loc), stmt_block(stmt->loc),
                                          g_ptr_array_new(), g_ptr_array_new() };
                block_append(tree, open->place);
                g_ptr_array_add(search->findings, open);
            }
            block_append(open->code, stmt);
        } else {
            open = stmt->kind == STMT_DECLARE ? open : NULL;
            hollow(search, stmt, taint);
            block_append(tree, stmt);
        }
    }
}

static bool find_values(const struct search *search, struct finding *finding)
{
    g_autoptr(GPtrArray) vars = stmt_free_vars(finding->code);
    g_autoptr(GHashTable) own = stmt_declared_vars(search->loop);
    FOR_EACH(struct var, var, vars) {
        if (!g_hash_table_contains(own, var))
            continue;
        if (!var_is_register(var) || var->type->size > 8)
            return false;
        struct var *copy = private_copy(var);
        stmt_substitute(finding->code, var, expr_var(copy));
        g_ptr_array_add(finding->values, var);
        g_ptr_array_add(finding->copies, copy);
    }
    return finding->values->len <= MAX_VALUES && !stmt_jumps_out(finding->code) &&
           stmt_weight(finding->code) <= MAX_WEIGHT;
}

/* What an iteration declares or allocates may be gone by the time that a finding runs. */
static bool makes_memory_of(struct stmt *stmt, void *effects)
{
    if (stmt->kind == STMT_DECLARE && !var_is_register(stmt->var))
        return effects_touch(effects, pointsto_storage(expr_var(stmt->var)));
    return stmt->kind == STMT_CALL && stmt->target &&
           effects_touch(effects, pointsto_targets(stmt->target));
}

static bool can_wait(const struct search *search, const Effects *of_search, struct finding *finding)
{
    if (!find_values(search, finding))
        return false;
    g_autoptr(Effects) own = effects_new(finding->code);
    return !effects_conflict(own, of_search) && !stmt_any(search->loop, makes_memory_of, own);
}

/* The search works on a copy of its scratch, of which a finding such as `hit - line` knows nothing.
 */
static bool points_into_copy(const struct search *search, const struct finding *finding)
{
    FOR_EACH(struct private_object, object, search->independence->private_objects)
        FOR_EACH(struct var, value, finding->values)
            if (value->type->kind == TYPE_POINTER &&
                pointsto_overlap(pointsto_targets(expr_var(value)), pointsto_targets(object->base)))
                return true;
    return false;
}

struct search *search_of(const struct stmt *loop)
{
    if (program_habits()->watches_exceptions)
        return NULL;
    struct search search = { stmt_block(loop->loc), stmt_clone(loop), g_ptr_array_new(), NULL };
    const GArray *conflicts = dependence_test(search.loop)->conflicts;
    g_autoptr(GHashTable) ordered = g_hash_table_new(NULL, NULL);
    for (guint i = 0; conflicts && i < conflicts->len; i++) {
        g_hash_table_add(ordered, g_array_index(conflicts, struct conflict, i).first);
        g_hash_table_add(ordered, g_array_index(conflicts, struct conflict, i).second);
    }
    g_autoptr(GHashTable) vars = g_hash_table_new(NULL, NULL);
    struct taint taint = { ordered, vars };
    for (guint known = 0; known < g_hash_table_size(ordered) + g_hash_table_size(vars);) {
        known = g_hash_table_size(ordered) + g_hash_table_size(vars);
        spread(&taint, search.loop->body);
    }
    hollow(&search, search.loop->body, &taint);
    if (search.findings->len == 0 || search.findings->len > MAX_FINDINGS)
        return NULL;
    g_autoptr(Effects) effects = effects_new(search.loop);
    FOR_EACH(struct finding, finding, search.findings)
        if (!can_wait(&search, effects, finding))
            return NULL;
    search.independence = dependence_test(search.loop);
    FOR_EACH(struct finding, finding, search.findings)
        if (points_into_copy(&search, finding))
            return NULL;
    return search.independence->holds ? arena_copy(&search, sizeof search) : NULL;
}

static bool holds_finding(const struct search *search, struct stmt *tree)
{
    FOR_EACH(struct finding, finding, search->findings)
        if (stmt_contains(tree, finding->place))
            return true;
    return false;
}

static double runs_of(const struct search *search, struct stmt *tree, const struct stmt *place)
{
    static const double RARE = 1 / 8.;
    double runs = tree == place;
    FOR_EACH_STMT(child, tree)
        runs += runs_of(search, child, place);
    if (runs == 0 || tree->kind != STMT_IF)
        return runs > 0 && stmt_is_loop(tree) ? runs * cost_trips(tree) : runs;
    return runs * (holds_finding(search, tree->body) && holds_finding(search, tree->otherwise)
                       ? 0.5
                       : RARE);
}

double finding_runs(const struct search *search, const struct finding *finding)
{
    return runs_of(search, search->loop->body, finding->place);
}

static bool is_branch_around(struct stmt *stmt, void *place)
{
    return stmt->kind == STMT_IF && stmt_contains(stmt, place);
}

bool finding_is_sure(const struct search *search, const struct finding *finding)
{
    return !stmt_any(search->loop, is_branch_around, finding->place) &&
           !stmt_may_skip(search->loop, finding->place);
}

struct stmt *finding_with(const struct finding *finding, const GPtrArray *values)
{
    struct stmt *block = stmt_block(finding->code->loc);
    FOR_EACH(struct var, copy, finding->copies) {
        block_append(block, stmt_declare(block->loc, copy));
        block_append(block, stmt_assign(block->loc, expr_var(copy), values->pdata[copy_at]));
    }
    block_append(block, finding->code);
    return stmt_clone(block);
}
