/* Cheap tests come first: different objects, then ranges of offsets. What they leave is privatized,
 * given to isl, or inspected at run time. */
#include "compiler/affine/affine.h"
#include "compiler/analysis/iterations.h"
#include "compiler/analysis/library.h"
#include "compiler/analysis/reach.h"
#include "compiler/analysis/summary.h"
#include "compiler/ir/print.h"

enum { MAX_CONFLICTS = 4000, MAX_PAIRS = 1200 };

struct tester {
    struct stmt *loop;
    const struct region *region;
    struct independence *result;
    GPtrArray *rows, *inspection; /* checks for the guard */
    int pairs_left;
    bool are_apart; /* different arrays and rows, as is known already */
};

void independence_add_conflict(struct independence *result, struct stmt *first, struct stmt *second,
                               const char *reason, const char *advice)
{
    if (result->holds) {
        result->holds = false;
        result->reason = reason;
        result->advice = advice;
    }
    if (result->conflicts && (!first || result->conflicts->len == MAX_CONFLICTS))
        g_clear_pointer(&result->conflicts, g_array_unref);
    if (result->conflicts)
        g_array_append_val(result->conflicts, ((struct conflict){ first, second }));
}

static void add_memory_conflict(struct tester *tester, const struct access *a,
                                const struct access *b, const char *advice)
{
    const struct access *write = a->is_write ? a : b, *other = write == a ? b : a;
    const char *reason = NULL;
    if (tester->result->holds && write == other)
        reason = arena_printf("%s at line %d may be written by several iterations",
                              expr_text(a->lvalue), a->stmt->loc.line);
    else if (tester->result->holds)
        reason = arena_printf("%s at line %d may %s what another iteration writes as %s at line %d",
                              expr_text(other->lvalue), other->stmt->loc.line,
                              other->is_write ? "overwrite" : "read", expr_text(write->lvalue),
                              write->stmt->loc.line);
    independence_add_conflict(tester->result, a->stmt, b->stmt, reason, advice);
}

static bool inspect(struct tester *tester, const struct access *a, const struct access *b)
{
    g_autoptr(GPtrArray) trial = g_ptr_array_new();
    for (int for_real = 0; for_real < 2; for_real++) {
        struct guard *guard = for_real ? tester->result->guard : guard_new();
        GPtrArray *check = for_real ? tester->inspection : trial;
        if (!iterations_inspect(guard, check, tester->region, a) ||
            !iterations_inspect(guard, check, tester->region, b))
            return false;
    }
    return true;
}

static struct expr *same_array_apart(struct tester *tester, const struct array *array,
                                     const struct access *a, const struct access *b)
{
    if (!array->is_table && !region_is_invariant(tester->region, array->base))
        return NULL;
    if (!array->is_table)
        return iterations_apart(tester->region, a, b);
    struct access a_row = array_row_load(a), b_row = array_row_load(b);
    struct expr *holds = condition_or(iterations_apart(tester->region, &a_row, &b_row),
                                      iterations_apart(tester->region, a, b));
    if (!array->is_deep)
        return holds && expr_is_int(holds, 1)
                   ? holds
                   : condition_or(holds, diagonals_apart(tester->region, a, b));
    struct access a_plane = array_row_load(&a_row), b_plane = array_row_load(&b_row);
    return condition_or(iterations_apart(tester->region, &a_plane, &b_plane), holds);
}

static bool is_repeat(const GPtrArray *accesses, guint at)
{
    const struct access *access = accesses->pdata[at];
    for (guint i = 0; i < accesses->len; i++) {
        const struct access *other = accesses->pdata[i];
        if (other->stmt == access->stmt && other->lvalue == access->lvalue &&
            other->size == access->size && other->is_write == access->is_write && i < at)
            return true;
    }
    return false;
}

/* With `record` false it stops at the first pair that may meet. */
static struct expr *test_pairs(struct tester *tester, const struct array *a, const struct array *b,
                               bool record)
{
    struct expr *all = expr_int(type_int(), 1);
    for (guint i = 0; i < a->accesses->len; i++)
        for (guint j = a == b ? i : 0; j < b->accesses->len && tester->result->conflicts; j++) {
            const struct access *x = a->accesses->pdata[i], *y = b->accesses->pdata[j];
            if ((!x->is_write && !y->is_write) || is_repeat(a->accesses, i) ||
                is_repeat(b->accesses, j))
                continue;
            if (--tester->pairs_left < 0) {
                independence_add_conflict(
                    tester->result, NULL, NULL,
                    "it has too many accesses to compare within the analysis budget",
                    "split it into smaller loops");
                return NULL;
            }
            bool are_comparable = !record || (a == b && !a->is_table);
            struct expr *holds = are_comparable ? same_array_apart(tester, a, x, y) : NULL;
            if (!holds && !record)
                return NULL;
            if (holds)
                all = condition_and(all, holds);
            else if (!inspect(tester, x, y))
                add_memory_conflict(
                    tester, x, y,
                    a == b ? "write the results to a second array, or give each iteration its own "
                             "part of this one"
                           : "if these never overlap, put #pragma weft parallel before the loop");
        }
    return all;
}

static bool add_rows(struct tester *tester, struct array *array)
{
    return tester->are_apart ||
           array_add_spans(tester->result->guard, tester->rows, tester->region, array);
}

static bool is_used_by_call(const struct region *region, const struct array *array)
{
    const struct object_set *storage = pointsto_targets(array->base);
    FOR_EACH(struct stmt, call, region->calls) {
        struct summary summary = summary_of_call(call);
        if (!library_callee(call) &&
            (pointsto_overlap(summary.reads, storage) || pointsto_overlap(summary.writes, storage)))
            return true;
    }
    return false;
}

static bool has_unbounded_access(const struct region *region, const struct array *array)
{
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    FOR_EACH(struct access, access, array->accesses)
        if (access->scope &&
            !bounds_extent(region_footprint_within(region, access, outermost_scope(access), needs)))
            return true;
    return false;
}

/* A probe costs up to one iteration, so there must be many. */
static bool probe(struct tester *tester, const struct array *array)
{
    enum { FEWEST_TRIPS = 8 };
    const struct stmt *loop = tester->loop;
    struct guard *guard = tester->result->guard;
    g_autoptr(GPtrArray) check = g_ptr_array_new();
    struct expr *span = loop_span(loop);
    if (tester->are_apart || !has_unbounded_access(tester->region, array) ||
        !iterations_probe(check, tester->region, array) ||
        !guard_require(guard, expr_binary_int(OP_GE, span, FEWEST_TRIPS * loop->step)))
        return false;
    g_ptr_array_add(guard->checks, g_steal_pointer(&check));
    return true;
}

static void test_array(struct tester *tester, struct array *array)
{
    struct guard *guard = tester->result->guard;
    struct array coarse = *array;
    g_autoptr(GPtrArray) joined = coarse.accesses =
        accesses_joined(tester->region, array->accesses);
    struct expr *holds = test_pairs(tester, &coarse, &coarse, false);
    if (!holds && joined->len < array->accesses->len)
        holds = test_pairs(tester, array, array, false);
    if (!tester->result->conflicts)
        return;
    if (holds && (!array->is_table || array->has_own_rows || add_rows(tester, array))) {
        guard_require(guard, holds);
        return;
    }
    struct private_object *object =
        is_used_by_call(tester->region, array) ? NULL : privatize(guard, tester->region, array);
    if (object)
        g_ptr_array_add(tester->result->private_objects, object);
    else if (!probe(tester, array))
        guard_require(guard, test_pairs(tester, array, array, true));
}

static bool is_private(const struct tester *tester, const struct array *array)
{
    FOR_EACH(struct private_object, object, tester->result->private_objects)
        if (object->base == array->base)
            return true;
    return false;
}

static struct expr *work_in_place(struct tester *tester, struct array *a, struct array *b)
{
    struct expr *holds =
        condition_and(expr_binary(OP_EQ, a->base, b->base), test_pairs(tester, a, b, false));
    if (holds) {
        g_ptr_array_add(tester->result->twins, a->base);
        g_ptr_array_add(tester->result->twins, b->base);
    }
    return holds;
}

static void test_two_arrays(struct tester *tester, struct array *a, struct array *b)
{
    if (a->is_table || b->is_table) {
        if (guard_require(tester->result->guard, arrays_apart(tester->region, a, b)) ||
            (add_rows(tester, a) && add_rows(tester, b)))
            return;
    } else {
        struct expr *holds = arrays_apart(tester->region, a, b);
        /* Work in place: the same array under two names. */
        if (holds && a->base->kind == EXPR_VAR && b->base->kind == EXPR_VAR &&
            a->base->type == b->base->type && !is_private(tester, a) && !is_private(tester, b) &&
            !stmt_contains_loop(tester->loop->body))
            holds = condition_or(holds, work_in_place(tester, a, b));
        if (guard_require(tester->result->guard, holds))
            return;
    }
    test_pairs(tester, a, b, true);
    /* Order does not help here: the other array would miss what goes to a private copy. */
    if (is_private(tester, a) || is_private(tester, b))
        independence_add_conflict(tester->result, NULL, NULL,
                                  "a scratch array may also be reached by another name", NULL);
}

static const char *callee_name(const struct stmt *call)
{
    return call->value->kind == EXPR_FUNCTION ? call->value->function->name
                                              : expr_text(call->value);
}

static const char *describe(const struct object_set *objects)
{
    for (int i = 0; objects && i < objects->count; i++)
        if (objects->members[i]->var)
            return objects->members[i]->var->name;
    return "memory";
}

/* Without the arguments' own records, which are among the region's accesses. */
static struct summary summary_beyond_arguments(const struct stmt *call)
{
    struct summary summary = summary_of_call(call);
    if (!summary.unbounded) {
        struct reach reach = reach_of_call(call);
        summary.reads = reach.reads;
        summary.writes = reach.writes;
    }
    return summary;
}

static void test_call(struct tester *tester, struct stmt *call, const GPtrArray *arrays)
{
    struct independence *result = tester->result;
    struct summary summary = summary_beyond_arguments(call);
    const char *who = arena_printf("%s() at line %d", callee_name(call), call->loc.line);
    if (summary.unbounded) {
        independence_add_conflict(result, NULL, NULL,
                                  arena_printf("%s may touch anything or not return, because of %s",
                                               who, summary.unbounded),
                                  "move the call out of the loop, or if iterations are independent "
                                  "all the same, put #pragma weft parallel before it");
        return;
    }
    const struct object_set *writes = region_shared_objects(tester->region, summary.writes);
    const struct object_set *reads = region_shared_objects(tester->region, summary.reads);
    const char *advice = "pass the function what it needs, and let it return its result";
    FOR_EACH(struct stmt, other, tester->region->calls) {
        struct summary theirs = summary_beyond_arguments(other);
        if (summary.ordered && theirs.ordered)
            independence_add_conflict(
                result, call, other,
                arena_printf("%s must run in order, for the hidden state of %s", who,
                             summary.ordered),
                "do that in a loop of its own, through an array");
        else if (objects_overlap(writes, theirs.reads) || objects_overlap(writes, theirs.writes))
            independence_add_conflict(
                result, call, other,
                arena_printf("%s writes %s, which other iterations use", who, describe(writes)),
                advice);
    }
    FOR_EACH(struct array, array, arrays)
        FOR_EACH(struct access, access, array->accesses) {
            const struct object_set *storage = pointsto_targets(access->address.base);
            if ((access->stmt != call || !library_callee(call)) &&
                (pointsto_overlap(storage, writes) ||
                 (access->is_write && pointsto_overlap(storage, reads))))
                independence_add_conflict(
                    result, call, access->stmt,
                    result->holds
                        ? arena_printf("%s may touch %s, used at line %d in another iteration", who,
                                       expr_text(access->lvalue), access->stmt->loc.line)
                        : NULL,
                    advice);
        }
}

static void test_memory(struct tester *tester)
{
    g_autoptr(GPtrArray) arrays = arrays_of(tester->region);
    FOR_EACH(struct stmt, call, tester->region->calls)
        test_call(tester, call, arrays);
    FOR_EACH(struct array, array, arrays)
        if (array->is_written && tester->result->conflicts)
            test_array(tester, array);
    for (guint i = 0; i < arrays->len; i++)
        for (guint j = i + 1; j < arrays->len && tester->result->conflicts; j++) {
            struct array *a = arrays->pdata[i], *b = arrays->pdata[j];
            if (!tester->are_apart && (a->is_written || b->is_written) && arrays_may_overlap(a, b))
                test_two_arrays(tester, a, b);
        }
    GPtrArray *checks[] = { tester->rows, tester->inspection };
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++)
        if (checks[i]->len)
            g_ptr_array_add(tester->result->guard->checks, g_ptr_array_ref(checks[i]));
}

static struct independence *independence_new(void)
{
    struct independence *result = NEW(struct independence);
    *result =
        (struct independence){ true,
                               guard_new(),
                               g_ptr_array_new(),
                               g_ptr_array_new(),
                               .conflicts = g_array_new(false, false, sizeof(struct conflict)),
                               .twins = g_ptr_array_new() };
    return result;
}

static bool leaves_body(struct stmt *stmt, void *data)
{
    struct stmt **found = data;
    bool leaves = stmt->kind == STMT_RETURN || (stmt->exit && !stmt_contains(*found, stmt->exit));
    *found = leaves ? stmt : *found;
    return leaves;
}

static bool is_remainder_of(struct expr *expr, void *counter)
{
    return (expr->op == OP_MOD || expr->op == OP_AND) && expr_mentions(expr, counter) &&
           !expr_reads_memory(expr);
}

static bool picks_iterations(struct stmt *stmt, void *counter)
{
    return stmt_is_loop(stmt) ||
           (stmt->kind == STMT_IF && expr_any(stmt->value, is_remainder_of, counter));
}

static struct independence *test_region(const struct region *region, bool are_apart)
{
    struct stmt *loop = region->tree;
    struct independence *result = independence_new();
    struct stmt *exit = loop->body;
    if (stmt_any(loop->body, leaves_body, &exit)) {
        independence_add_conflict(result, NULL, NULL,
                                  arena_printf("it may end early, at line %d", exit->loc.line),
                                  "let it run to the end, and note the first match in a variable");
        return result;
    }
    carries_find(loop, region, result);
    bool registers_hold = result->holds;
    if (loop->shares_no_memory)
        return result;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    g_autoptr(GPtrArray) inspection = g_ptr_array_new();
    test_memory(&(struct tester){ loop, region, result, rows, inspection, MAX_PAIRS, are_apart });
    result->arrays_are_apart = result->holds && !inspection->len;
    if (result->holds || !registers_hold || are_apart)
        return result;

    struct independence *second = independence_new();
    second->carries = result->carries;
    if (loop->claim == CLAIM_PARALLEL) {
        second->private_objects = result->private_objects;
        second->guard = result->guard;
        g_ptr_array_set_size(second->guard->checks, 0);
        return second;
    }
    /* In one loop of unit step the cheap tests miss little. */
    bool is_subtle = loop->step > 1 || stmt_any(loop->body, picks_iterations, loop->var);
    bool is_independent = is_subtle && result->conflicts && !region->calls->len &&
                          affine_accepts(loop) &&
                          affine_loop_is_independent(loop, second->guard) == AFFINE_YES;
    return is_independent ? second : result;
}

static struct independence *test_loop(struct stmt *loop, bool are_apart)
{
    g_autoptr(Region) region = region_new(loop);
    return test_region(region, are_apart);
}

struct independence *dependence_test_region(const struct region *region)
{
    return test_region(region, false);
}

struct independence *dependence_test(struct stmt *loop)
{
    return test_loop(loop, false);
}

/* A pointer that the outer loop computes is an array of its own to an inner loop, but not to the
 * outer loop's guard. */
static bool has_outer_arrays(struct stmt *loop, const struct region *outer)
{
    g_autoptr(Region) region = region_new(loop);
    g_autoptr(GPtrArray) arrays = arrays_of(region);
    FOR_EACH(struct array, array, arrays) {
        const struct access *access = array->accesses->pdata[0];
        if (!access->address.object && !region_is_invariant(outer, array->base))
            return false;
    }
    return true;
}

static bool inherit(struct stmt *stmt, void *outer)
{
    struct independence *result =
        stmt->kind == STMT_FOR && has_outer_arrays(stmt, outer) ? test_loop(stmt, true) : NULL;
    if (result && result->holds && guard_is_empty(result->guard) && !result->private_objects->len)
        stmt->shares_no_memory = true;
    return false;
}

void dependence_inherit(struct stmt *body)
{
    g_autoptr(Region) outer = region_new(body);
    stmt_any(body, inherit, outer);
}
