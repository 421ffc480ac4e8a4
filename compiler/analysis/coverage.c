/* Which bytes of an array are sure to be written, and whether that is before they are read. */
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
        if (scope != kept && scope->stmt->kind == STMT_FOR &&
            !stretch(state, &fixing, sweep_of(state, scope->stmt), &run))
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
        if (scope->stmt->kind == STMT_FOR)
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

/* A write in a branch, or in a loop that does not count, is certain to a read that it leads to. */
static struct expr *is_covered_on_its_way(const struct coverage *state, guint at)
{
    const struct access *read = state->array->accesses->pdata[at];
    struct array seen = *state->array;
    g_autoptr(GPtrArray) accesses = seen.accesses =
        g_ptr_array_copy(state->array->accesses, NULL, NULL);
    bool sees_more = false;
    for (guint i = 0; i < at; i++) {
        struct access write = *(struct access *)accesses->pdata[i];
        if (!write.is_write || write.certain || !write.in_full ||
            !stmt_dominates(state->region->tree, write.stmt, read->stmt))
            continue;
        write.certain = sees_more = true;
        accesses->pdata[i] = arena_copy(&write, sizeof write);
    }
    struct coverage on_its_way = { state->region, &seen, state->needs };
    return sees_more ? is_covered(&on_its_way, read, at, read->scope) : NULL;
}

static struct expr *is_read_covered(const struct coverage *state, guint at)
{
    const struct access *read = state->array->accesses->pdata[at];
    struct expr *holds = is_covered(state, read, at, read->scope);
    struct access start;
    FOR_EACH(struct access, write, state->array->accesses)
        if (!holds && start_of_recurrence(state, read, write, &start))
            holds = is_covered(state, &start, at, write->scope);
    return holds ? holds : is_covered_on_its_way(state, at);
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

struct expr *array_is_scratch(const struct region *region, const struct array *array,
                              struct bounds bytes, GPtrArray *needs)
{
    struct coverage state = { region, array, needs };
    const struct scope *loop = outermost_scope(array->accesses->pdata[0]);
    struct expr *holds = loop ? is_filled(&state, loop, array->accesses->len, loop, bytes) : NULL;
    return and_reads_covered(&state, holds);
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
