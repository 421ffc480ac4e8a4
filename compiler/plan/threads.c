#include "compiler/lanes/lanes.h"
#include "compiler/lanes/shift.h"
#include "compiler/normalize/normalize.h"
#include "compiler/plan/collapse.h"
#include "compiler/plan/pieces.h"
#include "compiler/plan/strategies.h"
#include "compiler/scratchpad/scratchpad.h"

double least_shared_cycles(const struct plan *plan)
{
    return plan->options->force ? 0 : 4 * plan->target->fork_join_cycles;
}

bool is_worth_sharing(const struct plan *plan, struct estimate work)
{
    enum { GUESS_MARGIN = 8 };
    if (!work.is_guess && work.most < least_shared_cycles(plan))
        return false;
    return work.varying ||
           work.fixed * (work.is_guess ? GUESS_MARGIN : 1) >= least_shared_cycles(plan);
}

bool is_sharable_loop(struct stmt *stmt, void *plan)
{
    return stmt->kind == STMT_FOR && is_worth_sharing(plan, cost_estimate(stmt)) &&
           dependence_test(stmt)->holds;
}

bool plan_one_core(struct plan *plan, struct stmt *block)
{
    if (plan->target->scratchpad_bytes)
        return false;
    return lanes_plan(plan, block);
}

struct stmt *wrap_parallel(const struct plan *plan, struct guard *guard, struct estimate work,
                           double least_cycles, struct stmt *fast, struct stmt *plain)
{
    if (work.varying && !work.is_guess && !plan->options->force)
        g_ptr_array_insert(guard->conditions, 0,
                           expr_binary(OP_GE, estimate_expr(work), cost_constant(least_cycles)));
    if (!guard_is_empty(guard))
        normalize_inner_loads(plain);
    return guard_wrap(guard, fast, plain);
}

bool plan_for_target(struct plan *plan, struct stmt *parallel)
{
    const char *why_not;
    if (!plan->target->scratchpad_bytes || scratchpad_plan(plan, parallel, &why_not))
        return true;
    note_loops_inside(parallel, why_not);
    return false;
}

static bool is_uneven(struct stmt *stmt, void *region)
{
    if (stmt->kind == STMT_FOR) {
        struct poly *span = poly_sub(poly_modular(stmt->upper), poly_modular(stmt->lower));
        return !span || !region_is_invariant(region, poly_to_expr(span, type_int64())) ||
               stmt_jumps_out(stmt->body);
    }
    return stmt->kind == STMT_WHILE || stmt->kind == STMT_CALL ||
           (stmt->kind == STMT_IF && stmt_contains_loop(stmt) &&
            !region_is_invariant(region, stmt->value));
}

bool loop_is_uneven(struct stmt *loop)
{
    g_autoptr(Region) region = region_new(loop);
    return stmt_any(loop->body, is_uneven, region);
}

/* Whether even a piece of one iteration hardly notices clearing its copy and adding it up. */
static bool is_merged_quickly(const struct private_object *object, double iteration_cycles)
{
    enum { LEAST_CYCLES_FOR_EACH_BYTE = 100 };
    int64_t bytes;
    return poly_is_constant(bounds_extent(object->bytes), &bytes) &&
           (double)bytes * LEAST_CYCLES_FOR_EACH_BYTE < iteration_cycles;
}

static void choose_schedule(const struct plan *plan, struct stmt *parallel, struct stmt *loop,
                            const struct independence *independence)
{
    enum { LINE_OF_ITERATIONS = 64, HEAVY_CYCLES = 20000, FEW_FOR_EACH_CORE = 12 };
    double each = cost_of_stmt(loop->body), trips = cost_trips(loop);
    /* Heavy iterations gain more from balance than from finding their data in the same cache. */
    bool balances =
        loop_is_uneven(loop) || (each > HEAVY_CYCLES * 10 && !plan->target->scratchpad_bytes);
    FOR_EACH(struct private_object, object, independence->private_objects)
        balances &= object->op == OP_NONE || is_merged_quickly(object, each);
    parallel->schedule = balances ? SCHEDULE_GUIDED : SCHEDULE_STATIC;
    /* Of a few, the first guided piece may hold most of the work. */
    if (balances && plan->target->scratchpad_bytes && each > HEAVY_CYCLES &&
        trips <= FEW_FOR_EACH_CORE * plan->target->cores)
        parallel->schedule = SCHEDULE_DYNAMIC;
    /* Whole vectors and whole cache lines to each piece. */
    int64_t grain = LINE_OF_ITERATIONS;
    while (grain > 1 && !plan->options->force && (double)grain * 4 * plan->target->cores > trips)
        grain /= 2;
    if (plan->options->force ||
        (stmt_contains_loop(loop->body) &&
         !poly_is_constant(poly_sub(poly_modular(loop->upper), poly_modular(loop->lower)), NULL)))
        grain = 1;
    if (plan->target->scratchpad_bytes && stmt_contains_loop(loop->body))
        grain = 1;
    while (grain > 16 && each * (double)grain > HEAVY_CYCLES && balances)
        grain /= 2;
    /* Pieces merge one at a time, so each must last while all the other cores do that. */
    double cores = plan->target->cores;
    while (balances && independence->carries->len && !plan->options->force &&
           !plan->target->scratchpad_bytes && 16 * (double)grain * cores <= trips &&
           each * (double)grain < cores * plan->target->handover_cycles)
        grain *= 2;
    parallel->grain = expr_int(type_index(), each > HEAVY_CYCLES * 10 ? 1 : grain);
}

bool require_enough_work(const struct plan *plan, struct independence *independence,
                         struct estimate work)
{
    enum { CYCLES_FOR_EACH_SPAN = 120 };
    struct guard *guard = independence->guard;
    struct poly *overhead = poly_constant(0);
    FOR_EACH(GPtrArray, check, guard->checks)
        FOR_EACH(struct spans, spans, check)
            if (spans->counter && !spans->probe) {
                struct poly *span =
                    poly_sub(poly_modular(spans->upper), poly_modular(spans->lower));
                overhead = poly_add(overhead,
                                    poly_scale(span, MAX(CYCLES_FOR_EACH_SPAN / spans->step, 1)));
            }
    FOR_EACH(struct private_object, object, independence->private_objects)
        if (object->op != OP_NONE)
            overhead =
                poly_add(overhead, poly_scale(poly_sub(object->bytes.high, object->bytes.low),
                                              plan->target->cores));
    int64_t fixed;
    if (plan->options->force || !overhead || (poly_is_constant(overhead, &fixed) && fixed == 0))
        return overhead;
    if (!work.varying && poly_is_constant(overhead, &fixed))
        return work.fixed > (double)fixed;
    struct expr *least = expr_cast(
        type_float(8),
        poly_to_expr(poly_plus(overhead, (int64_t)least_shared_cycles(plan)), type_int64()));
    return guard_require(guard, expr_binary(OP_GT, estimate_expr(work), least));
}

bool plan_threads(struct plan *plan, struct stmt *loop, struct independence *independence,
                  bool collapses)
{
    struct estimate work = cost_estimate(loop);
    bool is_claimed = loop->claim == CLAIM_PARALLEL;
    if (!is_claimed && (!is_worth_sharing(plan, work) || cost_trips(loop) < 2)) {
        note_serial(loop,
                    "its iterations are independent, but too little work to share between cores",
                    NULL);
        return false;
    }
    if (!is_claimed && !require_enough_work(plan, independence, work)) {
        note_serial(loop, "checking or merging its iterations would cost more than it saves", NULL);
        return false;
    }
    /* A guard that failed would hide a false claim. */
    if (is_claimed && plan->options->check_claims && !independence->private_objects->len)
        independence->guard = guard_new();
    struct stmt *plain = stmt_clone(loop), *place = loop;
    struct stmt shape = { 0 };
    choose_schedule(plan, &shape, loop, independence);
    loop = stmt_detach(place);
    struct pieces pieces;
    bool is_built = pieces_build(&pieces, plan, loop, independence);
    if (is_built) {
        pieces.parallel->schedule = shape.schedule;
        pieces.parallel->grain = shape.grain;
        if (collapses)
            collapse_pieces(&pieces, plain);
        pieces.parallel->cycles = is_claimed ? NULL : estimate_expr(work);
        if (plan->options->check_claims)
            pieces.parallel->claim = loop->claim;
        block_append(pieces.work, loop);
        pieces_vectorize(plan, &pieces, pieces.work, independence);
    } else {
        note_serial(loop, "the arrays that each core would need to itself are too large", NULL);
    }
    if (!is_built || !plan_for_target(plan, pieces.parallel)) {
        *place = *plain;
        stmt_redirect_jumps(place, plain, place);
        return false;
    }
    /* An inspection may well fail, and reads too near the stores for threads may suit vectors. */
    bool is_doubtful = !guard_is_empty(independence->guard) &&
                       ((independence->guard->checks->len && !independence->arrays_are_apart) ||
                        shift_test(plain));
    note_parallel(plain, independence);
    if (is_claimed)
        loop_note_transform(plain, "pragma");
    /* Work that is too little to share still gains from the pieces' vectors, unless it is tiny. */
    enum { LEAST_CYCLES = 150 };
    struct stmt *otherwise = stmt_block(plain->loc);
    block_append(otherwise, plain);
    double least = plan->target->scratchpad_bytes ? plan->target->fork_join_cycles : LEAST_CYCLES;
    block_append(place, wrap_parallel(plan, independence->guard, work, is_claimed ? 0 : least,
                                      pieces.whole, otherwise));
    if (is_doubtful)
        plan_one_core(plan, otherwise);
    return true;
}
