/* Loop-aligned decomposition. Neighbouring parallel loops are cut alike, and one core runs its
 * piece of each in turn, with no barrier in between. A later loop's cuts lie back by the distance
 * of its dependences, so a piece needs only its own results and those of the piece before it:
 *
 *     first loop   | 0 1 2 3 | 4 5 6 7 | 8 9 |
 *     second loop  | 0 1 2 | 3 4 5 6 | 7 8 9 |     reads a[i - 1] and a[i + 1]
 */
#include "compiler/analysis/iterations.h"
#include "compiler/plan/progress.h"
#include "compiler/plan/strategies.h"

enum { MAX_LOOPS = 8, MAX_DISTANCE = 4, MAX_BOUND_DIFFERENCE = 8, MAX_PAIRS = 400 };

struct member {
    struct stmt *loop;
    struct independence *independence;
    int shift;
    int awaited; /* how many of the loops the piece before must have finished */
};

struct group {
    struct member members[MAX_LOOPS];
    int count;
    struct guard *guard;
};

/* Between long loops, a barrier costs nothing to speak of. */
static bool is_candidate(const struct plan *plan, struct stmt *loop)
{
    enum { LONG_IN_BARRIERS = 25 };
    return loop->kind == STMT_FOR && loop->step == 1 && loop->claim == CLAIM_NONE &&
           type_includes(type_index(), loop->var->type) && !loop_is_uneven(loop) &&
           (plan->options->force || cost_of_stmt(loop) < LONG_IN_BARRIERS * plan->target->cores *
                                                             plan->target->fork_join_cycles) &&
           cost_trips(loop) >= 4 * plan->target->cores &&
           is_worth_sharing(plan, cost_estimate(loop));
}

static bool is_near(struct expr *a, struct expr *b)
{
    int64_t difference;
    return poly_is_constant(poly_sub(poly_from_expr(a, NULL), poly_from_expr(b, NULL)),
                            &difference) &&
           ABS(difference) <= MAX_BOUND_DIFFERENCE;
}

/* One loop over both bodies, for the analyses alone. */
static struct stmt *side_by_side(const struct stmt *a, const struct stmt *b)
{
    struct stmt *both = stmt_clone(a), *second = stmt_clone(b->body), *first = both->body;
    stmt_substitute(second, b->var, expr_var(both->var));
    both->body = stmt_block(a->loc);
    block_append(both->body, first);
    block_append(both->body, second);
    if (poly_constant_part(
            poly_sub(poly_from_expr(b->lower, NULL), poly_from_expr(a->lower, NULL))) < 0)
        both->lower = b->lower;
    if (poly_constant_part(
            poly_sub(poly_from_expr(b->upper, NULL), poly_from_expr(a->upper, NULL))) > 0)
        both->upper = b->upper;
    return both;
}

enum { UNRELATED = -1, TOO_FAR = MAX_DISTANCE + 1 };

static int distance_in_array(struct guard *guard, const struct region *region,
                             const struct array *array)
{
    struct stmt *first = block_at(region->tree->body, 0);
    const GPtrArray *accesses = array->accesses;
    if (array->is_table || !region_is_invariant(region, array->base) ||
        accesses->len * accesses->len > 4 * MAX_PAIRS)
        return TOO_FAR;
    int distance = UNRELATED;
    FOR_EACH(struct access, a, accesses)
        FOR_EACH(struct access, b, accesses) {
            if ((!a->is_write && !b->is_write) || !stmt_contains(first, a->stmt) ||
                stmt_contains(first, b->stmt))
                continue;
            distance = MAX(distance, 0);
            while (distance < TOO_FAR &&
                   !guard_require(guard, iterations_near(region, a, b, distance)))
                distance++;
        }
    return distance;
}

/* How far apart two iterations of the loops may be that touch the same memory. */
static int distance_between(struct guard *guard, const struct stmt *a, const struct stmt *b)
{
    g_autoptr(Region) region = region_new(side_by_side(a, b));
    g_autoptr(GPtrArray) arrays = arrays_of(region);
    int distance = region->calls->len ? TOO_FAR : UNRELATED;
    FOR_EACH(struct array, array, arrays) {
        int own = array->is_written && distance < TOO_FAR ? distance_in_array(guard, region, array)
                                                          : UNRELATED;
        distance = MAX(distance, own);
        for (guint at = 0; at < array_at && distance < TOO_FAR; at++) {
            struct array *other = arrays->pdata[at];
            if ((array->is_written || other->is_written) && arrays_may_overlap(array, other) &&
                !guard_require(guard, arrays_apart(region, array, other)))
                distance = TOO_FAR;
        }
    }
    return distance;
}

static bool join_group(const struct plan *plan, struct group *group, struct stmt *loop)
{
    const struct stmt *leader = group->count ? group->members[0].loop : loop;
    if (group->count == MAX_LOOPS || !is_candidate(plan, loop) ||
        loop->var->type != leader->var->type || !is_near(loop->lower, leader->lower) ||
        !is_near(loop->upper, leader->upper))
        return false;
    struct member member = { loop, dependence_test(loop), 0, 0 };
    const struct independence *own = member.independence;
    if (!own->holds || expr_reads_memory(loop->lower) || expr_reads_memory(loop->upper) ||
        own->carries->len || own->private_objects->len || own->guard->checks->len)
        return false;
    struct guard *guard = guard_new();
    int distances[MAX_LOOPS];
    for (int i = 0; i < group->count; i++) {
        distances[i] = distance_between(guard, group->members[i].loop, loop);
        if (distances[i] == TOO_FAR)
            return false;
        if (distances[i] != UNRELATED)
            member.shift = MAX(member.shift, group->members[i].shift + distances[i]);
    }
    for (int i = 0; i < group->count; i++)
        if (distances[i] != UNRELATED && group->members[i].shift != member.shift)
            member.awaited = i + 1;
    g_ptr_array_extend(guard->conditions, own->guard->conditions, NULL, NULL);
    FOR_EACH(struct expr, condition, guard->conditions)
        guard_require(group->guard, condition);
    group->members[group->count++] = member;
    return true;
}

/* The counter through which the piece that ends at `cut` tells the next one of its progress. */
static struct expr *counter_at(struct var *progress, const struct stmt *parallel, struct var *cut)
{
    struct expr *before = expr_binary(OP_SUB, expr_var(cut), parallel->lower);
    struct expr *grains = expr_binary(
        OP_DIV, expr_binary(OP_ADD, before, expr_binary_int(OP_SUB, parallel->grain, 1)),
        parallel->grain);
    return progress_counter(progress, grains);
}

static struct stmt *piece_of(struct plan *plan, const struct member *member,
                             const struct stmt *parallel)
{
    struct stmt *block = stmt_block(member->loop->loc), *loop = stmt_clone(member->loop);
    struct type *type = loop->var->type;
    struct expr *lower = expr_cast(type_index(), loop->lower),
                *upper = expr_cast(type_index(), loop->upper);
    struct expr *first = expr_var(parallel->var), *end = expr_var(parallel->end);
    first = expr_select(expr_binary(OP_EQ, first, parallel->lower), lower,
                        expr_binary(OP_MAX, expr_binary_int(OP_SUB, first, member->shift), lower));
    end = expr_select(expr_binary(OP_EQ, end, parallel->upper), upper,
                      expr_binary(OP_MIN, expr_binary_int(OP_SUB, end, member->shift), upper));
    loop->lower = block_let(block, "from", expr_cast_exact(type, first));
    loop->upper = block_let(block, "to", expr_cast_exact(type, expr_binary(OP_MAX, end, lower)));
    loop->shares_no_memory = true;
    struct stmt *work = stmt_block(loop->loc);
    block_append(work, loop);
    plan_one_core(plan, work);
    block_append(block, work);
    return block;
}

/* A piece for each thread, long enough for its dependences to reach into one other at most. */
static struct stmt *cut_alike(struct stmt *whole, const struct group *group, struct expr *threads)
{
    enum { WHOLE_VECTORS = 16 };
    const struct stmt *leader = group->members[0].loop;
    struct stmt *parallel =
        stmt_parallel(leader->loc, leader->lower, leader->upper, SCHEDULE_STATIC);
    int reach = 1, unit = stmt_contains_loop(leader->body) ? 1 : WHOLE_VECTORS;
    for (int i = 0; i < group->count; i++)
        reach = MAX(reach, 2 * group->members[i].shift);
    struct expr *last =
        expr_binary_int(OP_SUB, expr_binary(OP_SUB, parallel->upper, parallel->lower), 1);
    struct expr *grain = expr_binary_int(OP_OR, expr_binary(OP_DIV, last, threads), unit - 1);
    parallel->grain = block_let(whole, "grain",
                                expr_binary_int(OP_MAX, expr_binary_int(OP_ADD, grain, 1), reach));
    return parallel;
}

static struct var *declare_progress(struct stmt *whole, struct expr *threads)
{
    struct expr *cuts = expr_binary_int(OP_ADD, threads, 1);
    struct var *progress = progress_declare(whole, cuts);
    struct stmt *clear = stmt_for(whole->loc, var_new("cut", type_index()),
                                  expr_int(type_index(), 0), cuts, 1, NULL);
    /* The first piece has nothing to wait for. */
    struct expr *cut = expr_var(clear->var);
    struct expr *start = expr_select(cut, expr_int(type_int(), 0), expr_int(type_int(), MAX_LOOPS));
    block_append(clear->body, stmt_assign(whole->loc, progress_counter(progress, cut), start));
    block_append(whole, clear);
    return progress;
}

static bool is_awaited(const struct group *group, int finished)
{
    for (int i = finished; i < group->count; i++)
        if (group->members[i].awaited == finished)
            return true;
    return false;
}

static struct stmt *run_group(struct plan *plan, const struct group *group, struct estimate work)
{
    struct srcloc loc = group->members[0].loop->loc;
    struct stmt *whole = stmt_block(loc);
    struct expr *threads =
        block_let(whole, "threads",
                  expr_cast(type_index(), expr_primitive(type_int(), "weft_threads", 0, NULL)));
    struct stmt *parallel = cut_alike(whole, group, threads);
    struct var *progress = NULL;
    for (int i = 0; i < group->count; i++) {
        const struct member *member = &group->members[i];
        if (member->awaited)
            block_append(parallel->body,
                         progress_await(loc, counter_at(progress, parallel, parallel->var),
                                        expr_int(type_int64(), member->awaited), false));
        block_append(parallel->body, piece_of(plan, member, parallel));
        if (!is_awaited(group, i + 1))
            continue;
        progress = progress ? progress : declare_progress(whole, threads);
        block_append(parallel->body,
                     progress_post(loc, counter_at(progress, parallel, parallel->end),
                                   expr_int(type_int64(), i + 1), false));
    }
    parallel->cycles = estimate_expr(work);
    parallel->origin = group->members[0].loop->origin;
    block_append(whole, parallel);
    return whole;
}

/* The last loop's place takes the group, so that it follows the declarations between the loops. */
static double replace_group(struct plan *plan, const struct group *group)
{
    enum { LEAST_CYCLES = 150 };
    struct stmt *place = group->members[group->count - 1].loop, *plain = stmt_block(place->loc);
    for (int i = 0; i < group->count; i++)
        block_append(plain, stmt_clone(group->members[i].loop));
    double cycles = cost_of_stmt(plain);
    struct estimate work = cost_estimate(plain);
    const struct stmt *leader = group->members[0].loop;
    if (!guard_require(group->guard, expr_binary(OP_LT, leader->lower, leader->upper)))
        return 0;
    struct stmt *fast = run_group(plan, group, work);
    for (int i = 0; i < group->count; i++) {
        note_parallel(group->members[i].loop, group->members[i].independence);
        loop_note_transform(group->members[i].loop, "align");
        stmt_detach(group->members[i].loop);
    }
    block_append(place, wrap_parallel(plan, group->guard, work, LEAST_CYCLES, fast, plain));
    return cycles;
}

double plan_aligned(struct plan *plan, struct stmt *block, guint first, guint *end)
{
    struct group group = { .guard = guard_new() };
    const struct stmt *next = NULL;
    for (guint at = first + 1; (next = stmt_child(block, at)) && next->kind == STMT_DECLARE;)
        at++;
    if (plan->target->scratchpad_bytes || !next || next->kind != STMT_FOR)
        return 0;
    for (guint at = first; at < block->children->len; at++) {
        struct stmt *stmt = block_at(block, at);
        if (group.count && stmt->kind == STMT_DECLARE && !stmt->value)
            continue;
        if (is_for_the_scheduler(plan, stmt) || !join_group(plan, &group, stmt))
            break;
        *end = at + 1;
    }
    return group.count > 1 ? replace_group(plan, &group) : 0;
}
