/* Divide and conquer: finds where a function calls itself several times in a row, and makes tasks
 * of those calls. */
#include "compiler/analysis/extents.h"
#include "compiler/analysis/summary.h"
#include "compiler/normalize/normalize.h"
#include "compiler/plan/strategies.h"
#include "compiler/plan/tallies.h"
#include "compiler/plan/tree.h"
#include "compiler/plan/versions.h"

enum { MAX_WEIGHT = 4000, MAX_FRAME_GROWTH_BYTES = 1024 };

struct forker {
    struct function *function;
    const struct extents *extents; /* NULL while only the shape is looked at */
    int forks;
};

struct read_search {
    const struct object_set *written;
    bool found;
};

static void check_read(struct expr *lvalue, G_GNUC_UNUSED bool certain, void *data)
{
    struct read_search *search = data;
    search->found |=
        !expr_is_register(lvalue) && pointsto_overlap(pointsto_storage(lvalue), search->written);
}

/* Whether it does more than compute local variables and call the function. */
static bool is_fixed_in_place(struct stmt *stmt, void *data)
{
    const struct forker *forker = data;
    struct var *target = stmt->target ? expr_root_var(stmt->target) : NULL;
    struct read_search search = { forker->function->summary->writes, false };
    if (forker->extents && forker->extents->items->len)
        stmt_visit_own_reads(stmt, check_read, &search);
    bool is_plain = stmt->kind == STMT_BLOCK || stmt->kind == STMT_IF ||
                    stmt->kind == STMT_ASSIGN || (stmt->kind == STMT_DECLARE && !stmt->value) ||
                    stmt_calls(stmt, forker->function);
    return !is_plain || search.found ||
           (stmt->target && (!target || target->storage != STORAGE_LOCAL || target->address_taken));
}

static bool sets_what_is_used(struct stmt *setter, struct stmt *user)
{
    g_autoptr(GPtrArray) vars = stmt_free_vars(setter);
    FOR_EACH(struct var, var, vars)
        if (stmt_assigns(setter, var) && stmt_mentions(user, var))
            return true;
    return false;
}

static bool depends_on(struct stmt *stmt, struct stmt *earlier)
{
    return sets_what_is_used(earlier, stmt) || sets_what_is_used(stmt, earlier);
}

/* Neighbouring statements, sorted so that those which hold a call can run side by side. */
struct fork {
    struct stmt *before, *strands, *after; /* blocks */
    guint end;
};

/* The arguments are needed beforehand, to compare the extents. */
static bool has_plain_arguments(struct stmt *strand, const struct stmt *call)
{
    FOR_EACH(struct expr, argument, call->arguments)
        if (strand != call && (expr_any(argument, expr_is_assigned_in, strand) ||
                               expr_may_trap(argument) || expr_reads_memory(argument)))
            return false;
    return true;
}

static struct fork gather(const struct forker *forker, struct stmt *block, guint first)
{
    struct srcloc loc = block_at(block, first)->loc;
    struct fork fork = { stmt_block(loc), stmt_block(loc), stmt_block(loc), first };
    guint before = 0, after = 0;
    for (guint at = first; at < block->children->len; at++) {
        struct stmt *stmt = block_at(block, at);
        struct stmt *call;
        int calls = stmt_count_calls(stmt, forker->function, &call);
        bool waits = depends_on(stmt, fork.strands) || depends_on(stmt, fork.after);
        if (stmt_any(stmt, is_fixed_in_place, (void *)forker) || calls > 1 ||
            (calls && (waits || (forker->extents && forker->extents->items->len &&
                                 !has_plain_arguments(stmt, call)))))
            break;
        block_append(calls ? fork.strands : waits ? fork.after : fork.before, stmt);
        if (calls) {
            fork.end = at + 1;
            before = fork.before->children->len;
            after = fork.after->children->len;
        }
    }
    g_ptr_array_set_size(fork.before->children, (gint)before);
    g_ptr_array_set_size(fork.after->children, (gint)after);
    return fork;
}

static struct expr *is_before(struct extent a, const struct stmt *a_call, struct extent b,
                              const struct stmt *b_call)
{
    struct poly *gap = poly_sub(poly_from_expr(expr_at_call(b.first, b_call), NULL),
                                poly_from_expr(expr_at_call(a.end, a_call), NULL));
    return gap ? expr_binary_int(OP_GE, poly_to_expr(gap, type_int64()), 0)
               : expr_int(type_int(), 0);
}

static struct expr *calls_apart(const struct extents *extents, const struct stmt *first,
                                const struct stmt *second)
{
    struct expr *holds = expr_int(type_int(), 1);
    for (guint i = 0; i < extents->items->len; i++)
        for (guint j = 0; j < extents->items->len; j++) {
            struct extent a = g_array_index(extents->items, struct extent, i),
                          b = g_array_index(extents->items, struct extent, j);
            /* Scratch that both calls use from its start. */
            if (expr_at_call(a.first, first) == expr_at_call(b.first, second))
                return NULL;
            holds = condition_and(holds, condition_or(is_before(a, first, b, second),
                                                      is_before(b, second, a, first)));
        }
    return holds;
}

static struct stmt *call_in(const struct forker *forker, struct stmt *strand)
{
    struct stmt *call = NULL;
    stmt_count_calls(strand, forker->function, &call);
    return call;
}

static struct stmt *run_side_by_side(const struct forker *forker, struct stmt *strands)
{
    struct stmt *parallel =
        stmt_parallel(strands->loc, expr_int(type_index(), 0),
                      expr_int(type_index(), strands->children->len), SCHEDULE_TASKS);
    /* The outermost call has decided that the work is enough. */
    parallel->cycles = expr_float(type_float(8), "WEFT_INSIST");
    struct expr *holds = expr_int(type_int(), 1);
    FOR_EACH(struct stmt, strand, strands->children) {
        struct stmt *call = call_in(forker, strand);
        holds = condition_and(holds, expr_at_call(forker->extents->precondition, call));
        for (guint earlier = 0; earlier < strand_at; earlier++)
            holds = condition_and(
                holds,
                calls_apart(forker->extents, call_in(forker, block_at(strands, earlier)), call));
        block_append(parallel->body,
                     stmt_if(strand->loc,
                             expr_binary_int(OP_EQ, expr_var(parallel->var), strand_at),
                             stmt_clone(strand), NULL));
    }
    struct guard *guard = guard_new();
    return guard_require(guard, holds) ? guard_wrap(guard, parallel, strands) : NULL;
}

static void fork_calls(struct forker *forker, struct stmt *tree)
{
    FOR_EACH_STMT(child, tree)
        fork_calls(forker, child);
    for (guint at = 0; tree->kind == STMT_BLOCK && at < tree->children->len; at++) {
        if (!stmt_count_calls(block_at(tree, at), forker->function, NULL))
            continue;
        struct fork fork = gather(forker, tree, at);
        if (fork.strands->children->len < 2)
            continue;
        struct stmt *forked = forker->extents ? run_side_by_side(forker, fork.strands) : NULL;
        forker->forks += forked || !forker->extents;
        if (!forked)
            continue;
        block_append(fork.before, forked);
        g_ptr_array_extend(fork.before->children, fork.after->children, NULL, NULL);
        g_ptr_array_remove_range(tree->children, at, fork.end - at);
        FOR_EACH(struct stmt, stmt, fork.before->children)
            block_insert(tree, at++, stmt);
        at--;
    }
}

/* The serial version starts no threads, and so keeps its small frame and its tail calls. */
static void plan_loops(struct plan *plan, struct stmt *stmt, const struct function *function,
                       bool is_serial)
{
    if (!stmt_is_loop(stmt) || stmt_count_calls(stmt, function, NULL)) {
        FOR_EACH_STMT(child, stmt)
            plan_loops(plan, child, function, is_serial);
    } else if (is_serial) {
        struct stmt *loop = stmt_detach(stmt);
        block_append(stmt, loop);
        plan_one_core(plan, stmt);
    } else {
        plan_tree(plan, stmt);
    }
}

/* A call that could come back to the function by another way would start the levels afresh. */
static bool is_unsuitable_call(struct stmt *stmt, void *data)
{
    const struct function *function = data;
    if (stmt_calls(stmt, function))
        return stmt->arguments->len != function->parameters->len;
    return may_call_recursion(stmt, NULL);
}

static bool is_candidate(const struct plan *plan, struct function *function)
{
    if (!plan_nests_tasks(plan) || !function->summary->is_recursive ||
        function->type->is_variadic || !function->type->has_prototype ||
        stmt_count_calls(function->body, function, NULL) < 2 ||
        stmt_weight(function->body) > MAX_WEIGHT || !can_be_site(function->body, function) ||
        stmt_any(function->body, is_unsuitable_call, function))
        return false;
    FOR_EACH(struct var, parameter, function->parameters)
        if (!parameter->spelling)
            return false;
    return true;
}

static void note_recursion(struct plan *plan, const struct function *function, const char *verdict)
{
    plan_note(plan, arena_printf("The recursive calls of %s() at %s:%d %s.", function->name,
                                 function->loc.file, function->loc.line, verdict));
}

static const char *find_extents(struct forker *forker, const struct stmt *body,
                                const GPtrArray *tallies)
{
    const struct summary *summary = forker->function->summary;
    if (summary->unbounded || summary->ordered)
        return arena_printf("they reach %s",
                            summary->unbounded ? summary->unbounded : summary->ordered);
    struct stmt *whole = stmt_clone(body);
    normalize_without_calls(whole);
    const char *reason = "they do too much to analyse";
    if (stmt_weight(whole) <= MAX_WEIGHT && tallies_hide(tallies, whole, forker->function))
        forker->extents = extents_find(forker->function, whole, &reason);
    return forker->extents ? NULL : reason;
}

struct kernel *plan_recursion(struct plan *plan, struct function *function)
{
    if (!is_candidate(plan, function))
        return NULL;
    struct stmt *body = normalize(function, function->body);
    g_autoptr(GPtrArray) tallies = tallies_find(function);
    if (tallies->len)
        normalize_without_calls(body);
    struct forker forker = { function, NULL, 0 };
    fork_calls(&forker, body);
    /* Each level would hold the arrays of the callees that were inlined. */
    if (!forker.forks ||
        stmt_stack_bytes(body) > stmt_stack_bytes(function->body) + MAX_FRAME_GROWTH_BYTES)
        return NULL;
    const char *obstacle = find_extents(&forker, body, tallies);
    forker.forks = 0;
    if (!obstacle)
        fork_calls(&forker, stmt_clone(body));
    if (!forker.forks) {
        note_recursion(
            plan, function,
            arena_printf("stay serial: %s", obstacle ? obstacle : "their ranges overlap"));
        return NULL;
    }
    note_recursion(plan, function, "run as tasks");
    struct stmt *forked = stmt_clone(body);
    plan_loops(plan, forked, function, false);
    plan_loops(plan, body, function, true);
    fork_calls(&forker, forked);
    return versions_make(function, body, forked, tallies, forker.extents->size);
}
