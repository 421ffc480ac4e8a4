#include "compiler/plan/taskgraph.h"

#include "compiler/analysis/region.h"
#include "compiler/analysis/summary.h"
#include "compiler/plan/cost.h"

struct effects {
    GPtrArray *vars; /* that it uses */
    GHashTable *assigned;
    const struct object_set *reads, *writes;
    bool is_ordered, is_unbounded;
};

static void add_objects(struct effects *effects, const struct object_set *objects, bool is_write)
{
    effects->is_unbounded |= pointsto_is_anywhere(objects);
    const struct object_set **set = is_write ? &effects->writes : &effects->reads;
    *set = objects_union(*set, objects);
}

static bool calls_function(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->kind == STMT_CALL;
}

static struct effects effects_of(struct stmt *tree)
{
    g_autoptr(Region) region = region_new(tree);
    struct effects effects = { stmt_free_vars(tree), g_hash_table_ref(region->assigned),
                               /* Any library call may set errno. */
                               .is_ordered = program_habits()->reads_errno &&
                                             stmt_any(tree, calls_function, NULL) };
    FOR_EACH(struct access, access, region->accesses)
        if (!access->is_own)
            add_objects(&effects, pointsto_targets(access->address.base), access->is_write);
    FOR_EACH(struct stmt, call, region->calls) {
        struct summary summary = summary_of_call(call);
        add_objects(&effects, summary.reads, false);
        add_objects(&effects, summary.writes, true);
    }
    return effects;
}

static void effects_clear(void *data)
{
    struct effects *effects = data;
    g_ptr_array_unref(effects->vars);
    g_hash_table_unref(effects->assigned);
}

static bool disturbs(const struct effects *writer, const struct effects *other)
{
    FOR_EACH(struct var, var, other->vars)
        if (g_hash_table_contains(writer->assigned, var))
            return true;
    return writer->is_unbounded || (writer->is_ordered && other->is_ordered) ||
           objects_overlap(writer->writes, other->reads) ||
           objects_overlap(writer->writes, other->writes);
}

static bool are_dependent(const struct effects *a, const struct effects *b)
{
    return disturbs(a, b) || disturbs(b, a);
}

/* Whether a small statement needs what the task before it has done. */
static bool follows(struct task *task, struct stmt *stmt)
{
    struct effects before = effects_of(task->block), own = effects_of(stmt);
    bool is_dependent = are_dependent(&before, &own);
    effects_clear(&before);
    effects_clear(&own);
    return is_dependent;
}

static struct task *task_new(struct srcloc loc)
{
    struct task *task = NEW(struct task);
    *task = (struct task){ stmt_block(loc), loc, .needs = g_ptr_array_new() };
    return task;
}

GPtrArray *task_graph_new(struct stmt *const *stmts, guint count, double heavy_cycles)
{
    GPtrArray *tasks = g_ptr_array_new();
    struct task *last = NULL, *open = NULL;
    for (guint i = 0; i < count; i++) {
        if (stmts[i]->kind == STMT_DECLARE)
            continue;
        double cycles = cost_of_stmt(stmts[i]);
        bool is_heavy = cycles >= heavy_cycles;
        if (!open && (is_heavy || !last || !follows(last, stmts[i])))
            g_ptr_array_add(tasks, open = task_new(stmts[i]->loc));
        struct task *task = open ? open : last;
        block_append(task->block, stmts[i]);
        task->cycles += cycles;
        if (is_heavy) {
            task->loc = stmts[i]->loc;
            last = task;
            open = NULL;
        }
    }
    g_autoptr(GArray) effects = g_array_new(false, false, sizeof(struct effects));
    g_array_set_clear_func(effects, effects_clear);
    FOR_EACH(struct task, task, tasks) {
        struct effects own = effects_of(task->block);
        for (guint earlier = 0; earlier < effects->len; earlier++)
            if (are_dependent(&g_array_index(effects, struct effects, earlier), &own))
                g_ptr_array_add(task->needs, tasks->pdata[earlier]);
        g_array_append_val(effects, own);
    }
    for (guint i = tasks->len; i-- > 0;) {
        struct task *task = tasks->pdata[i];
        task->rank += task->cycles;
        FOR_EACH(struct task, need, task->needs)
            need->rank = MAX(need->rank, task->rank);
    }
    return tasks;
}

/* When the task could start, or -1 while a task that it needs has no place. */
static double ready_time(const struct task *task, const double *finish)
{
    double time = 0;
    FOR_EACH(struct task, need, task->needs) {
        if (need->place < 0)
            return -1;
        time = MAX(time, finish[need->place]);
    }
    return time;
}

static int compare_places(const void *left, const void *right)
{
    return (*(struct task *const *)left)->place - (*(struct task *const *)right)->place;
}

double task_graph_schedule(GPtrArray *tasks, int cores)
{
    g_autofree double *finish = g_new0(double, tasks->len + 1), *idle_from = g_new0(double, cores);
    double end = 0;
    FOR_EACH(struct task, task, tasks)
        task->place = -1;
    for (guint place = 0; place < tasks->len; place++) {
        int core = 0;
        for (int other = 1; other < cores; other++)
            core = idle_from[other] < idle_from[core] ? other : core;
        /* Of the tasks that can start soonest, the one on the longest path. */
        struct task *best = NULL;
        double start = 0;
        FOR_EACH(struct task, task, tasks) {
            double ready = task->place < 0 ? ready_time(task, finish) : -1,
                   time = MAX(ready, idle_from[core]);
            if (ready >= 0 &&
                (!best || time < start || (time == start && task->rank > best->rank))) {
                best = task;
                start = time;
            }
        }
        best->place = (int)place;
        idle_from[core] = finish[place] = start + best->cycles;
        end = MAX(end, finish[place]);
    }
    g_ptr_array_sort(tasks, compare_places);
    return end;
}

void task_graph_report(struct plan *plan, GPtrArray *tasks)
{
    int first = (int)json_array_size(plan->task_nodes);
    FOR_EACH(struct task, task, tasks) {
        g_autofree char *file = g_utf8_make_valid(task->loc.file ? task->loc.file : "", -1);
        json_array_append_new(plan->task_nodes,
                              json_pack("{si ss si sI}", "id", first + task->place, "file", file,
                                        "line", task->loc.line, "estimated_cycles",
                                        (json_int_t)task->cycles));
        FOR_EACH(struct task, need, task->needs)
            json_array_append_new(
                plan->task_edges,
                json_pack("{si si}", "from", first + need->place, "to", first + task->place));
    }
}

static int number_in(const json_t *row, const char *key)
{
    return (int)json_integer_value(json_object_get(row, key));
}

const char *plan_task_graph(const struct plan *plan)
{
    g_autoptr(GString) text = g_string_new("digraph tasks {\n");
    size_t at;
    json_t *row;
    json_array_foreach(plan->task_nodes, at, row) {
        g_autoptr(GString) file = g_string_new(json_string_value(json_object_get(row, "file")));
        g_string_replace(file, "\\", "\\\\", 0);
        g_string_replace(file, "\"", "\\\"", 0);
        g_string_append_printf(text, "    t%d [label=\"%s:%d\"];\n", number_in(row, "id"),
                               file->str, number_in(row, "line"));
    }
    json_array_foreach(plan->task_edges, at, row)
        g_string_append_printf(text, "    t%d -> t%d;\n", number_in(row, "from"),
                               number_in(row, "to"));
    return json_array_size(plan->task_nodes) ? arena_printf("%s}\n", text->str) : NULL;
}
