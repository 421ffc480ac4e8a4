/* Arrays that iterations share by name only: scratch, and histograms. */
#include "compiler/analysis/iterations.h"
#include "compiler/analysis/pointsto.h"

/* Bytes [low, low + length) that are all written. */
struct run {
    struct poly *low, *length;
};

static const struct scope *common_scope(const struct scope *a, const struct scope *b)
{
    for (; a; a = a->outer)
        for (const struct scope *other = b; other; other = other->outer)
            if (other == a)
                return a;
    return NULL;
}

struct coverage {
    const struct region *region;
    const struct array *array;
    GPtrArray *needs;
};

/* Joins runs that touch, until none do. */
static void join_runs(GArray *runs)
{
    for (guint i = 0; i < runs->len; i++)
        for (guint j = 0; j < runs->len; j++) {
            struct run *a = &g_array_index(runs, struct run, i),
                       b = g_array_index(runs, struct run, j);
            struct poly *end = poly_add(a->low, a->length),
                        *gain = poly_sub(poly_add(b.low, b.length), end);
            int64_t gap, start;
            if (i == j || !poly_is_constant(poly_sub(b.low, end), &gap) || gap > 0 ||
                (gap < 0 && !(poly_is_constant(poly_sub(b.low, a->low), &start) && start >= 0 &&
                              poly_is_constant(gain, NULL))))
                continue;
            if (gap == 0 || poly_constant_part(gain) > 0)
                a->length = poly_add(a->length, gain);
            g_array_remove_index(runs, j);
            i = (guint)-1;
            break;
        }
}

struct fixing {
    const struct region *region;
    const struct scope *kept;
};

static bool moves(struct expr *atom, void *data)
{
    const struct fixing *fixing = data;
    return !region_is_fixed_within(fixing->region, fixing->kept, atom);
}

/* The values that a counter takes, or a part of it. */
struct sweep {
    struct expr *atom;
    struct poly *lower, *trips;
    int64_t step;
};

static struct sweep sweep_of(const struct coverage *state, const struct stmt *loop)
{
    struct poly *lower = poly_from_expr(loop->lower, state->needs);
    struct poly *span = poly_sub(poly_from_expr(loop->upper, state->needs), lower);
    return (struct sweep){ expr_var(loop->var), lower,
                           loop->step == 1 ? span : poly_divide(span, poly_constant(loop->step)),
                           loop->step };
}

static bool find_quotient(struct expr *atom, void *data)
{
    struct expr **counter = data;
    bool divides = atom->op == OP_DIV && atom->operands[0] == *counter;
    *counter = divides ? atom : *counter;
    return divides;
}

/* A counter that is used as  n / width  and  n % width  makes two sweeps. */
static void add_sweeps(const struct coverage *state, const struct stmt *loop,
                       const struct poly *offset, GArray *sweeps)
{
    struct sweep sweep = sweep_of(state, loop);
    struct expr *quotient = sweep.atom;
    if (loop->step == 1 && expr_is_int(loop->lower, 0) &&
        poly_any_atom(offset, find_quotient, &quotient)) {
        struct expr *by = quotient->operands[1];
        struct poly *width = poly_from_expr(by, state->needs);
        g_array_append_val(
            sweeps, ((struct sweep){ expr_binary(OP_MOD, sweep.atom, by), sweep.lower, width, 1 }));
        sweep.atom = quotient;
        sweep.trips = width->count == 1 ? poly_divide(sweep.trips, width) : NULL;
    }
    g_array_append_val(sweeps, sweep);
}

/* Stretches a run over a sweep that lays its copies end to end. */
static bool stretch(const struct coverage *state, struct fixing *fixing, struct sweep sweep,
                    struct run *run)
{
    struct poly *stride, *rest, *lower = sweep.lower, *trips = sweep.trips;
    if (!trips || poly_any_atom(trips, moves, fixing) || poly_any_atom(lower, moves, fixing) ||
        !poly_split(run->low, sweep.atom, &stride, &rest))
        return false;
    struct poly *step = poly_scale(stride, sweep.step),
                *first = poly_add(rest, poly_mul(stride, lower));
    if (poly_equal(step, run->length))
        *run = (struct run){ first, poly_mul(step, trips) };
    else if (poly_equal(poly_scale(step, -1), run->length))
        *run = (struct run){ poly_add(first, poly_mul(step, poly_plus(trips, -1))),
                             poly_mul(run->length, trips) };
    else if (stride->count)
        return false;
    g_ptr_array_add(state->needs, poly_plus(trips, -1));
    return run->low && run->length;
}

/* What the writes in one scope have filled, each time that the scope `kept` has run them. */
static void add_runs(const struct coverage *state, const struct scope *scope,
                     const struct scope *kept, guint before, GArray *runs)
{
    g_autoptr(GArray) own = g_array_new(false, false, sizeof(struct run));
    for (guint i = 0; i < before; i++) {
        const struct access *write = state->array->accesses->pdata[i];
        if (write->is_write && write->certain && write->scope == scope && write->address.offset &&
            write->size) {
            g_array_append_val(own, ((struct run){ write->address.offset, write->size }));
            g_ptr_array_extend(state->needs, write->assumptions, NULL, NULL);
        }
    }
    /* Loops inside this one have made runs of their own. */
    g_autoptr(GPtrArray) seen = g_ptr_array_new();
    for (guint i = 0; i < before; i++) {
        const struct access *write = state->array->accesses->pdata[i];
        const struct scope *inner = write->scope;
        while (inner && inner->outer != scope)
            inner = inner->outer;
        if (inner && write->is_write && write->certain && !g_ptr_array_find(seen, inner, NULL)) {
            g_ptr_array_add(seen, (void *)inner);
            add_runs(state, inner, scope, before, own);
        }
    }
    join_runs(own);
    for (guint i = 0; i < own->len; i++) {
        struct run run = g_array_index(own, struct run, i);
        struct fixing fixing = { state->region, kept };
        if (scope != kept && !stretch(state, &fixing, sweep_of(state, scope->stmt), &run))
            continue;
        if (!poly_any_atom(run.low, moves, &fixing) && !poly_any_atom(run.length, moves, &fixing))
            g_array_append_val(runs, run);
    }
}

/* As for out[8 * k + row] with `row` outermost: the loops fill a run only in another order. */
static void add_transposed_run(const struct coverage *state, const struct access *write,
                               const struct scope *kept, GArray *runs)
{
    struct run run = { write->address.offset, write->size };
    struct fixing fixing = { state->region, kept };
    g_autoptr(GArray) sweeps = g_array_new(false, false, sizeof(struct sweep));
    for (const struct scope *scope = write->scope; scope != kept; scope = scope->outer)
        add_sweeps(state, scope->stmt, run.low, sweeps);
    for (guint i = 0; i < sweeps->len; i++)
        if (stretch(state, &fixing, g_array_index(sweeps, struct sweep, i), &run)) {
            g_array_remove_index(sweeps, i);
            i = (guint)-1;
        }
    if (!sweeps->len && !poly_any_atom(run.low, moves, &fixing) &&
        !poly_any_atom(run.length, moves, &fixing))
        g_array_append_val(runs, run);
}

static struct expr *holds_at(const struct coverage *state, const struct scope *scope,
                             const struct poly *value)
{
    struct guard *guard = guard_new();
    struct expr *holds = guard_require_nonnegative(guard, state->region, scope, value)
                             ? expr_int(type_int(), 1)
                             : NULL;
    FOR_EACH(struct expr, condition, guard->conditions)
        holds = condition_and(holds, condition);
    return holds;
}

/* The condition for the first `before` accesses to have written `bytes`, within one run of `kept`.
 */
static struct expr *is_filled(const struct coverage *state, const struct scope *kept, guint before,
                              const struct scope *unfinished, struct bounds bytes)
{
    /* Writes in a loop that is still running count only inside it. */
    guint finished = 0;
    while (finished < before &&
           common_scope(((struct access *)state->array->accesses->pdata[finished])->scope,
                        unfinished) != (unfinished == kept ? NULL : unfinished))
        finished++;
    g_autoptr(GArray) runs = g_array_new(false, false, sizeof(struct run));
    add_runs(state, kept, kept, finished, runs);
    for (guint i = 0; i < finished; i++) {
        const struct access *write = state->array->accesses->pdata[i];
        if (write->is_write && write->certain && write->address.offset && write->size &&
            common_scope(write->scope, kept) == kept)
            add_transposed_run(state, write, kept, runs);
    }
    join_runs(runs);
    struct expr *holds = NULL;
    for (guint i = 0; i < runs->len; i++) {
        struct run run = g_array_index(runs, struct run, i);
        struct poly *room = poly_plus(poly_sub(poly_add(run.low, run.length), bytes.high), -1);
        holds =
            condition_or(holds, condition_and(holds_at(state, kept, poly_sub(bytes.low, run.low)),
                                              holds_at(state, kept, room)));
    }
    return holds;
}

static bool always_assigns(struct stmt *stmt, struct expr *lvalue)
{
    if (stmt->kind == STMT_IF)
        return always_assigns(stmt->body, lvalue) && always_assigns(stmt->otherwise, lvalue);
    for (guint i = 0; stmt->kind == STMT_BLOCK && i < stmt->children->len; i++)
        if (always_assigns(block_at(stmt, i), lvalue))
            return true;
    return stmt->kind == STMT_ASSIGN && stmt->target == lvalue;
}

/* Whether a jump may leave a block that holds `part`. */
static bool may_skip(struct stmt *tree, const struct stmt *part)
{
    FOR_EACH_STMT(child, tree)
        if (stmt_contains(child, part))
            return (tree->kind == STMT_BLOCK && stmt_jumps_to(tree, tree)) || may_skip(child, part);
    return false;
}

/* The loop in whose every iteration some side of the branches makes this store; or NULL. */
static const struct scope *sure_scope(const struct access *write)
{
    const struct scope *scope = write->scope;
    while (scope && scope->stmt->kind == STMT_IF)
        scope = scope->outer;
    if (!scope || scope == write->scope || stmt_contains_kind(scope->stmt, STMT_LEAVE) ||
        stmt_contains_kind(scope->stmt, STMT_RETURN))
        return NULL;
    for (const struct scope *outer = scope->outer; outer; outer = outer->outer)
        if (outer->stmt->kind != STMT_FOR || stmt_jumps_out(outer->stmt->body) ||
            may_skip(outer->stmt->body, scope->stmt))
            return NULL;
    return scope->stmt->kind == STMT_FOR && always_assigns(scope->stmt->body, write->lvalue) ? scope
                                                                                             : NULL;
}

/* A store to a bit-field, or by a call, counts as one to more bytes than it is sure to set. */
static bool sets_all_its_bytes(const struct access *access)
{
    return access->is_write && access->stmt->kind == STMT_ASSIGN && access->address.offset &&
           !(access->lvalue->kind == EXPR_MEMBER && access->lvalue->field->width_bits);
}

/* The accesses, with a certain write after the last side of branches that all make it. */
static GPtrArray *with_joined_writes(const GPtrArray *accesses)
{
    GPtrArray *joined = g_ptr_array_new();
    FOR_EACH(struct access, access, accesses) {
        g_ptr_array_add(joined, access);
        bool is_last = !access->certain && sets_all_its_bytes(access);
        for (guint later = access_at + 1; is_last && later < accesses->len; later++) {
            const struct access *other = accesses->pdata[later];
            is_last = !other->is_write || other->lvalue != access->lvalue;
        }
        struct access sure = *access;
        sure.certain = true;
        if (is_last && (sure.scope = sure_scope(access)))
            g_ptr_array_add(joined, arena_copy(&sure, sizeof sure));
    }
    return joined;
}

struct poly *array_whole_bytes(const struct array *array)
{
    const struct var *object = ((struct access *)array->accesses->pdata[0])->address.object;
    int64_t size = object ? object->type->size : pointsto_block_bytes(array->base);
    struct expr *bytes = array->base->kind == EXPR_VAR ? array->base->var->block_bytes : NULL;
    return size > 0 ? poly_constant(size) : bytes ? poly_modular(bytes) : NULL;
}

/* `inner` is the outermost scope around the read whose own writes do not count. */
static struct expr *is_covered(const struct coverage *state, const struct access *read, guint at,
                               const struct scope *inner)
{
    for (const struct scope *kept = read->scope; kept; inner = kept, kept = kept->outer) {
        struct bounds bytes = region_footprint_within(state->region, read, kept, state->needs);
        if (!bytes.low || !bytes.high)
            bytes =
                (struct bounds){ poly_constant(0), poly_plus(array_whole_bytes(state->array), -1) };
        struct expr *holds = is_filled(state, kept, at, inner, bytes);
        if (holds)
            return holds;
    }
    return NULL;
}

/* In  for (i = 1; ...) c[i] = f(c[i - 1])  only the first reads find what the loop has not written.
 * Makes `start` a read of those, just before the loop. */
static bool start_of_recurrence(const struct coverage *state, const struct access *read,
                                const struct access *write, struct access *start)
{
    enum { FARTHEST = 4 };
    const struct scope *scope = write->scope;
    struct poly *stride, *rest;
    int64_t size, step, gap;
    if (!write->is_write || !write->certain || !scope || !scope->outer ||
        common_scope(scope, read->scope) != scope || !write->address.offset ||
        !poly_equal(write->size, read->size) || !poly_is_constant(write->size, &size) ||
        !poly_is_constant(poly_sub(write->address.offset, read->address.offset), &gap) ||
        !poly_split(write->address.offset, expr_var(scope->stmt->var), &stride, &rest) ||
        !poly_is_constant(poly_scale(stride, scope->stmt->step), &step) || ABS(step) != size ||
        step == 0 || gap % step || gap / step < 1 || gap / step > FARTHEST ||
        poly_any_atom(rest, moves, &(struct fixing){ state->region, scope->outer }))
        return false;
    struct poly *first = poly_add(rest, poly_mul(stride, sweep_of(state, scope->stmt).lower));
    *start = *read;
    start->scope = scope->outer;
    start->address.offset = poly_plus(first, step > 0 ? -gap : size);
    start->size = poly_constant(ABS(gap));
    start->assumptions = g_ptr_array_new();
    g_ptr_array_extend(state->needs, read->assumptions, NULL, NULL);
    g_ptr_array_extend(state->needs, write->assumptions, NULL, NULL);
    return start->address.offset;
}

static struct expr *is_read_covered(const struct coverage *state, guint at)
{
    const struct access *read = state->array->accesses->pdata[at];
    struct expr *holds = is_covered(state, read, at, read->scope);
    struct access start;
    FOR_EACH(struct access, write, state->array->accesses)
        if (!holds && start_of_recurrence(state, read, write, &start))
            holds = is_covered(state, &start, at, write->scope);
    return holds;
}

/* A need is about some access's counters, so any scope that has those will do. */
static struct expr *and_needs(const struct coverage *state, struct expr *holds)
{
    FOR_EACH(struct poly, need, state->needs) {
        struct expr *met = NULL;
        FOR_EACH(struct access, access, state->array->accesses)
            if (holds && !met)
                met = holds_at(state, access->scope, need);
        holds = condition_and(holds, met);
    }
    return holds;
}

static struct expr *and_reads_covered(const struct coverage *state, struct expr *holds)
{
    for (guint i = 0; holds && i < state->array->accesses->len; i++)
        if (!((struct access *)state->array->accesses->pdata[i])->is_write)
            holds = condition_and(holds, is_read_covered(state, i));
    return and_needs(state, holds);
}

struct expr *array_is_filled_first(const struct region *region, const struct array *array)
{
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    return and_reads_covered(&(struct coverage){ region, array, needs }, expr_int(type_int(), 1));
}

static bool is_scratch(struct guard *guard, const struct coverage *state, struct bounds bytes)
{
    const struct scope *loop = outermost_scope(state->array->accesses->pdata[0]);
    struct expr *holds =
        loop ? is_filled(state, loop, state->array->accesses->len, loop, bytes) : NULL;
    return guard_require(guard, and_reads_covered(state, holds));
}

struct poly *array_filled_prefix(const struct region *region, const struct array *array,
                                 guint before)
{
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    g_autoptr(GArray) runs = g_array_new(false, false, sizeof(struct run));
    add_runs(&(struct coverage){ region, array, needs }, NULL, NULL, before, runs);
    for (guint i = 0; i < runs->len; i++)
        if (g_array_index(runs, struct run, i).low->count == 0)
            return g_array_index(runs, struct run, i).length;
    return NULL;
}

struct expr *array_fills(const struct region *region, const struct array *array,
                         struct bounds bytes)
{
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    g_autoptr(GArray) runs = g_array_new(false, false, sizeof(struct run));
    struct coverage state = { region, array, needs };
    add_runs(&state, NULL, NULL, array->accesses->len, runs);
    for (guint i = 0; i < runs->len; i++) {
        struct run run = g_array_index(runs, struct run, i);
        if (poly_equal(run.low, bytes.low) && poly_equal(run.length, bounds_extent(bytes)))
            return and_needs(&state, expr_int(type_int(), 1));
    }
    return NULL;
}

static bool is_histogram(const struct array *array, struct private_object *object)
{
    FOR_EACH(struct access, access, array->accesses) {
        struct stmt *stmt = access->stmt;
        if (stmt->kind != STMT_ASSIGN || stmt->target != access->lvalue ||
            !access->address.offset ||
            (access->lvalue->kind == EXPR_MEMBER && access->lvalue->field->width_bits) ||
            reduction_operator(stmt->target, stmt->value) != OP_ADD ||
            (object->element && object->element != stmt->target->type) ||
            !poly_divide(poly_sub(access->address.offset, object->bytes.low), access->size))
            return false;
        object->element = stmt->target->type;
    }
    object->op = OP_ADD;
    return true;
}

struct leak_search {
    const struct region *region;
    const struct object_set *storage;
};

/* Whether a pointer into the array may outlive an iteration, or reach it by another way. */
static bool lets_pointer_out(struct stmt *stmt, void *data)
{
    const struct leak_search *search = data;
    if (stmt->kind != STMT_ASSIGN || !type_holds_pointer(stmt->target->type) ||
        (expr_is_register(stmt->target) &&
         g_hash_table_contains(search->region->declared, stmt->target->var)))
        return false;
    return pointsto_overlap(pointsto_targets(stmt->value), search->storage);
}

static struct bounds all_bytes(const struct region *region, const struct array *array,
                               GPtrArray *needs)
{
    struct bounds all = region_footprint(region, array->accesses->pdata[0], needs);
    FOR_EACH(struct access, access, array->accesses)
        all = bounds_union(all, region_footprint(region, access, needs));
    struct poly *last = poly_plus(array_whole_bytes(array), -1);
    int64_t low, excess;
    if (!last)
        return all;
    if (!all.low || (poly_is_constant(all.low, &low) && low < 0))
        all.low = poly_constant(0);
    if (!all.high || (poly_is_constant(poly_sub(all.high, last), &excess) && excess > 0))
        all.high = last;
    return all;
}

/* By an iteration's first write, so that it does not matter where its others go. */
static bool is_all_filled_first(const struct region *region, const struct array *array,
                                struct bounds whole)
{
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    struct guard *guard = guard_new();
    struct array filled = *array;
    g_autoptr(GPtrArray) accesses = filled.accesses = g_ptr_array_new();
    FOR_EACH(struct access, access, array->accesses)
        if (access_at == 0 || !access->is_write)
            g_ptr_array_add(accesses, access);
    return is_scratch(guard, &(struct coverage){ region, &filled, needs }, whole) &&
           guard_is_empty(guard);
}

struct private_object *privatize(struct guard *guard, const struct region *region,
                                 const struct array *array)
{
    struct var *var = ((struct access *)array->accesses->pdata[0])->address.object;
    if (array->is_table || !region_is_invariant(region, array->base) ||
        (!var && array->base->kind != EXPR_VAR) ||
        stmt_any(region->tree, lets_pointer_out,
                 &(struct leak_search){ region, pointsto_targets(array->base) }))
        return NULL;
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    struct private_object object = { var, array->base, .bytes = all_bytes(region, array, needs) };
    bool is_bounded = object.bytes.low && object.bytes.high;
    /* A histogram's bins are all added back, so each must exist. */
    bool is_whole = var && var->type->size > 0;
    struct private_object bins = object;
    if (is_whole)
        bins.bytes = (struct bounds){ poly_constant(0), poly_constant(var->type->size - 1) };
    if (is_bounded && is_histogram(array, &bins) &&
        (is_whole || guard_require(guard, condition_all_nonnegative(needs))))
        return arena_copy(&bins, sizeof bins);
    struct array sure = *array;
    g_autoptr(GPtrArray) joined = sure.accesses = with_joined_writes(array->accesses);
    if (is_bounded && is_scratch(guard, &(struct coverage){ region, &sure, needs }, object.bytes))
        return arena_copy(&object, sizeof object);
    object.is_dead = true;
    if (is_workspace(region, array, &object.bytes))
        return arena_copy(&object, sizeof object);
    object = (struct private_object){ var, array->base, .bytes = bins.bytes };
    return is_whole && is_all_filled_first(region, &sure, object.bytes)
               ? arena_copy(&object, sizeof object)
               : NULL;
}
