/* Finds the runs of a block's statements that gain from running as a graph of tasks. */
#include "compiler/analysis/summary.h"
#include "compiler/normalize/normalize.h"
#include "compiler/plan/dispatch.h"
#include "compiler/plan/pieces.h"
#include "compiler/plan/strategies.h"
#include "compiler/plan/tree.h"

/* In statements, declarations aside. */
enum { MAX_RUN = 200, MAX_NEAR_FINE_RUN = 700 };

/* What a run's tasks are made of. */
enum grain {
    GRAIN_LAYERED,   /* loops and calls, some of which are parallel themselves */
    GRAIN_COARSE,    /* serial loops and calls */
    GRAIN_NEAR_FINE, /* small statements */
};

struct search {
    struct plan *plan;
    struct stmt *block;
    stmt_test *is_parallel;
    GHashTable *verdicts; /* of is_parallel */
};

/* Nested tasks do not hand errno back in order. */
bool plan_nests_tasks(const struct plan *plan)
{
    return plan->target->has_nested_tasks && !program_habits()->reads_errno &&
           !plan->options->check_claims;
}

static double heavy_cycles(const struct plan *plan)
{
    enum { LEAST_CYCLES = 50 };
    return MAX(2 * least_shared_cycles(plan), LEAST_CYCLES);
}

double least_near_fine_cycles(const struct plan *plan)
{
    enum { LEAST_CYCLES = 150 };
    return plan->target->scratchpad_bytes ? G_MAXDOUBLE
                                          : MAX(least_shared_cycles(plan), LEAST_CYCLES);
}

static bool is_heavy(const struct plan *plan, struct stmt *stmt)
{
    return cost_of_stmt(stmt) >= heavy_cycles(plan);
}

/* The heavy statements that a statement would bring to a graph, on the side that has more. */
static int count_heavy(const struct plan *plan, struct stmt *stmt, bool in_branch)
{
    if (!is_heavy(plan, stmt))
        return 0;
    int count = 0;
    if (stmt->kind == STMT_IF || (stmt->kind == STMT_BLOCK && in_branch))
        FOR_EACH_STMT(child, stmt) {
            int own = count_heavy(plan, child, true);
            count = stmt->kind == STMT_IF ? MAX(count, own) : count + own;
        }
    return MAX(count, 1);
}

static bool keeps_cores_busy(struct stmt *stmt, void *data)
{
    struct search *search = data;
    if (!g_hash_table_contains(search->verdicts, stmt))
        g_hash_table_insert(search->verdicts, stmt,
                            search->is_parallel(stmt, search->plan) ? stmt : NULL);
    return g_hash_table_lookup(search->verdicts, stmt);
}

/* Nothing moves past a call with hidden state: it may be reading the clock, to time its neighbours.
 */
static bool is_barrier(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    if (stmt->kind != STMT_CALL)
        return stmt->kind == STMT_PARALLEL;
    struct summary summary = summary_of_call(stmt);
    return summary.unbounded || summary.ordered;
}

static bool repeats_work(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt_is_loop(stmt) || (stmt->kind == STMT_CALL && summary_of_call(stmt).has_loop);
}

static bool can_be_in_task(struct search *search, struct stmt *stmt, enum grain grain)
{
    if ((stmt->kind == STMT_DECLARE && stmt->value) || stmt_jumps_out(stmt) ||
        stmt_any(stmt, is_barrier, NULL))
        return false;
    if (grain == GRAIN_NEAR_FINE)
        return !is_heavy(search->plan, stmt) && !stmt_any(stmt, repeats_work, NULL);
    return grain == GRAIN_LAYERED || !is_heavy(search->plan, stmt) ||
           !keeps_cores_busy(stmt, search);
}

static bool note_side_by_side(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    if (stmt->origin && !stmt->origin->reason && stmt->kind == STMT_FOR) {
        struct independence *independence = dependence_test(stmt);
        note_serial(stmt, independence->reason, independence->advice);
    }
    note_serial(stmt, "it runs as a task, beside others", NULL);
    loop_note_transform(stmt, "task");
    return false;
}

static struct stmt *plan_work(struct plan *plan, struct task *task)
{
    struct stmt *work = stmt_clone(task->block);
    if (plan->target->scratchpad_bytes)
        normalize_without_calls(work);
    keep_shared_in_registers(work, NULL);
    task->inner_first = json_array_size(plan->task_nodes);
    if (plan_nests_tasks(plan) && (task->is_parallel || plan->options->force))
        plan_tree(plan, work);
    else
        plan_one_core(plan, work);
    task->inner_end = json_array_size(plan->task_nodes);
    return work;
}

static struct stmt *run_graph(struct plan *plan, const struct task_graph *graph)
{
    g_autoptr(GPtrArray) works = g_ptr_array_new();
    double cycles = 0;
    bool nests = false;
    FOR_EACH(struct task, task, graph->tasks) {
        g_ptr_array_add(works, plan_work(plan, task));
        cycles += task->cycles;
        nests |= task->is_parallel;
    }
    bool is_dynamic = graph->branches->len && graph->tasks->len <= MAX_DYNAMIC_TASKS &&
                      !plan->target->scratchpad_bytes;
    struct stmt *whole =
        (is_dynamic ? dispatch_when_ready : dispatch_in_order)(graph, works, nests);
    struct stmt *parallel = block_last(whole);
    parallel->cycles = cost_constant(cycles);
    if (!plan_for_target(plan, parallel))
        return NULL;
    task_graph_report(plan, graph, is_dynamic);
    FOR_EACH(struct task, task, graph->tasks)
        stmt_any(task->block, note_side_by_side, NULL);
    return whole;
}

static bool gains(const struct plan *plan, struct task_graph *graph, enum grain grain)
{
    const struct target *target = plan->target;
    struct schedule_costs costs = { .cores = MAX(target->cores, 2) };
    double serial, start = 0, share = 0.8;
    if (grain == GRAIN_NEAR_FINE) {
        costs.handover = plan->options->force ? 1 : target->handover_cycles;
        task_graph_merge_chains(graph, costs.handover);
        task_graph_schedule(graph, costs, &serial);
        task_graph_merge_by_core(graph);
        costs.dispatch = costs.handover;
        start = plan->options->force ? 0 : target->fork_join_cycles;
        /* One core overlaps independent statements too, and the values have to travel. */
        share = 0.65;
    }
    double flat = grain == GRAIN_LAYERED
                      ? task_graph_schedule(
                            graph, (struct schedule_costs){ costs.cores, .is_flat = true }, &serial)
                      : G_MAXDOUBLE;
    double time = start + task_graph_schedule(graph, costs, &serial);
    return graph->tasks->len > 1 &&
           time < (plan->options->force ? 0.99 : share) * MIN(serial, flat);
}

/* Replaces the block's statements [first, end) if they gain from running side by side. */
static bool try_run(struct search *search, guint first, guint end, enum grain grain)
{
    struct plan *plan = search->plan;
    struct stmt **stmts = (struct stmt **)search->block->children->pdata;
    struct task_graph *graph = task_graph_new(
        stmts + first, end - first, grain == GRAIN_NEAR_FINE ? 0 : heavy_cycles(plan),
        grain == GRAIN_LAYERED ? keeps_cores_busy : NULL, search);
    struct stmt *whole = gains(plan, graph, grain) ? run_graph(plan, graph) : NULL;
    if (!whole)
        return false;
    for (guint at = first; at < end; at++)
        if (stmts[at]->kind != STMT_DECLARE)
            stmts[at] = stmt_block(search->block->loc);
    /* After every declaration of the run, since any task may use one. */
    block_insert(search->block, end, whole);
    return true;
}

static bool try_runs(struct search *search, enum grain grain)
{
    const struct plan *plan = search->plan;
    bool found = false, is_near_fine = grain == GRAIN_NEAR_FINE;
    guint first = 0, end = 0;
    double cycles = 0;
    int heavy = 0, length = 0;
    for (guint at = 0; at <= search->block->children->len; at++) {
        struct stmt *stmt = stmt_child(search->block, at);
        if (stmt && length < (is_near_fine ? MAX_NEAR_FINE_RUN : MAX_RUN) &&
            can_be_in_task(search, stmt, grain)) {
            int count = count_heavy(plan, stmt, false);
            heavy += count;
            length += stmt->kind != STMT_DECLARE;
            cycles += cost_of_stmt(stmt);
            end = count || is_near_fine ? at + 1 : end;
            continue;
        }
        if ((is_near_fine ? cycles >= least_near_fine_cycles(plan) : heavy > 1) &&
            try_run(search, first, end, grain)) {
            found = true;
            at++;
        }
        first = at + 1;
        heavy = length = 0;
        cycles = 0;
    }
    return found;
}

bool plan_tasks(struct plan *plan, struct stmt *block, stmt_test *is_parallel)
{
    g_autoptr(GHashTable) verdicts = g_hash_table_new(NULL, NULL);
    struct search search = { plan, block, is_parallel, verdicts };
    int heavy = 0;
    FOR_EACH(struct stmt, stmt, block->children)
        heavy += count_heavy(plan, stmt, false);
    bool found = heavy > 1 && plan_nests_tasks(plan) && try_runs(&search, GRAIN_LAYERED);
    found |= heavy > 1 && try_runs(&search, GRAIN_COARSE);
    return try_runs(&search, GRAIN_NEAR_FINE) || found;
}
