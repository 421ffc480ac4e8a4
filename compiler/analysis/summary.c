#include "compiler/analysis/summary.h"

#include "compiler/analysis/library.h"

enum { MAX_EFFECT_OBJECTS = 400 };

static void merge(struct summary *into, const struct summary *from)
{
    into->reads = objects_union(into->reads, from->reads);
    into->writes = objects_union(into->writes, from->writes);
    into->statics = objects_union(into->statics, from->statics);
    into->ordered = into->ordered ? into->ordered : from->ordered;
    into->unbounded = into->unbounded ? into->unbounded : from->unbounded;
    into->has_loop |= from->has_loop || from->is_recursive;
}

static void add_library_call(struct summary *summary, const struct stmt *call, const char *name)
{
    const struct library_function *known = library_callee(call);
    if (!known || (known->kind == LIBRARY_ABORT && program_habits()->catches_signals) ||
        (known->kind == LIBRARY_ORDERED && program_habits()->lends_buffers)) {
        summary->unbounded = name;
        return;
    }
    if (known->kind == LIBRARY_ORDERED)
        summary->ordered = name;
    struct function *callback = library_callback(call);
    if (callback && callback->summary)
        merge(summary, callback->summary);
    for (guint i = 0; i < call->arguments->len; i++) {
        struct expr *argument = call->arguments->pdata[i];
        char use = library_argument(known, i);
        if (argument->type->kind != TYPE_POINTER)
            continue;
        const struct object_set *targets = pointsto_targets(argument);
        if (pointsto_is_anywhere(targets))
            summary->unbounded = name;
        if (use == 'r' || use == 'm')
            summary->reads = objects_union(summary->reads, targets);
        if (use == 'w' || use == 'm')
            summary->writes = objects_union(summary->writes, targets);
    }
}

static struct summary effects_of_callees(const struct stmt *call)
{
    struct summary summary = { 0 };
    const struct object_set *callees = pointsto_targets(call->value);
    if (call->is_last_resort)
        return summary;
    if (!callees || callees->unknown)
        summary.unbounded = "a function pointer";
    for (int i = 0; callees && i < callees->count; i++) {
        struct function *callee = callees->members[i]->function;
        if (callee && callee->summary)
            merge(&summary, callee->summary);
        else if (callee)
            add_library_call(&summary, call, callee->name);
    }
    return summary;
}

bool object_is_in(const struct object *object, const void *set)
{
    return objects_include(set, object);
}

struct summary summary_of_call(const struct stmt *call)
{
    struct summary summary = effects_of_callees(call);
    const struct object_set *given = summary.statics;
    FOR_EACH(struct expr, argument, call->arguments) {
        const struct object_set *targets = pointsto_targets(argument);
        if (pointsto_is_anywhere(targets) && type_holds_pointer(argument->type))
            return summary;
        given = objects_union(given, targets);
    }
    /* Anything else belongs to other callers, or is made by the call itself. */
    given = objects_reachable(given);
    summary.reads = objects_filter(summary.reads, object_is_in, given);
    summary.writes = objects_filter(summary.writes, object_is_in, given);
    return summary;
}

bool may_call_recursion(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    const struct object_set *callees =
        stmt->kind == STMT_CALL ? pointsto_targets(stmt->value) : NULL;
    for (int i = 0; callees && i < callees->count; i++) {
        const struct function *callee = callees->members[i]->function;
        if (callee && callee->summary && callee->summary->is_recursive)
            return true;
    }
    return false;
}

bool calls_recursion(struct stmt *stmt, void *data)
{
    return stmt->kind == STMT_CALL && stmt->value->kind == EXPR_FUNCTION &&
           may_call_recursion(stmt, data);
}

static bool is_out_of_reach(struct expr *lvalue)
{
    struct var *var = expr_root_var(lvalue);
    return var && var->storage == STORAGE_LOCAL && !var->address_taken;
}

bool call_may_read(const struct stmt *call, struct expr *lvalue)
{
    struct summary summary = effects_of_callees(call);
    return !is_out_of_reach(lvalue) &&
           (summary.unbounded || pointsto_overlap(summary.reads, pointsto_storage(lvalue)));
}

bool call_may_write(const struct stmt *call, struct expr *lvalue)
{
    struct summary summary = effects_of_callees(call);
    return !is_out_of_reach(lvalue) &&
           (summary.unbounded || pointsto_overlap(summary.writes, pointsto_storage(lvalue)));
}

static bool may_write(struct stmt *stmt, void *data)
{
    struct expr *lvalue = data;
    if (stmt->var && stmt->var == expr_root_var(lvalue))
        return true;
    if (expr_is_register(lvalue))
        return stmt->target == lvalue;
    if (stmt->target && !expr_is_register(stmt->target) && may_alias(stmt->target, lvalue))
        return true;
    return stmt->kind == STMT_OPAQUE || stmt->kind == STMT_EVALUATE ||
           (stmt->kind == STMT_CALL && call_may_write(stmt, lvalue));
}

struct change_search {
    struct stmt *tree;
    bool found;
};

static void check_read(struct expr *lvalue, G_GNUC_UNUSED bool certain, void *data)
{
    struct change_search *search = data;
    struct var *var = expr_root_var(lvalue);
    if (!search->found && !(var && var->is_const && var->storage != STORAGE_LOCAL))
        search->found = stmt_any(search->tree, may_write, lvalue);
}

static bool declares(struct stmt *stmt, void *var)
{
    return stmt->var == var;
}

static bool is_own_address(struct expr *expr, void *tree)
{
    struct var *var = expr->kind == EXPR_ADDRESS ? expr_root_var(expr->operands[0]) : NULL;
    return var && var->storage == STORAGE_LOCAL && stmt_any(tree, declares, var);
}

bool tree_may_change(struct stmt *tree, struct expr *expr)
{
    struct change_search search = { tree, false };
    expr_visit_reads(expr, check_read, &search);
    return search.found || expr_any(expr, is_own_address, tree);
}

static void add_access(const struct object_set **set, struct expr *lvalue)
{
    struct var *var = expr_root_var(lvalue);
    if (!var || var->storage != STORAGE_LOCAL)
        *set = objects_union(*set, pointsto_storage(lvalue));
}

static void add_read(struct expr *lvalue, G_GNUC_UNUSED bool certain, void *summary)
{
    add_access(&((struct summary *)summary)->reads, lvalue);
}

static bool add_static(struct expr *expr, void *data)
{
    struct summary *summary = data;
    if (expr->kind == EXPR_VAR && expr->var->storage != STORAGE_LOCAL)
        summary->statics = objects_union(summary->statics, pointsto_storage(expr));
    return false;
}

/* True once there is no point in going on. */
static bool add_stmt(struct stmt *stmt, void *data)
{
    struct function *function = data;
    struct summary *summary = function->summary;
    summary->has_loop |= stmt_is_loop(stmt);
    if (stmt->kind == STMT_CALL) {
        struct summary called = effects_of_callees(stmt);
        merge(summary, &called);
    }
    if (summary->unbounded) {
        summary->reads = summary->writes = summary->statics = NULL;
        return summary->has_loop;
    }
    stmt_visit_own_reads(stmt, add_read, summary);
    stmt_any_own(stmt, add_static, summary);
    if (stmt->target)
        add_access(&summary->writes, stmt->target);
    if ((summary->reads && summary->reads->count > MAX_EFFECT_OBJECTS) ||
        (summary->statics && summary->statics->count > MAX_EFFECT_OBJECTS))
        summary->unbounded = function->name;
    return false;
}

/* A depth-first walk of the call graph. */
struct ordering {
    GPtrArray *order, *path;
    GHashTable
        *callers; /* for a function in a cycle: the one before it on the path, if that is too */
};

static void order_function(struct function *function, struct ordering *ordering);

static bool order_callees(struct stmt *stmt, void *ordering)
{
    const struct object_set *callees =
        stmt->kind == STMT_CALL ? pointsto_targets(stmt->value) : NULL;
    for (int i = 0; callees && i < callees->count; i++)
        if (callees->members[i]->function)
            order_function(callees->members[i]->function, ordering);
    if (callees && library_callback(stmt))
        order_function(library_callback(stmt), ordering);
    return false;
}

/* A function that was met before closes a cycle if it is on the path, or leads back to it. */
static void note_cycle(struct function *function, struct ordering *ordering)
{
    const GPtrArray *path = ordering->path;
    guint first = 0;
    while (function && !g_ptr_array_find(ordering->path, function, &first))
        function = g_hash_table_lookup(ordering->callers, function);
    for (guint at = first; function && at < path->len; at++) {
        ((struct function *)path->pdata[at])->summary->is_recursive = true;
        if (at > first)
            g_hash_table_insert(ordering->callers, path->pdata[at], path->pdata[at - 1]);
    }
}

static void order_function(struct function *function, struct ordering *ordering)
{
    if (!function->body)
        return;
    if (function->summary) {
        note_cycle(function, ordering);
        return;
    }
    function->summary = NEW(struct summary);
    function->summary->has_opaque = stmt_contains_kind(function->body, STMT_OPAQUE);
    function->summary->unbounded = function->summary->has_opaque ? function->name : NULL;
    g_ptr_array_add(ordering->path, function);
    stmt_any(function->body, order_callees, ordering);
    g_ptr_array_set_size(ordering->path, (gint)ordering->path->len - 1);
    g_ptr_array_add(ordering->order, function);
}

static const struct program *summarized;

const struct program *summarized_program(void)
{
    return summarized;
}

void summaries_compute(struct program *program)
{
    summarized = program;
    habits_find(program);
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    g_autoptr(GHashTable) callers = g_hash_table_new(NULL, NULL);
    struct ordering ordering = { g_ptr_array_new(), path, callers };
    FOR_EACH(struct function, function, program->functions)
        order_function(function, &ordering);
    for (bool changed = true; changed;) {
        changed = false;
        FOR_EACH(struct function, function, ordering.order) {
            struct summary before = *function->summary, *after = function->summary;
            stmt_any(function->body, add_stmt, function);
            changed |= before.reads != after->reads || before.writes != after->writes ||
                       before.statics != after->statics || before.ordered != after->ordered ||
                       before.unbounded != after->unbounded || before.has_loop != after->has_loop;
        }
    }
    FOR_EACH(struct function, function, program->functions)
        if (!function->body)
            g_ptr_array_add(ordering.order, function);
    g_ptr_array_unref(program->functions);
    program->functions = ordering.order;
}
