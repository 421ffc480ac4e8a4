/* The verdicts on loops, and the report that lists them. */
#include "compiler/analysis/summary.h"
#include "compiler/plan/strategies.h"

static const char INSIDE_PARALLEL[] = "runs inside the parallel loop at";

void note_serial(const struct stmt *loop, const char *reason, const char *advice)
{
    if (loop->origin && !loop->origin->reason) {
        loop->origin->reason = reason;
        loop->origin->advice = advice;
    }
}

static bool note_inside(struct stmt *stmt, void *reason)
{
    note_serial(stmt, reason, NULL);
    return false;
}

void note_loops_inside(struct stmt *tree, const char *reason)
{
    stmt_any(tree, note_inside, (void *)reason);
}

void note_parallel(const struct stmt *loop, const struct independence *independence)
{
    note_loops_inside(loop->body,
                      arena_printf("%s %s:%d", INSIDE_PARALLEL, loop->loc.file, loop->loc.line));
    if (!loop->origin)
        return;
    loop->origin->parallel = true;
    loop_note_transform(loop, "parallelize");
    if (!guard_is_empty(independence->guard))
        loop_note_transform(loop, "guard");
    FOR_EACH(struct carry, carry, independence->carries)
        loop_note_transform(loop, carry->kind == CARRY_LAST ? "last-value" : "reduce");
    FOR_EACH(struct private_object, object, independence->private_objects)
        loop_note_transform(loop, object->op == OP_NONE ? "privatize" : "histogram");
}

struct verdict {
    struct source_loop *loop;
    bool parallel;
    const char *reason;
    guint transforms;
};

static bool save_verdict(struct stmt *stmt, void *verdicts)
{
    struct source_loop *loop = stmt->origin;
    if (loop)
        g_array_append_val(verdicts, ((struct verdict){ loop, loop->parallel, loop->reason,
                                                        loop->transforms->len }));
    return false;
}

GArray *verdicts_save(struct stmt *tree)
{
    GArray *verdicts = g_array_new(false, false, sizeof(struct verdict));
    stmt_any(tree, save_verdict, verdicts);
    return verdicts;
}

void verdicts_withdraw_parallel(const GArray *verdicts)
{
    for (guint i = 0; i < verdicts->len; i++) {
        const struct verdict *saved = &g_array_index(verdicts, struct verdict, i);
        struct source_loop *loop = saved->loop;
        bool is_inside =
            !saved->reason && loop->reason && g_str_has_prefix(loop->reason, INSIDE_PARALLEL);
        if (loop->parallel == saved->parallel && !is_inside)
            continue;
        loop->parallel = saved->parallel;
        loop->reason = saved->reason;
        g_ptr_array_set_size(loop->transforms, (gint)saved->transforms);
    }
}

static json_t *text(const char *bytes)
{
    g_autofree char *valid = g_utf8_make_valid(bytes ? bytes : "", -1);
    return json_string(valid);
}

static bool note_callees(struct stmt *stmt, void *found)
{
    const struct object_set *callees =
        stmt->kind == STMT_CALL ? pointsto_targets(stmt->value) : NULL;
    for (int i = 0; callees && i < callees->count; i++) {
        struct function *callee = callees->members[i]->function;
        if (callee && callee->body && !json_object_get(found, callee->name)) {
            json_object_set_new(found, callee->name, json_true());
            stmt_any(callee->body, note_callees, found);
        }
    }
    return false;
}

static json_t *callees_of(struct stmt *loop)
{
    json_t *found = json_object(), *names = json_array(), *value;
    const char *name;
    stmt_any(loop, note_callees, found);
    json_object_foreach(found, name, value)
        json_array_append_new(names, json_string(name));
    json_decref(found);
    return names;
}

static bool note_last_line(struct stmt *stmt, void *data)
{
    struct srcloc *last = data;
    if (stmt->loc.file == last->file)
        last->line = MAX(last->line, stmt->loc.line);
    return false;
}

static json_t *loop_row(const struct source_loop *loop, struct stmt *stmt, double total)
{
    json_t *transforms = json_array();
    FOR_EACH(char, transform, loop->transforms)
        json_array_append_new(transforms, json_string(transform));
    json_t *row =
        json_pack("{so si si so sf sb so}", "file", text(loop->loc.file), "line", loop->loc.line,
                  "column", loop->loc.column, "function", text(loop->function->name), "share",
                  (double)(int)(1e4 * MIN(loop->cycles / total, 1) + 0.5) / 1e4, "parallel",
                  loop->parallel, "transforms", transforms);
    if (!loop->parallel) {
        json_object_set_new(row, "reason", text(loop->reason ? loop->reason : "it never runs"));
        if (loop->advice)
            json_object_set_new(row, "advice", text(loop->advice));
    }
    if (loop->fabric)
        json_object_set_new(row, "fabric", text(loop->fabric));
    if (stmt) {
        struct srcloc last = loop->loc;
        stmt_any(stmt, note_last_line, &last);
        json_object_set_new(row, "end_line", json_integer(last.line));
        json_object_set_new(row, "calls", callees_of(stmt));
    }
    return row;
}

static int compare_cycles(const void *left, const void *right)
{
    const struct source_loop *a = *(struct source_loop *const *)left,
                             *b = *(struct source_loop *const *)right;
    return (a->cycles < b->cycles) - (a->cycles > b->cycles);
}

static bool index_loop(struct stmt *stmt, void *stmts)
{
    if (stmt->origin)
        g_hash_table_insert(stmts, stmt->origin, stmt);
    return false;
}

void plan_report_array(struct plan *plan, struct srcloc loc, json_t *row)
{
    json_object_set_new(row, "file", text(loc.file));
    json_object_set_new(row, "line", json_integer(loc.line));
    json_object_set_new(plan->arrays,
                        arena_printf("%s:%d:%s", json_string_value(json_object_get(row, "file")),
                                     loc.line, json_string_value(json_object_get(row, "array"))),
                        row);
}

static json_t *with_arrays(const struct plan *plan, json_t *report)
{
    json_t *rows = json_array(), *row;
    const char *key;
    json_object_foreach(plan->arrays, key, row)
        json_array_append(rows, row);
    if (plan->target->scratchpad_beside_cache)
        json_object_set(report, "arrays", rows);
    json_decref(rows);
    return report;
}

json_t *plan_report(const struct plan *plan)
{
    /* Following calls costs a walk of the program, so only the hottest loops get it. */
    enum { MAX_DETAILED_LOOPS = 200 };
    g_autoptr(GPtrArray) loops = g_ptr_array_copy(plan->program->loops, NULL, NULL);
    g_ptr_array_sort(loops, compare_cycles);
    g_autoptr(GHashTable) stmts = g_hash_table_new(NULL, NULL);
    double total = loops->len ? MAX(((struct source_loop *)loops->pdata[0])->cycles, 1) : 1;
    FOR_EACH(struct function, function, plan->program->functions) {
        if (function->body)
            stmt_any(function->body, index_loop, stmts);
        if (function->summary && g_str_equal(function->name, "main"))
            total = MAX(total, function->summary->cycles);
    }
    json_t *rows = json_array();
    FOR_EACH(struct source_loop, loop, loops) {
        struct stmt *stmt =
            json_array_size(rows) < MAX_DETAILED_LOOPS ? g_hash_table_lookup(stmts, loop) : NULL;
        json_array_append_new(rows, loop_row(loop, stmt, total));
    }
    json_t *pipelines = json_array_size(plan->pipeline_rows) ? plan->pipeline_rows : NULL;
    return with_arrays(plan, json_pack("{so s{sO sO} sO sO* sO*}", "loops", rows, "tasks", "nodes",
                                       plan->task_nodes, "edges", plan->task_edges, "notes",
                                       plan->notes, "homes", plan->homes, "pipelines", pipelines));
}
