#include "compiler/plan/tree.h"

#include "compiler/affine/affine.h"
#include "compiler/affine/columns.h"
#include "compiler/analysis/summary.h"
#include "compiler/fabric/fabric.h"
#include "compiler/lanes/versions.h"
#include "compiler/normalize/normalize.h"
#include "compiler/plan/collapse.h"
#include "compiler/plan/copies.h"
#include "compiler/plan/deferral.h"
#include "compiler/plan/overlap.h"
#include "compiler/plan/strategies.h"
#include "compiler/scratchpad/scratchpad.h"

static struct gain gain_sum(struct gain a, struct gain b)
{
    return (struct gain){ a.threads + b.threads, a.vectors + b.vectors, a.scheduled + b.scheduled };
}

static struct gain gain_times(struct gain gain, double factor)
{
    return (struct gain){ gain.threads * factor, gain.vectors * factor, gain.scheduled * factor };
}

static bool has_claim(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->claim != CLAIM_NONE;
}

static bool is_long_loop(const struct stmt *stmt)
{
    enum { SHORT_TRIPS = 16 };
    return stmt->kind == STMT_FOR &&
           (stmt->upper->kind != EXPR_INT || cost_trips(stmt) > SHORT_TRIPS);
}

static bool is_long_innermost_loop(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return is_long_loop(stmt) && !stmt_contains_loop(stmt->body);
}

static int long_loop_depth(const struct stmt *stmt)
{
    int inside = 0;
    FOR_EACH_STMT(child, stmt) {
        int depth = long_loop_depth(child);
        inside = MAX(inside, depth);
    }
    return inside + is_long_loop(stmt);
}

/* Work on small blocks already stays in the cache, and has nothing to gain from tiles. A small
 * window under many long loops, as in a convolution layer, has. */
static bool is_large_nest(struct stmt *loop)
{
    return stmt_any(loop->body, is_long_innermost_loop, NULL) || long_loop_depth(loop) > 3;
}

/* A long chain of scalars, as in an unrolled checksum, is slow to model and cannot be reordered. */
static bool is_scalar_chain(struct stmt *nest)
{
    enum { LONG_WEIGHT = 300 };
    return stmt_weight(nest) > LONG_WEIGHT && !stmt_any(nest, stmt_is_store, NULL);
}

bool is_for_the_scheduler(const struct plan *plan, struct stmt *stmt)
{
    return !plan->target->scratchpad_bytes && stmt->kind == STMT_FOR && is_large_nest(stmt) &&
           !is_scalar_chain(stmt) && affine_accepts(stmt) && !stmt_any(stmt, has_claim, NULL);
}

static bool is_recurrence_in(struct stmt *loop, void *base)
{
    if (loop->kind != STMT_FOR || stmt_contains_loop(loop->body))
        return false;
    const GArray *conflicts = dependence_test(loop)->conflicts;
    for (guint i = 0; conflicts && i < conflicts->len; i++) {
        const struct conflict *conflict = &g_array_index(conflicts, struct conflict, i);
        struct expr *targets[] = { conflict->first->target, conflict->second->target };
        for (int side = 0; side < 2; side++)
            if (targets[side] && expr_mentions(targets[side], loop->var) &&
                address_of_lvalue(targets[side], NULL).base == base)
                return true;
    }
    return false;
}

static bool stores_in_one_place(struct stmt *stmt, void *counter)
{
    return stmt->kind == STMT_ASSIGN && !expr_is_register(stmt->target) &&
           !expr_mentions(stmt->target, counter);
}

/* The scheduler gives a core no copy of scratch that a recurrence fills, as a tridiagonal solver's.
 */
static bool needs_own_scratch(struct stmt *loop)
{
    if (!stmt_any(loop->body, stores_in_one_place, loop->var))
        return false;
    const struct independence *independence = dependence_test(loop);
    FOR_EACH(struct private_object, object, independence->private_objects)
        if (independence->holds && stmt_any(loop->body, is_recurrence_in, object->base))
            return true;
    return false;
}

static bool try_affine(struct plan *plan, struct stmt *stmt)
{
    if (!is_for_the_scheduler(plan, stmt) || needs_own_scratch(stmt))
        return false;
    struct stmt *block = stmt_block(stmt->loc);
    block_append(block, stmt);
    struct stmt *faster = affine_plan(plan, block);
    if (!faster)
        return false;
    note_loops_inside(stmt, stmt_contains_kind(faster, STMT_PARALLEL)
                                ? "its nest is rescheduled as a whole, and another loop of it is "
                                  "shared between the cores"
                                : "its nest is rescheduled as a whole, for one core");
    stmt_detach(stmt);
    block_append(stmt, faster);
    return true;
}

static struct gain plan_inside(struct plan *plan, struct stmt *loop);

static bool try_time_loop(struct plan *plan, struct stmt *place)
{
    if (plan->target->scratchpad_bytes || !is_large_nest(place) || stmt_any(place, has_claim, NULL))
        return false;
    struct expr *resumed;
    struct stmt *faster = affine_plan_steps(plan, place, &resumed);
    if (!faster)
        return false;
    struct stmt *rest = stmt_detach(place);
    block_append(place, faster);
    block_append(place, rest);
    rest->lower = resumed;
    plan_inside(plan, rest);
    return true;
}

/* Counting costs a second run of the control, so the rest of an iteration must be heavy. */
static bool try_counting(struct plan *plan, struct stmt *loop)
{
    enum { LEAST_CYCLES = 40 };
    bool is_heavy = plan->options->force || cost_of_stmt(loop->body) >= LEAST_CYCLES;
    struct stmt *block = is_heavy && loop->claim == CLAIM_NONE ? count_beforehand(loop) : NULL;
    struct stmt *counted = block ? block_last(block) : NULL;
    if (!counted || !plan_stages(plan, counted, dependence_test(counted)))
        return false;
    stmt_detach(loop);
    block_append(loop, block);
    return true;
}

static double independent_cycles(const struct plan *plan, struct stmt *stmt);

/* A pipeline has no more cores at work than it has iterations. */
static bool starves_pipeline(const struct plan *plan, struct stmt *loop)
{
    return loop->upper->kind == EXPR_INT && 2 * cost_trips(loop) <= plan->target->cores &&
           cost_of_stmt(loop->body) >= 10 * least_shared_cycles(plan) &&
           independent_cycles(plan, loop->body) >= 0.9 * cost_of_stmt(loop->body);
}

static bool has_little_to_share_inside(const struct plan *plan, struct stmt *loop)
{
    return plan->options->force ||
           independent_cycles(plan, loop->body) < 0.7 * cost_of_stmt(loop->body);
}

/* Checks cost time, and keep the loops that they are in from being vectorized. */
static bool try_attempt(struct plan *plan, struct stmt *loop,
                        const struct independence *independence)
{
    return independence->conflicts && stmt_contains_loop(loop->body) &&
           has_little_to_share_inside(plan, loop) && plan_attempt(plan, loop);
}

/* A heavy search makes a better pipeline, which shares even the way to its first candidate. */
static bool try_after_first_match(struct plan *plan, struct stmt *loop)
{
    struct version version;
    if (plan->target->simulated || stmt_contains_loop(loop->body) ||
        stmt_contains_kind(loop, STMT_CALL) || !version_with_settled_flag(loop, &version))
        return false;
    struct independence *independence = dependence_test(version.loop);
    if (!independence->holds || !plan_threads(plan, version.loop, independence, false))
        return false;
    loop_note_transform(loop, version.feature);
    stmt_detach(loop);
    block_append(loop, version.code);
    return true;
}

static bool try_despite_conflicts(struct plan *plan, struct stmt *loop,
                                  const struct independence *independence)
{
    return plan_lookahead(plan, loop) || try_after_first_match(plan, loop) ||
           plan_wavefront(plan, loop, independence) ||
           (independence->conflicts && plan_refilled(plan, loop)) ||
           (!starves_pipeline(plan, loop) && plan_stages(plan, loop, independence)) ||
           try_attempt(plan, loop, independence) || plan_shares(plan, loop) ||
           plan_journal(plan, loop, independence) ||
           (independence->conflicts && !plan->target->simulated &&
            has_little_to_share_inside(plan, loop) && plan_collect(plan, loop, independence));
}

/* `independence` is NULL for a loop that does not count. */
static bool try_sharing(struct plan *plan, struct stmt *loop, struct independence *independence)
{
    if (loop->claim == CLAIM_SERIAL) {
        note_serial(loop, "#pragma weft serial asks for that", NULL);
        return false;
    }
    if (!independence ? try_counting(plan, loop)
        : independence->holds
            ? plan_threads(plan, loop, independence, collapse_suits(plan, loop, independence)) ||
                  (independence->private_objects->len && try_attempt(plan, loop, independence))
            : try_despite_conflicts(plan, loop, independence))
        return true;
    if (independence && independence->reason && loop->claim == CLAIM_PARALLEL)
        note_serial(
            loop,
            arena_printf("#pragma weft parallel cannot overrule this: %s", independence->reason),
            independence->advice);
    else if (independence)
        note_serial(loop, independence->reason, independence->advice);
    else
        note_serial(loop, "the number of its iterations is not known when it starts",
                    "count up to a bound that the loop does not change");
    return false;
}

/* A few uneven iterations leave cores idle, where a loop inside could use them all. */
static bool is_too_short(const struct plan *plan, struct stmt *loop)
{
    int64_t span, cores = MAX(plan->target->cores, 1);
    if (!poly_is_constant(poly_sub(poly_modular(loop->upper), poly_modular(loop->lower)), &span))
        return false;
    int64_t trips = (span + loop->step - 1) / loop->step, rounds = (trips + cores - 1) / cores;
    return 10 * trips < 9 * rounds * cores && stmt_contains_loop(loop->body);
}

static struct gain plan_inside(struct plan *plan, struct stmt *loop)
{
    if (!stmt_contains_loop(loop->body) && !stmt_contains_kind(loop->body, STMT_CALL) &&
        cost_of_stmt(loop->body) < least_near_fine_cycles(plan))
        return (struct gain){ 0 };
    double trips = MAX(cost_trips(loop), 1);
    normalize_inner_nests(loop->body);
    if (is_mostly_scattering(plan, loop->body)) {
        note_loops_inside(loop->body, "sharing it would slow down the scattered stores beside it");
        return (struct gain){ 0 };
    }
    struct gain gain = plan_tree(plan, loop->body);
    if (gain.threads > 0)
        keep_data_in_place(plan, loop->body);
    return gain_times(gain, trips);
}

static bool prefers_inner_loops(struct plan *plan, struct stmt *loop, struct gain *gain)
{
    double cycles = cost_of_stmt(loop);
    if (!is_too_short(plan, loop) || cycles < 50 * cost_trips(loop) * least_shared_cycles(plan))
        return false;
    struct stmt *trial = stmt_clone(loop);
    *gain = plan_inside(plan, trial);
    if (gain->threads < 0.9 * cycles)
        return false;
    loop->body = trial->body;
    loop->var = trial->var;
    return true;
}

static bool is_rounded(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->kind == EXPR_CAST && expr->operands[0]->type->kind == TYPE_FLOAT;
}

/* A loop that runs between coordinates, as over a triangle's pixels, is mostly short. */
static bool has_steady_length(const struct region *region, const struct stmt *loop)
{
    struct expr *span =
        poly_to_expr(poly_sub(poly_modular(loop->upper), poly_modular(loop->lower)), type_int64());
    span = span ? region_expand(region, span) : NULL;
    return span && !(expr_any(span, is_rounded, NULL) && !region_is_invariant(region, span));
}

static double independent_within(const struct plan *plan, const struct region *region,
                                 struct stmt *stmt)
{
    struct independence *independence = stmt->kind == STMT_FOR &&
                                                cost_of_stmt(stmt) >= least_shared_cycles(plan) &&
                                                has_steady_length(region, stmt)
                                            ? dependence_test(stmt)
                                            : NULL;
    if (independence && independence->holds && !copies_are_large(plan, independence) &&
        require_enough_work(plan, independence, cost_estimate(stmt)))
        return cost_of_stmt(stmt);
    double cycles = 0;
    if (stmt_contains_loop(stmt))
        FOR_EACH_STMT(child, stmt)
            cycles += independent_within(plan, region, child);
    return stmt_is_loop(stmt) ? cycles * cost_trips(stmt) : cycles;
}

static double independent_cycles(const struct plan *plan, struct stmt *stmt)
{
    g_autoptr(Region) region = region_new(stmt);
    return independent_within(plan, region, stmt);
}

/* Large copies for each core crowd the caches, which loops inside would not. */
static bool is_better_shared_inside(const struct plan *plan, struct stmt *loop,
                                    const struct independence *independence)
{
    if (!independence || plan->options->force || loop->claim == CLAIM_PARALLEL ||
        !copies_are_large(plan, independence) ||
        independent_cycles(plan, loop->body) < 0.9 * cost_of_stmt(loop->body))
        return false;
    note_serial(loop,
                "each core would need large arrays of its own; loops inside it run in parallel",
                NULL);
    return true;
}

static struct gain plan_irregular(struct plan *plan, struct stmt *loop);

static bool try_columns(struct plan *plan, struct stmt *place)
{
    struct stmt *otherwise, *faster = NULL;
    if (place->kind == STMT_FOR && !plan->target->simulated && !plan->options->keeps_nests &&
        long_loop_depth(place) == 3 && !stmt_any(place, has_claim, NULL))
        faster = columns_defer(plan, place, &otherwise);
    if (!faster)
        return false;
    struct stmt *loop = stmt_detach(place);
    block_append(place, faster);
    block_append(otherwise, loop);
    plan_irregular(plan, loop);
    return true;
}

static struct gain plan_on_cores(struct plan *plan, struct stmt *loop)
{
    double cycles = MAX(cost_of_stmt(loop), 1);
    bool is_counted = loop->kind == STMT_FOR && loop->claim != CLAIM_SERIAL;
    if (is_counted && (try_time_loop(plan, loop) || try_affine(plan, loop)))
        return (struct gain){ stmt_contains_kind(loop, STMT_PARALLEL) ? cycles : 0, cycles,
                              cycles };
    return try_columns(plan, loop) ? (struct gain){ cycles, cycles, cycles }
                                   : plan_irregular(plan, loop);
}

static struct gain plan_irregular(struct plan *plan, struct stmt *loop)
{
    double cycles = MAX(cost_of_stmt(loop), 1);
    bool is_counted = loop->kind == STMT_FOR && loop->claim != CLAIM_SERIAL;
    struct independence *independence = is_counted ? dependence_test(loop) : NULL;
    struct gain inner;
    if (independence &&
        (independence->holds
             ? !collapse_suits(plan, loop, independence)
             : independence->conflicts && cost_trips(loop) >= FEWEST_STAGED_TRIPS) &&
        prefers_inner_loops(plan, loop, &inner)) {
        note_serial(loop,
                    independence->holds
                        ? "it has too few iterations for the cores; loops inside it run in parallel"
                        : independence->reason,
                    independence->advice);
        return inner;
    }
    if (!is_better_shared_inside(plan, loop, independence) && try_sharing(plan, loop, independence))
        return (struct gain){ .threads = cycles };
    if (loop->claim == CLAIM_SERIAL)
        return plan_inside(plan, loop);
    struct stmt *plain = stmt_clone(loop);
    scratchpad_enter_loop(plan, plain);
    struct gain inside = plan_inside(plan, loop);
    scratchpad_leave_loop(plan, loop);
    if (inside.threads > 0)
        return inside;
    /* No threads inside, so the vectorizer may choose among all the loops of the nest. */
    struct stmt *block = stmt_block(loop->loc);
    block_append(block, plain);
    if (inside.scheduled > 0.5 * cycles || !plan_one_core(plan, block))
        return inside;
    stmt_detach(loop);
    block_append(loop, block);
    return (struct gain){ .vectors = cycles };
}

/* Gives a fabric, where there is one, the first choice. */
static struct gain plan_loop(struct plan *plan, struct stmt *loop,
                             struct gain (*on_cores)(struct plan *, struct stmt *))
{
    struct pipeline *pipeline = fabric_offer(plan, loop);
    if (!pipeline && fabric_wants_inside(plan, loop)) {
        note_serial(loop, "loops inside it run in the fabric", NULL);
        return plan_inside(plan, loop);
    }
    if (!pipeline)
        return on_cores(plan, loop);
    double cycles = MAX(cost_of_stmt(loop), 1);
    on_cores(plan, loop);
    fabric_adopt(pipeline, loop);
    return (struct gain){ .threads = cycles };
}

static bool has_parallel_callee(struct stmt *stmt, void *plan)
{
    return stmt->kind == STMT_CALL && stmt->value->kind == EXPR_FUNCTION &&
           stmt->value->function->body && plan_function(plan, stmt->value->function) > 0.5;
}

static bool is_parallel(struct stmt *stmt, void *plan)
{
    return stmt_any(stmt, has_parallel_callee, plan) || stmt_any(stmt, is_sharable_loop, plan);
}

static struct gain plan_children(struct plan *plan, struct stmt *tree)
{
    struct gain gain = { 0 };
    struct stmt *child;
    for (guint at = 0, end; (child = stmt_child(tree, at)); at = end) {
        double together = tree->kind == STMT_BLOCK ? plan_overlap(plan, tree, at, &end) : 0;
        if (tree->kind == STMT_BLOCK && together == 0)
            together = plan_aligned(plan, tree, at, &end);
        end = together > 0 ? end : at + 1;
        if (tree->kind == STMT_BLOCK && together == 0)
            together = plan_pivot(plan, tree, at);
        gain = gain_sum(gain, together > 0 ? (struct gain){ .threads = together }
                                           : plan_tree(plan, child));
    }
    return tree->kind == STMT_IF ? gain_times(gain, 0.6) : gain;
}

struct gain plan_across_statements(struct plan *plan, struct stmt *block)
{
    double cycles = cost_of_stmt(block);
    if (fabric_wants_inside(plan, block))
        return (struct gain){ 0 };
    if (plan_fusion(plan, block)) {
        struct gain gain = plan_children(plan, block);
        gain.vectors = MAX(gain.vectors, 1);
        return gain;
    }
    if (!plan_tasks(plan, block, is_parallel))
        return (struct gain){ 0 };
    plan_children(plan, block);
    return (struct gain){ .threads = cycles };
}

struct gain plan_tree(struct plan *plan, struct stmt *tree)
{
    if (stmt_is_loop(tree))
        return plan_loop(plan, tree, plan_on_cores);
    if (tree->kind == STMT_PARALLEL)
        return (struct gain){ 0 };
    struct gain across =
        tree->kind == STMT_BLOCK ? plan_across_statements(plan, tree) : (struct gain){ 0 };
    return across.threads > 0 || across.vectors > 0 ? across : plan_children(plan, tree);
}

struct gain plan_returning_loops(struct plan *plan, struct stmt *block)
{
    struct gain gain = { 0 };
    FOR_EACH_STMT(child, block) {
        double cycles = cost_of_stmt(child);
        gain.threads += stmt_jumps_out(child) && try_columns(plan, child) ? cycles : 0;
    }
    if (gain.threads == 0)
        return plan_across_statements(plan, block);
    FOR_EACH_STMT(child, block)
        if (!stmt_contains_kind(child, STMT_PARALLEL))
            gain = gain_sum(gain, plan_tree(plan, child));
    return gain;
}

static struct gain plan_sharing_only(struct plan *plan, struct stmt *loop)
{
    double cycles = MAX(cost_of_stmt(loop), 1);
    struct independence *independence = loop->kind == STMT_FOR ? dependence_test(loop) : NULL;
    bool is_shared =
        !is_better_shared_inside(plan, loop, independence) && try_sharing(plan, loop, independence);
    return (struct gain){ .threads = is_shared ? cycles : 0 };
}

struct gain plan_outermost(struct plan *plan, struct stmt *tree)
{
    if (stmt_is_loop(tree))
        return plan_loop(plan, tree, plan_sharing_only);
    struct gain gain = { 0 };
    FOR_EACH_STMT(child, tree)
        gain = gain_sum(gain, plan_outermost(plan, child));
    return gain;
}
