#include "compiler/plan/turns.h"

#include "compiler/plan/copies.h"
#include "compiler/plan/progress.h"
#include "compiler/plan/strategies.h"

bool turns_may_pay(const struct plan *plan, struct stmt *loop, const struct independence *known)
{
    struct estimate work = cost_estimate(loop);
    struct estimate share = { work.fixed / 8, work.varying, work.is_guess, work.most / 8 };
    return !plan->target->simulated && known->conflicts && loop->claim == CLAIM_NONE &&
           is_worth_sharing(plan, share) && cost_trips(loop) >= 4;
}

int64_t turns_grain(const struct plan *plan, struct stmt *loop, double notes, int64_t capacity)
{
    enum { HANDOVERS_IN_A_PIECE = 400, MARGIN = 16 };
    double each = cost_of_stmt(cost_cheapest_path(loop->body)), trips = cost_trips(loop), grain = 1;
    while (!plan->options->force &&
           grain * each < HANDOVERS_IN_A_PIECE * plan->target->handover_cycles &&
           grain * notes * MARGIN < (double)capacity && grain * 8 * plan->target->cores <= trips)
        grain *= 2;
    return (int64_t)grain;
}

struct turns turns_begin(struct pieces *pieces, int64_t grain, struct estimate work)
{
    struct stmt *parallel = pieces->parallel, *start = stmt_block(parallel->loc);
    parallel->schedule = SCHEDULE_DYNAMIC;
    parallel->grain = expr_int(type_index(), grain);
    parallel->cycles = estimate_expr(work);
    struct var *counters = progress_declare(start, expr_int(type_index(), 1));
    struct turns turns = { parallel, progress_counter(counters, zero_of(type_index())) };
    block_append(start, stmt_assign(start->loc, turns.counter, parallel->lower));
    FOR_EACH(struct stmt, stmt, start->children)
        block_insert(pieces->whole, stmt_at, stmt);
    return turns;
}

struct stmt *turns_await(const struct turns *turns)
{
    return progress_await(turns->parallel->loc, turns->counter, expr_var(turns->parallel->var),
                          false);
}

struct stmt *turns_pass(const struct turns *turns)
{
    return progress_post(turns->parallel->loc, turns->counter, expr_var(turns->parallel->end),
                         false);
}

struct stmt *turns_empty_if_full(struct srcloc loc, struct expr *count, int64_t capacity)
{
    return stmt_if(loc, expr_binary_int(OP_GE, count, capacity),
                   stmt_assign(loc, count, expr_int(count->type, 0)), NULL);
}

void turns_act_before_emptying(struct stmt *tree, struct expr *count, const struct stmt *acting)
{
    FOR_EACH_STMT(child, tree)
        turns_act_before_emptying(child, count, acting);
    if (tree->kind == STMT_ASSIGN && tree->target == count && expr_is_int(tree->value, 0)) {
        struct stmt *emptying = stmt_detach(tree);
        block_append(tree, stmt_clone(acting));
        block_append(tree, emptying);
    }
}
