/* Pipelines. Each piece of the loop runs an ordered stage, a free one and another ordered one,
 * over all its iterations in turn; either ordered stage may be empty:
 *     for (...) { x = rand(); y = heavy(x); sum += y; }
 * What passes from stage to stage is kept in an array with an element for each iteration. */
#include "compiler/analysis/pointsto.h"
#include "compiler/analysis/summary.h"
#include "compiler/ir/vector.h"
#include "compiler/normalize/normalize.h"
#include "compiler/plan/copies.h"
#include "compiler/plan/deferral.h"

#include "compiler/lanes/lanes.h"
#include "compiler/plan/strategies.h"

enum { STAGE_COUNT = 3, FREE_STAGE = 1 };
/* Even on one core the free stage gains from vectors, given this much work. */
enum { LEAST_STAGED_CYCLES = 1500 };

/* The body's statements [start[s], start[s + 1]) make stage s. */
struct split {
    guint start[STAGE_COUNT + 1];
    double cycles[STAGE_COUNT];
};

/* The free stage is the heaviest run of statements that no conflict touches or spans. */
static struct split choose_split(struct stmt *body, const GArray *conflicts)
{
    guint count = body->children->len;
    g_autofree bool *is_ordered = g_new0(bool, count + 1);
    for (guint i = 0; i < conflicts->len; i++) {
        const struct conflict *conflict = &g_array_index(conflicts, struct conflict, i);
        guint a = block_position_of(body, conflict->first),
              b = block_position_of(body, conflict->second);
        for (guint at = MIN(a, b); at <= MAX(a, b); at++)
            is_ordered[at] = true;
    }
    struct split split = { .start = { 0, 0, 0, count } };
    double run = 0, best = 0;
    for (guint at = 0, first = 0; at < count; at++) {
        run = is_ordered[at] ? 0 : run + cost_of_stmt(block_at(body, at));
        first = is_ordered[at] ? at + 1 : first;
        if (run > 0 && run >= best) {
            best = run;
            split.start[FREE_STAGE] = first;
            split.start[FREE_STAGE + 1] = at + 1;
        }
    }
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        for (guint at = split.start[stage]; at < split.start[stage + 1]; at++)
            split.cycles[stage] += cost_of_stmt(block_at(body, at));
    return split;
}

/* With `has_rows`, the counted loops of the ordered stages are sums, which wait for each addition.
 */
static bool is_worth_splitting(const struct plan *plan, struct stmt *body,
                               const struct split *split, bool has_rows)
{
    enum { LEAST_FREE_CYCLES = 5, ADD_LATENCY = 3 };
    double freed = split->cycles[FREE_STAGE], least = 0;
    FOR_EACH_STMT(stmt, body)
        if (stmt_at < split->start[FREE_STAGE] || stmt_at >= split->start[FREE_STAGE + 1])
            least += cost_of_stmt(stmt) *
                     (has_rows && !stmt_contains_kind(stmt, STMT_WHILE) ? ADD_LATENCY : 0.4);
    return plan->options->force ? freed > 0 : freed >= MAX(least, LEAST_FREE_CYCLES);
}

struct pipeline {
    struct stmt *stages[STAGE_COUNT]; /* blocks */
    GPtrArray *declarations;          /* of the iteration's own variables */
};

static int stages_using(const struct pipeline *pipeline, const struct var *var)
{
    int count = 0;
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        count += stmt_mentions(pipeline->stages[stage], var);
    return count;
}

static struct pipeline cut_body(struct stmt *body, const struct split *split)
{
    struct pipeline pipeline = { .declarations = g_ptr_array_new() };
    for (int stage = 0; stage < STAGE_COUNT; stage++) {
        pipeline.stages[stage] = stmt_block(body->loc);
        for (guint at = split->start[stage]; at < split->start[stage + 1]; at++) {
            struct stmt *stmt = block_at(body, at);
            g_ptr_array_add(stmt->kind == STMT_DECLARE ? pipeline.declarations
                                                       : pipeline.stages[stage]->children,
                            stmt);
        }
    }
    return pipeline;
}

/* The variables that need an element for each iteration; NULL if one cannot have that. */
static GPtrArray *find_passed(const struct pipeline *pipeline, GPtrArray *scratch)
{
    g_autoptr(GPtrArray) own = g_ptr_array_copy(scratch, NULL, NULL);
    FOR_EACH(struct stmt, declaration, pipeline->declarations) {
        /* Of arrays sized at run time, only rows of terms: the user's own are copies. */
        if (declaration->value && declaration->var->source)
            return NULL;
        g_ptr_array_add(own, declaration->var);
    }
    bool passes_pointer = false;
    FOR_EACH(struct var, var, own)
        passes_pointer |= stages_using(pipeline, var) > 1 && type_holds_pointer(var->type);
    GPtrArray *passed = g_ptr_array_new();
    FOR_EACH(struct var, var, own)
        if (stages_using(pipeline, var) > 1 || (passes_pointer && var->address_taken))
            g_ptr_array_add(passed, var);
    return passed;
}

/* Whether a piece has arrays of its own that cannot have a copy for each iteration. */
static bool has_single_copies(const struct plan *plan, const struct independence *independence)
{
    FOR_EACH(struct private_object, object, independence->private_objects)
        if (!object->var)
            return true;
    return copies_are_large(plan, independence);
}

static bool carries_stay_in_one_stage(const struct pipeline *pipeline,
                                      const struct independence *independence)
{
    FOR_EACH(struct carry, carry, independence->carries)
        if (stages_using(pipeline, carry->var) > 1)
            return false;
    return true;
}

/* Enough iterations to make a handover cheap, and few enough for what they pass to stay cached. */
static int64_t choose_grain(const struct plan *plan, const struct split *split,
                            const GPtrArray *passed, double trips)
{
    enum { HANDOVERS_IN_A_PIECE = 1000, MAX_BYTES = 1 << 20 };
    int64_t bytes = 1, grain = 1;
    FOR_EACH(struct var, var, passed)
        bytes += MAX(var->type->size, 0);
    int64_t room = plan->target->scratchpad_bytes
                       ? plan->target->scratchpad_bytes / 4
                       : MAX(plan->target->l1_bytes, plan->target->l2_bytes / 16);
    double each = split->cycles[0] + split->cycles[1] + split->cycles[2];
    while ((double)grain * each < HANDOVERS_IN_A_PIECE * plan->target->handover_cycles &&
           2 * grain * bytes <= room &&
           (trips < 0 || (double)grain * 8 * plan->target->cores <= trips))
        grain *= 2;
    return bytes > MAX_BYTES ? 0 : plan->options->force ? MIN(grain, 4) : grain;
}

/* Where cores are many, a loop of unknown length must still give each a piece or two. */
static struct expr *most_for_each_piece(const struct plan *plan, const struct stmt *parallel)
{
    const struct target *target = plan->target;
    if (target->vector_bytes || target->scratchpad_bytes || target->cores < 2)
        return NULL;
    struct expr *span = loop_span(parallel);
    struct expr *each = expr_binary_int(OP_DIV, span, 2 * (int64_t)target->cores);
    return expr_cast(type_index(), expr_binary_int(OP_MAX, each, 1));
}

static struct expr *place_in_piece(const struct pieces *pieces)
{
    const struct stmt *loop = pieces->loop;
    struct expr *distance = expr_binary(OP_SUB, expr_cast(type_index(), expr_var(loop->var)),
                                        expr_cast(type_index(), loop->lower));
    return expr_binary_int(OP_DIV, distance, loop->step);
}

/* For a row of terms from defer_updates. */
static void expand_row(struct pieces *pieces, const struct pipeline *pipeline, struct var *row,
                       struct expr *length, struct expr *iterations)
{
    struct stmt *rows = stmt_declare(pieces->start->loc, var_new(row->name, row->type));
    rows->value = expr_binary(OP_MUL, iterations, length);
    if (rows->value->kind == EXPR_INT) {
        rows->var->type = type_array(row->type->element, rows->value->value);
        rows->value = NULL;
    }
    rows->var->align = 64;
    block_insert(pieces->start, 0, rows);
    struct expr *own =
        expr_index(expr_var(rows->var), expr_binary(OP_MUL, place_in_piece(pieces), length));
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        stmt_substitute(pipeline->stages[stage], row, expr_address(own));
}

/* The most iterations that a piece has room for: the vectorizer may want more than the grain. */
static int64_t choose_capacity(const struct plan *plan, const GPtrArray *passed, int64_t grain)
{
    int64_t bytes = 1;
    FOR_EACH(struct var, var, passed)
        bytes += var->type->size;
    while (!plan->target->scratchpad_bytes && grain < VECTOR_MAX_LANES &&
           2 * grain * bytes <= plan->target->l1_bytes)
        grain *= 2;
    return grain;
}

static void expand(struct pieces *pieces, const struct pipeline *pipeline, struct var *var,
                   int64_t grain)
{
    struct var *array = var_new(var->name, type_array(var->type, grain));
    array->align = 64;
    if (var->address_taken)
        pointsto_stand_in(array, expr_address(expr_var(var)));
    block_insert(pieces->start, 0, stmt_declare(pieces->start->loc, array));
    for (int stage = 0; stage < STAGE_COUNT; stage++) {
        struct stmt *block = pipeline->stages[stage];
        struct expr *element = expr_index(expr_var(array), place_in_piece(pieces));
        if (!var_is_register(var) || !stmt_mentions(block, var)) {
            stmt_substitute(block, var, element);
            continue;
        }
        /* It stays a register inside each stage. */
        bool is_set_earlier = false;
        for (int earlier = 0; earlier < stage; earlier++)
            is_set_earlier |= stmt_mentions(pipeline->stages[earlier], array);
        struct var *own = var_copy(var);
        stmt_substitute(block, var, expr_var(own));
        if (stmt_assigns(block, own))
            block_append(block, stmt_assign(block->loc, element, expr_var(own)));
        block_insert(block, 0, stmt_declare(block->loc, own));
        if (is_set_earlier)
            block_insert(block, 1, stmt_assign(block->loc, expr_var(own), element));
    }
    struct expr *last = expr_binary_int(
        OP_SUB,
        expr_binary(OP_SUB, expr_var(pieces->parallel->end), expr_var(pieces->parallel->var)), 1);
    stmt_substitute(pieces->finish, var, expr_index(expr_var(array), last));
}

static void add_stage(struct plan *plan, struct pieces *pieces, const struct pipeline *pipeline,
                      int stage, const struct independence *independence)
{
    struct stmt *body = pipeline->stages[stage], *user = pieces->loop;
    if (!body->children->len)
        return;
    FOR_EACH(struct stmt, declaration, pipeline->declarations)
        if (stmt_mentions(body, declaration->var))
            block_insert(body, 0, declaration);
    struct stmt *block = stmt_block(body->loc),
                *loop = stmt_for(user->loc, user->var, user->lower, user->upper, user->step, body);
    loop->origin = user->origin;
    loop->is_stage = true;
    block_append(block, stmt_clone(loop));
    if (stage == FREE_STAGE) {
        pieces_vectorize(plan, pieces, block, independence);
        block_append(pieces->work, block);
        return;
    }
    g_autoptr(GHashTable) own = stmt_declared_vars(pieces->parallel);
    keep_shared_in_registers(block, own);
    plan_one_core(plan, block);
    block_append(pieces->work, stmt_ordered(body->loc, block, false));
}

static bool is_scattering_loop(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return (stmt->kind == STMT_WHILE && stmt_any(stmt, stmt_is_store, NULL)) ||
           (stmt->kind == STMT_CALL && summary_of_call(stmt).has_loop);
}

static struct stmt *build_pipeline(struct plan *plan, struct stmt *loop,
                                   struct independence *independence, const struct split *split,
                                   struct estimate work, struct expr *row_length)
{
    struct pipeline pipeline = cut_body(loop->body, split);
    double trips = loop->upper->kind == EXPR_INT ? cost_trips(loop) : -1;
    struct pieces pieces;
    g_ptr_array_unref(pipeline.declarations);
    bool is_single = has_single_copies(plan, independence);
    if (is_single && split->cycles[FREE_STAGE] < least_shared_cycles(plan))
        return NULL;
    if (!carries_stay_in_one_stage(&pipeline, independence) ||
        !pieces_build(&pieces, plan, loop, independence))
        return NULL;
    pipeline = cut_body(loop->body, split);
    g_autoptr(GPtrArray) declarations = pipeline.declarations;
    g_autoptr(GPtrArray) passed = find_passed(&pipeline, pieces.scratch);
    int64_t grain = passed ? choose_grain(plan, split, passed, trips) : 0;
    if (!grain)
        return NULL;
    grain = is_single ? 1 : grain;
    struct expr *iterations = expr_int(type_index(), grain);
    if (row_length) {
        enum { TERMS_IN_A_PIECE = 8192 };
        struct expr *rows =
            expr_binary(OP_DIV, expr_int(type_index(), TERMS_IN_A_PIECE), row_length);
        iterations = expr_binary(OP_MIN, expr_binary_int(OP_MAX, rows, 1), iterations);
    }
    pieces.capacity = row_length || is_single ? 1 : choose_capacity(plan, passed, grain);
    FOR_EACH(struct var, var, passed) {
        if (var->type->size < 0)
            expand_row(&pieces, &pipeline, var, row_length, iterations);
        else
            expand(&pieces, &pipeline, var, MAX(grain, pieces.capacity));
    }
    pieces.parallel->schedule = SCHEDULE_DYNAMIC;
    pieces.parallel->is_doubtful = stmt_any(pipeline.stages[0], is_scattering_loop, NULL) ||
                                   stmt_any(pipeline.stages[2], is_scattering_loop, NULL);
    struct expr *most = trips < 0 ? most_for_each_piece(plan, pieces.parallel) : NULL;
    pieces.parallel->grain = most ? expr_binary(OP_MIN, most, iterations) : iterations;
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        add_stage(plan, &pieces, &pipeline, stage, independence);
    pieces.parallel->cycles = estimate_expr(work);
    return plan_for_target(plan, pieces.parallel) ? pieces.whole : NULL;
}

static bool frees_vector_maths(const struct plan *plan, struct stmt *loop, struct estimate work)
{
    return work.most >= LEAST_STAGED_CYCLES && !stmt_contains_loop(loop->body) &&
           lanes_has_maths(plan, loop);
}

/* A copy of the loop, made ready to be cut. */
struct staging {
    struct stmt *loop;
    struct independence *independence;
    struct expr *row_length;
    struct split split;
    bool has_scout;
};

static struct staging prepare_staging(struct stmt *loop, bool has_scout)
{
    struct guard *room = guard_new();
    struct staging staging = { .loop = loop, .has_scout = has_scout };
    staging.row_length = defer_updates(loop, room);
    staging.independence = dependence_test(loop);
    if (!staging.independence->conflicts)
        return staging;
    FOR_EACH(struct expr, condition, room->conditions)
        guard_require(staging.independence->guard, condition);
    staging.split = choose_split(loop->body, staging.independence->conflicts);
    return staging;
}

static struct staging choose_staging(const struct plan *plan, struct stmt *place,
                                     const struct independence *known)
{
    struct stmt *loop = stmt_clone(place);
    /* A scratchpad core is too slow a scout. */
    if (plan->target->scratchpad_bytes || !scout_generators(loop, known, plan->options->force))
        return prepare_staging(loop, false);
    struct staging scouted = prepare_staging(loop, true);
    struct staging plain = prepare_staging(stmt_clone(place), false);
    /* Where something else keeps the draws in order, a scout would only repeat them. */
    return scouted.split.cycles[FREE_STAGE] > 1.01 * plain.split.cycles[FREE_STAGE] ? scouted
                                                                                    : plain;
}

bool plan_stages(struct plan *plan, struct stmt *place, const struct independence *known)
{
    struct estimate work = cost_estimate(place);
    /* Ordered stages take several handovers to get going. */
    struct estimate share = { work.fixed / 4, work.varying, work.is_guess, work.most / 4 };
    if (!known->conflicts || stmt_jumps_to(place->body, place->body) ||
        !(is_worth_sharing(plan, share) || frees_vector_maths(plan, place, work)) ||
        cost_trips(place) < FEWEST_STAGED_TRIPS)
        return false;
    struct staging staging = choose_staging(plan, place, known);
    struct independence *independence = staging.independence;
    if (!independence->conflicts ||
        !is_worth_splitting(plan, staging.loop->body, &staging.split, staging.row_length) ||
        !require_enough_work(plan, independence, work))
        return false;
    struct stmt *fast =
        build_pipeline(plan, staging.loop, independence, &staging.split, work, staging.row_length);
    if (!fast)
        return false;
    note_parallel(place, independence);
    loop_note_transform(place, "pipeline");
    if (staging.has_scout)
        loop_note_transform(place, "scout");
    struct stmt *plain = stmt_detach(place);
    block_append(place,
                 wrap_parallel(plan, independence->guard, work, LEAST_STAGED_CYCLES, fast, plain));
    return true;
}
