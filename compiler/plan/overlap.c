/* A thread that finishes a piece marks it as ready. If no other thread is consuming, it then runs
 * the consumer's iterations, on copies of its variables, for as long as they read nothing that a
 * piece may still write. No thread waits. The consumer later goes on from wherever that got to:
 *
 *     for (t...) produce(t);          next = 0, own = sum;
 *     if (failed) return;             parallel { produce(piece); own = consume(next++, own)...; }
 *     for (u...) sum = consume(u);    if (failed) return;
 *                                     sum = own; for (u = next...) sum = consume(u);
 *
 * Where the code between may leave, those early iterations might never have run, so they must not
 * be able to fault. */
#include "compiler/plan/overlap.h"

#include "compiler/analysis/iterations.h"
#include "compiler/analysis/summary.h"
#include "compiler/plan/copies.h"
#include "compiler/plan/strategies.h"

enum { PIECES_FOR_CORE = 16, LEAST_ROUNDS = 2, MOST_BETWEEN = 16, RUN_OF_ITERATIONS = 128 };

struct overlap {
    struct stmt *block, *producer, *consumer;
    guint producer_at, consumer_at;
    struct independence *independence; /* the producer's */
    bool may_be_skipped, checks_loads;
    struct var *frontier;  /* all the producer's iterations before this one are done */
    struct expr *is_final; /* what the consumer's iteration reads is final, and can be read */
    bool is_linear;        /* if that holds for two iterations, it does for those between */
    double slot_bytes;     /* that one iteration of the producer has for what the consumer reads */
};

static bool is_plain_loop(const struct stmt *stmt)
{
    return stmt->kind == STMT_FOR && stmt->step == 1 && stmt->claim == CLAIM_NONE &&
           type_includes(type_index(), stmt->var->type);
}

static bool may_trap(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return expr_may_trap(expr) || expr->kind == EXPR_CALL;
}

static bool has_effect(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return !(stmt->kind == STMT_BLOCK || stmt->kind == STMT_IF || stmt->kind == STMT_FOR ||
             (stmt->kind == STMT_DECLARE && var_is_register(stmt->var)) ||
             (stmt->kind == STMT_ASSIGN && expr_is_register(stmt->target))) ||
           stmt_any_own(stmt, may_trap, NULL);
}

static bool is_changed_between(const struct overlap *overlap, struct expr *expr)
{
    for (guint at = overlap->producer_at + 1; at < overlap->consumer_at; at++)
        if (tree_may_change(block_at(overlap->block, at), expr))
            return true;
    return false;
}

/* What a variable holds when the consumer starts, in terms of what holds before the producer. */
static struct expr *value_on_entry(const struct overlap *overlap, struct var *var)
{
    struct expr *value = expr_var(var);
    for (guint at = overlap->consumer_at; at-- > overlap->producer_at;) {
        struct stmt *stmt = block_at(overlap->block, at);
        if (stmt->kind == STMT_ASSIGN && expr_is_register(stmt->target))
            value = expr_replace(value, stmt->target, stmt->value);
        else if (stmt->kind == STMT_DECLARE ? expr_mentions(value, stmt->var)
                                            : tree_may_change(stmt, value))
            return NULL;
    }
    return expr_reads_memory(value) || expr_any(value, may_trap, NULL) ? NULL : value;
}

static bool has_known_inputs(const struct overlap *overlap)
{
    g_autoptr(GPtrArray) vars = stmt_free_vars(overlap->consumer);
    FOR_EACH(struct var, var, vars) {
        if (var_is_register(var) && !value_on_entry(overlap, var))
            return false;
        for (guint at = overlap->producer_at; at < overlap->consumer_at; at++)
            if (!var_is_register(var) && block_at(overlap->block, at)->var == var)
                return false;
    }
    return true;
}

static bool is_nonlinear(struct expr *atom, void *counter)
{
    return !expr_is_var(atom, counter) && expr_mentions(atom, counter);
}

static void require_nonnegative(struct overlap *overlap, const struct poly *value)
{
    struct var *counter = overlap->consumer->var;
    struct poly *factor, *rest;
    overlap->is_final =
        condition_and(overlap->is_final, value ? condition_nonnegative(value) : NULL);
    overlap->is_linear &= value && !poly_any_atom(value, is_nonlinear, counter) &&
                          poly_split(value, expr_var(counter), &factor, &rest);
}

/* From the producer's start to the consumer's end. */
static bool stays_the_same(const struct overlap *overlap, const struct region *producing,
                           const struct poly *poly)
{
    struct expr *value = poly_to_expr(poly, type_int64());
    return region_is_invariant(producing, value) && !is_changed_between(overlap, value) &&
           !tree_may_change(overlap->consumer, value);
}

/* The first byte that the iterations from the frontier on may write, or NULL. */
static struct poly *first_unfinished_byte(struct overlap *overlap, const struct region *producing,
                                          const struct access *write)
{
    struct var *counter = overlap->producer->var;
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    struct poly *low = region_footprint_within(producing, write, outermost_scope(write), needs).low;
    struct poly *stride, *offset;
    if (!low || poly_any_atom(low, is_nonlinear, counter) ||
        !poly_split(low, expr_var(counter), &stride, &offset) ||
        !stays_the_same(overlap, producing, stride) ||
        !stays_the_same(overlap, producing, offset) || poly_likely_value(stride, 1) <= 0)
        return NULL;
    /* These must hold throughout the producer, so they join its guard. */
    g_ptr_array_add(needs, stride);
    FOR_EACH(struct poly, need, needs)
        if (!guard_require_nonnegative(overlap->independence->guard, producing, write->scope, need))
            return NULL;
    overlap->slot_bytes = MAX(overlap->slot_bytes, poly_likely_value(stride, 1));
    return poly_add(offset, poly_mul(stride, poly_atom(expr_var(overlap->frontier))));
}

static void require_readable(struct overlap *overlap, const struct access *read,
                             struct bounds bytes)
{
    const struct var *object = read->address.object;
    if (object && object->type->size > 0) {
        require_nonnegative(overlap, bytes.low);
        require_nonnegative(overlap, poly_plus(poly_scale(bytes.high, -1), object->type->size - 1));
        return;
    }
    overlap->is_linear = false;
    overlap->is_final =
        condition_and(overlap->is_final, PRIMITIVE(type_int(), "weft_can_read", read->address.base,
                                                   poly_to_expr(bytes.low, type_int64()),
                                                   poly_to_expr(bytes.high, type_int64())));
}

/* In terms of the consumer's counter, and of memory that does not change; or NULL. */
static struct poly *for_iteration(const struct region *consuming, const struct poly *value)
{
    struct expr *expr = value ? region_expand(consuming, poly_to_expr(value, type_int64())) : NULL;
    struct scope iteration = { NULL, consuming->tree, false };
    return expr && region_is_fixed_within(consuming, &iteration, expr) ? poly_from_expr(expr, NULL)
                                                                       : NULL;
}

/* `part` is the region of one statement of the consumer's body. The conditions are tried in the
 * order of the reads, since later ones may hold earlier loads. */
static bool require_final(struct overlap *overlap, const struct region *producing,
                          const struct region *consuming, const struct region *part,
                          const struct access *read)
{
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    struct bounds bytes = region_footprint(part, read, needs);
    bytes = (struct bounds){ for_iteration(consuming, bytes.low),
                             for_iteration(consuming, bytes.high) };
    if (!bytes.low || !bytes.high || is_changed_between(overlap, read->lvalue) ||
        !region_is_invariant(consuming, read->address.base))
        return false;
    FOR_EACH(struct stmt, call, producing->calls)
        if (call->kind != STMT_CALL || call_may_write(call, read->lvalue))
            return false;
    FOR_EACH(struct poly, need, needs)
        require_nonnegative(overlap, for_iteration(consuming, need));
    FOR_EACH(struct private_object, object, overlap->independence->private_objects)
        if (pointsto_overlap(pointsto_targets(object->base), pointsto_storage(read->lvalue)))
            return false;
    FOR_EACH(struct access, write, producing->accesses) {
        if (!write->is_write || write->is_own ||
            !pointsto_overlap(pointsto_storage(write->lvalue), pointsto_storage(read->lvalue)))
            continue;
        if (write->address.base != read->address.base || !write->scope ||
            is_changed_between(overlap, read->address.base) ||
            !region_is_invariant(producing, write->address.base))
            return false;
        struct poly *unfinished = first_unfinished_byte(overlap, producing, write);
        require_nonnegative(overlap, poly_plus(poly_sub(unfinished, bytes.high), -1));
    }
    /* The conditions themselves may repeat a load that the consumer makes only at times. */
    if (overlap->may_be_skipped || (overlap->checks_loads && (!read->certain || read->scope)))
        require_readable(overlap, read, bytes);
    return overlap->is_final;
}

/* Past this range, little is gained: the one or the other takes nearly all the time. */
static bool is_in_proportion(const struct plan *plan, const struct overlap *overlap)
{
    double shared = cost_of_stmt(overlap->producer) / plan->target->cores;
    double serial = cost_of_stmt(overlap->consumer);
    /* Records of unknown length are taken to fill half their slots, at a cycle for each byte. */
    if (cost_estimate(overlap->consumer).is_guess)
        serial = MAX(serial, cost_trips(overlap->producer) * overlap->slot_bytes / 2);
    return plan->options->force || (shared >= 16 * least_shared_cycles(plan) &&
                                    serial > 0.1 * shared && serial < 4 * shared);
}

static bool can_consume(const struct plan *plan, struct overlap *overlap)
{
    struct stmt *consumer = overlap->consumer;
    /* Floating-point operations raise flags. */
    if (!is_plain_loop(consumer) || stmt_any(consumer, has_effect, NULL) ||
        (overlap->may_be_skipped && stmt_any_expr(consumer, expr_is_float, NULL)) ||
        program_habits()->sets_rounding || !has_known_inputs(overlap) ||
        dependence_test(consumer)->holds)
        return false;
    overlap->independence = dependence_test(overlap->producer);
    if (!overlap->independence->holds || copies_are_large(plan, overlap->independence))
        return false;
    g_autoptr(Region) producing = region_new(overlap->producer);
    g_autoptr(Region) consuming = region_new(consumer);
    for (overlap->checks_loads = false;; overlap->checks_loads = true) {
        overlap->is_final = expr_int(type_int(), 1);
        overlap->is_linear = true;
        overlap->slot_bytes = 0;
        FOR_EACH(struct stmt, stmt, consumer->body->children) {
            g_autoptr(Region) part = region_new(stmt);
            FOR_EACH(struct access, read, part->accesses)
                if (!require_final(overlap, producing, consuming, part, read))
                    return false;
        }
        if (overlap->checks_loads || !expr_reads_memory(overlap->is_final))
            break;
    }
    return overlap->slot_bytes > 0 && is_in_proportion(plan, overlap);
}

static bool find_overlap(const struct plan *plan, struct stmt *block, guint at,
                         struct overlap *overlap)
{
    struct stmt *producer = block_at(block, at);
    if (!plan->target->overlaps_consumers || plan->target->cores < 2 || !is_plain_loop(producer) ||
        cost_trips(producer) < LEAST_ROUNDS * plan->target->cores ||
        !is_worth_sharing(plan, cost_estimate(producer)))
        return false;
    *overlap = (struct overlap){ block, producer, .producer_at = at,
                                 .frontier = var_new("frontier", type_index()) };
    for (guint later = at + 1; later < MIN(block->children->len, at + MOST_BETWEEN); later++) {
        struct stmt *stmt = overlap->consumer = block_at(block, later);
        overlap->consumer_at = later;
        if (can_consume(plan, overlap))
            return true;
        overlap->may_be_skipped |= stmt_jumps_out(stmt) || stmt_contains_kind(stmt, STMT_CALL) ||
                                   stmt_contains_kind(stmt, STMT_WHILE);
    }
    return false;
}

static bool has_overlap(struct stmt *block, void *plan)
{
    struct overlap overlap;
    for (guint at = 0; block->kind == STMT_BLOCK && at < block->children->len; at++)
        if (find_overlap(plan, block, at, &overlap))
            return true;
    return false;
}

bool overlap_is_possible(const struct plan *plan, struct stmt *tree)
{
    return plan->target->overlaps_consumers && stmt_any(tree, has_overlap, (void *)plan);
}

/* What the threads share, besides the copies of the consumer's variables. */
struct progress {
    struct expr *lock, *is_ready; /* for each piece */
    struct expr *is_taken, *pieces_seen;
    struct expr *next; /* iteration of the consumer */
};

static struct expr *declare_array(struct stmt *block, const char *name, struct type *element,
                                  int64_t count)
{
    struct var *array = var_new(name, type_array(element, count));
    struct expr *at = expr_var(var_new("at", type_index()));
    array->align = 64;
    block_append(block, stmt_declare(block->loc, array));
    block_append(
        block,
        stmt_for(block->loc, at->var, zero_of(type_index()), expr_int(type_index(), count), 1,
                 stmt_assign(block->loc, expr_index(expr_var(array), at), zero_of(element))));
    return expr_var(array);
}

static void append_lock(struct stmt *block, const char *operation, const struct progress *progress)
{
    struct expr *lock = expr_address(expr_index(progress->lock, zero_of(type_index())));
    block_append(block, stmt_evaluate(block->loc, NULL, PRIMITIVE(type_void(), operation, lock)));
}

static struct stmt *step_up(struct srcloc loc, struct expr *counter)
{
    return stmt_assign(loc, counter, expr_binary_int(OP_ADD, counter, 1));
}

/* Runs the consumer for as long as its reads are final: in runs where that is safe, then singly. */
static struct stmt *consume(const struct overlap *overlap, const struct progress *progress,
                            int64_t run)
{
    struct stmt *loop = stmt_clone(overlap->consumer), *body = stmt_block(loop->loc);
    struct var *counter = overlap->consumer->var;
    struct expr *next = progress->next, *end = expr_binary_int(OP_ADD, next, run);
    struct expr *left =
        expr_binary(OP_SUB, expr_cast(type_int64(), loop->upper), expr_cast(type_int64(), next));
    struct expr *goes_on = condition_and(expr_binary_int(OP_GE, left, run),
                                         expr_substitute(overlap->is_final, counter, next));
    if (run > 1)
        goes_on = condition_and(
            goes_on, expr_substitute(overlap->is_final, counter, expr_binary_int(OP_SUB, end, 1)));
    loop->lower = block_let(body, "from", next);
    loop->upper = block_let(body, "to", end);
    block_append(body, loop);
    block_append(body, stmt_assign(loop->loc, next, loop->upper));
    return stmt_while(loop->loc, goes_on, body);
}

/* The part of each piece that follows its own work. */
static struct stmt *follow_pieces(const struct overlap *overlap, const struct progress *progress,
                                  const struct stmt *parallel, struct stmt *consuming)
{
    struct srcloc loc = overlap->consumer->loc;
    struct stmt *whole = stmt_block(loc), *turn = stmt_block(loc);
    struct expr *distance = expr_binary(OP_SUB, expr_var(parallel->var), parallel->lower);
    struct expr *one = expr_int(type_int(), 1), *seen = progress->pieces_seen;
    struct expr *has_news =
        expr_binary_int(OP_NE, expr_cast(type_int(), expr_index(progress->is_ready, seen)), 0);
    append_lock(whole, "weft_lock", progress);
    block_append(whole, stmt_assign(loc,
                                    expr_index(progress->is_ready,
                                               expr_binary(OP_DIV, distance, parallel->grain)),
                                    one));
    block_append(turn, stmt_assign(loc, progress->is_taken, one));
    block_append(turn, stmt_while(loc, has_news, step_up(loc, seen)));
    struct expr *done = expr_binary(OP_MUL, expr_cast(type_int64(), seen),
                                    expr_cast(type_int64(), parallel->grain));
    struct expr *frontier = expr_binary(OP_ADD, expr_cast(type_int64(), parallel->lower), done);
    block_append(turn, stmt_declare(loc, overlap->frontier));
    block_append(
        turn, stmt_assign(loc, expr_var(overlap->frontier),
                          expr_binary(OP_MIN, frontier, expr_cast(type_int64(), parallel->upper))));
    append_lock(turn, "weft_unlock", progress);
    block_append(turn, consuming);
    append_lock(turn, "weft_lock", progress);
    block_append(turn, stmt_assign(loc, progress->is_taken, zero_of(type_int())));
    block_append(
        whole,
        stmt_while(loc, condition_and(expr_unary(OP_NOT, progress->is_taken), has_news), turn));
    append_lock(whole, "weft_unlock", progress);
    return whole;
}

/* Makes `consuming` work on copies, which `before` fills and `after` hands back. */
static void copy_variables(const struct overlap *overlap, struct stmt *consuming,
                           struct stmt *before, struct stmt *after)
{
    g_autoptr(GPtrArray) vars = stmt_free_vars(overlap->consumer);
    FOR_EACH(struct var, var, vars) {
        if (!var_is_register(var))
            continue;
        struct var *copy = private_copy(var);
        block_append(before, stmt_declare(before->loc, copy));
        block_append(before,
                     stmt_assign(before->loc, expr_var(copy), value_on_entry(overlap, var)));
        stmt_substitute(consuming, var, expr_var(copy));
        if (stmt_assigns(overlap->consumer, var))
            block_append(after, stmt_assign(after->loc, expr_var(var), expr_var(copy)));
    }
}

static bool find_parallel(struct stmt *stmt, void *found)
{
    *(struct stmt **)found = stmt;
    return stmt->kind == STMT_PARALLEL;
}

double plan_overlap(struct plan *plan, struct stmt *block, guint at, guint *end)
{
    struct overlap overlap;
    if (!find_overlap(plan, block, at, &overlap))
        return 0;
    double cycles = cost_of_stmt(overlap.producer);
    struct stmt *consumer = overlap.consumer, *parallel;
    struct stmt *before = stmt_block(overlap.producer->loc), *after = stmt_block(consumer->loc);
    struct stmt *first = stmt_block(consumer->loc), *consuming = stmt_block(consumer->loc);
    int64_t pieces = (int64_t)PIECES_FOR_CORE * plan->target->cores;
    struct progress progress = {
        declare_array(before, "lock", type_int64(), 1),
        declare_array(before, "is_ready", type_byte(), pieces + 1),
        block_let(before, "is_taken", zero_of(type_int())),
        block_let(before, "pieces_seen", zero_of(type_index())),
        block_let(before, "next", zero_of(consumer->var->type)),
    };
    if (overlap.is_linear)
        block_append(consuming, consume(&overlap, &progress, RUN_OF_ITERATIONS));
    if (!overlap.is_linear || stmt_contains_loop(consumer->body))
        block_append(consuming, consume(&overlap, &progress, 1));
    block_append(first, stmt_assign(consumer->loc, progress.next, consumer->lower));
    struct stmt *both = stmt_block(consumer->loc);
    block_append(both, first);
    block_append(both, consuming);
    copy_variables(&overlap, both, before, after);
    block_append(before, first);
    keep_shared_in_registers(consuming, NULL);

    if (!plan_threads(plan, overlap.producer, overlap.independence, false) ||
        !stmt_any(overlap.producer, find_parallel, &parallel))
        return 0;
    struct expr *span = loop_span(parallel);
    struct expr *each = expr_binary_int(OP_DIV, expr_binary_int(OP_MAX, span, 0), pieces);
    parallel->schedule = SCHEDULE_DYNAMIC;
    parallel->grain = expr_cast(type_index(), expr_binary_int(OP_ADD, each, 1));
    block_append(parallel->body, follow_pieces(&overlap, &progress, parallel, consuming));

    struct independence *serial = dependence_test(consumer);
    note_serial(consumer, serial->reason, serial->advice);
    loop_note_transform(consumer, "overlap");
    consumer->lower = progress.next;
    block_insert(block, overlap.consumer_at, after);
    /* The consumer uses what these declare. */
    struct stmt *producer = block_at(block, at);
    g_ptr_array_remove_index(block->children, at);
    block_append(before, producer);
    for (guint i = before->children->len; i-- > 0;)
        block_insert(block, at, block_at(before, i));
    *end = at + before->children->len;
    return cycles;
}
