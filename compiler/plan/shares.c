/* A serial loop around a short parallel one, whose iterations keep to their own data throughout:
 *     for (t in samples) { cheap; for (c in bins) bins[c] += f(t, c); }
 * Each core runs the whole outer loop, cheap part included, for its share of the inner one. */
#include "compiler/plan/copies.h"
#include "compiler/plan/strategies.h"

/* The outermost loop of fixed range that has most of the work, and independent iterations. */
static struct stmt *find_inner(const struct region *outer, struct stmt *stmt, double runs,
                               double least, double *cycles)
{
    FOR_EACH_STMT(child, stmt) {
        *cycles = runs * cost_repeats(stmt) * cost_of_stmt(child);
        if (*cycles < least)
            continue;
        bool is_fixed = child->kind == STMT_FOR && child->step == 1 && child->claim == CLAIM_NONE &&
                        region_is_invariant(outer, child->lower) &&
                        region_is_invariant(outer, child->upper);
        return is_fixed && dependence_test(child)->holds
                   ? child
                   : find_inner(outer, child, runs * cost_repeats(stmt), least, cycles);
    }
    return NULL;
}

/* Whether the rest of the outer loop could see what the inner one computes, short of its arrays. */
static bool feeds_the_rest(const struct region *outer, struct stmt *inner)
{
    g_autoptr(Region) region = region_new(inner);
    g_autoptr(GPtrArray) vars = stmt_free_vars(inner);
    FOR_EACH(struct var, var, vars)
        if (g_hash_table_contains(region->assigned, var))
            return true;
    FOR_EACH(struct access, access, region->accesses)
        FOR_EACH(struct access, same, outer->accesses)
            if (access->is_write && !access->is_own && same->stmt == access->stmt &&
                same->is_write && same->is_own)
                return true;
    return region->calls->len > 0;
}

/* The rest runs once on each core, and not at all if the inner loop is empty. */
static bool rest_stores(const struct region *outer, struct stmt *inner)
{
    FOR_EACH(struct access, access, outer->accesses)
        if (access->is_write && !access->is_own && !stmt_contains(inner, access->stmt))
            return true;
    return false;
}

/* Tests the nest with its inner loop outermost. */
static struct independence *test_interchanged(struct stmt *place, struct stmt *inner)
{
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    struct stmt *nest = stmt_clone_with(place, copies), *copy = g_hash_table_lookup(copies, inner);
    struct stmt *loop = stmt_detach(copy);
    block_append(copy, loop->body);
    loop->body = stmt_block(loop->loc);
    loop->shares_no_memory = false;
    block_append(loop->body, nest);
    struct independence *result = dependence_test(loop);
    return result->holds && !result->carries->len && !result->private_objects->len ? result : NULL;
}

bool plan_shares(struct plan *plan, struct stmt *place)
{
    enum { LEAST_INNER_CYCLES = 600, LONG_INNER_FORKS = 20, LINE_OF_ITERATIONS = 16 };
    static const double LEAST_SHARE = 0.8;
    struct estimate work = cost_estimate(place);
    if (plan->target->simulated || place->claim != CLAIM_NONE || !is_worth_sharing(plan, work))
        return false;
    g_autoptr(Region) region = region_new(place);
    double all = cost_of_stmt(place), cycles;
    struct stmt *inner = find_inner(region, place, 1, LEAST_SHARE * all, &cycles);
    if (!inner || feeds_the_rest(region, inner) || rest_stores(region, inner) ||
        type_index()->size < inner->var->type->size)
        return false;
    struct estimate each = cost_estimate(cost_cheapest_path(inner));
    /* The cheap part is not shared, and neighbours in the inner loop pass a cache line around. */
    double least = MAX(LEAST_INNER_CYCLES, (all - cycles) / cycles * cost_of_stmt(inner));
    bool is_known = !each.varying && !each.is_guess;
    if (!plan->options->force && (!each.varying && each.fixed < least))
        return false;
    if (!plan->options->force && is_known &&
        each.fixed > LONG_INNER_FORKS * least_shared_cycles(plan))
        return false;
    struct independence *independence = test_interchanged(place, inner);
    if (!independence || !require_enough_work(plan, independence, work))
        return false;
    if (each.varying && !plan->options->force && region_is_invariant(region, each.varying))
        guard_require(independence->guard,
                      expr_binary(OP_GE, estimate_expr(each), cost_constant(least)));

    struct srcloc loc = place->loc;
    struct stmt *parallel = stmt_parallel(loc, expr_cast(type_index(), inner->lower),
                                          expr_cast(type_index(), inner->upper), SCHEDULE_STATIC);
    parallel->grain = expr_int(
        type_index(), cost_trips(inner) >= 8 * LINE_OF_ITERATIONS ? LINE_OF_ITERATIONS : 1);
    parallel->cycles = estimate_expr(work);
    parallel->origin = inner->origin;
    parallel->var->likely = zero_of(type_index());
    parallel->end->likely =
        expr_int(type_index(), (int64_t)(cost_trips(inner) / MAX(plan->target->cores, 1)) + 1);
    note_parallel(inner, independence);
    loop_note_transform(inner, "fork-once");

    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    block_append(parallel->body, stmt_clone_with(place, copies));
    struct stmt *share = g_hash_table_lookup(copies, inner), *otherwise = stmt_block(loc);
    share->lower = expr_cast_exact(share->var->type, expr_var(parallel->var));
    share->upper = expr_cast_exact(share->var->type, expr_var(parallel->end));
    share->shares_no_memory = true;
    plan_one_core(plan, parallel->body);
    note_serial(place, "a loop inside it is shared, and each core runs this one for its share",
                NULL);
    block_append(otherwise, stmt_detach(place));
    if (!guard_is_empty(independence->guard))
        plan_one_core(plan, otherwise);
    block_append(place, wrap_parallel(plan, independence->guard, work, least_shared_cycles(plan),
                                      parallel, otherwise));
    return true;
}
