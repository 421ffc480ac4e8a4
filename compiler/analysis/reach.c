#include "compiler/analysis/reach.h"

#include "compiler/analysis/region.h"

/* The function, if it is the program's own and is called as it is defined. */
static struct function *plain_callee(const struct stmt *call)
{
    struct function *callee = stmt_callee(call);
    if (!callee || !callee->body || !callee->summary || callee->summary->unbounded ||
        call->is_last_resort || callee->parameters->len != call->arguments->len ||
        call->arguments->len > REACH_MAX_ARGUMENTS)
        return NULL;
    FOR_EACH(struct var, parameter, callee->parameters)
        if (parameter->type != ((struct expr *)call->arguments->pdata[parameter_at])->type)
            return NULL;
    return callee;
}

struct expr *reach_argument(const struct stmt *call, guint at)
{
    return expr_deref(call->arguments->pdata[at]);
}

bool reach_is_open(const struct reach *reach, const struct stmt *call, guint at)
{
    return (reach->open_arguments >> at & 1) && field_is_open_ended(reach_argument(call, at));
}

struct survey {
    struct function *function;
    struct reach reach;
    GHashTable *assigned;
};

/* The bit of the parameter whose record holds an lvalue, or 0. */
static uint64_t holder_of(const struct survey *survey, struct expr *part)
{
    while (part->kind == EXPR_MEMBER ||
           (part->kind == EXPR_INDEX && part->operands[0]->type->kind == TYPE_ARRAY &&
            part->operands[0]->type->count > 1))
        part = part->operands[0];
    struct expr *pointer = part->kind == EXPR_INDEX ? part->operands[0] : NULL;
    guint at;
    if (!pointer || !expr_is_int(part->operands[1], 0) || part->type->kind == TYPE_ARRAY ||
        part->type->size <= 0 || !expr_is_register(pointer) ||
        g_hash_table_contains(survey->assigned, pointer->var) ||
        !g_ptr_array_find(survey->function->parameters, pointer->var, &at))
        return 0;
    return UINT64_C(1) << at;
}

static bool is_in_last_array(const struct expr *part)
{
    for (; part->kind == EXPR_MEMBER ||
           (part->kind == EXPR_INDEX && part->operands[0]->type->kind == TYPE_ARRAY);
         part = part->operands[0])
        if (part->kind == EXPR_INDEX && field_is_open_ended(part->operands[0]))
            return true;
    return false;
}

static void note_access(struct survey *survey, struct expr *lvalue, bool is_write)
{
    struct reach *reach = &survey->reach;
    const struct var *root = expr_root_var(lvalue);
    uint64_t holder = holder_of(survey, lvalue);
    const struct object_set **others = is_write ? &reach->writes : &reach->reads;
    *(is_write ? &reach->written_arguments : &reach->read_arguments) |= holder;
    if (is_in_last_array(lvalue))
        reach->open_arguments |= holder;
    if (!holder && (!root || root->storage != STORAGE_LOCAL))
        *others = objects_union(*others, pointsto_storage(lvalue));
}

static void note_read(struct expr *lvalue, G_GNUC_UNUSED bool certain, void *survey)
{
    note_access(survey, lvalue, false);
}

/* Function to struct reach. While `pending` is being solved, its entries still grow. */
static GHashTable *known;
static GPtrArray *pending;

static struct reach *entry_of(struct function *function)
{
    if (!g_hash_table_contains(known, function)) {
        g_hash_table_insert(known, function, NEW(struct reach));
        g_ptr_array_add(pending, function);
    }
    return g_hash_table_lookup(known, function);
}

static struct reach reach_so_far(const struct stmt *call)
{
    struct function *callee = plain_callee(call);
    struct summary summary = summary_of_call(call);
    if (!callee)
        return (struct reach){ .reads = summary.reads, .writes = summary.writes };
    struct reach reach = *entry_of(callee);
    FOR_EACH(struct expr, argument, call->arguments)
        if (expr_is_int(argument, 0)) {
            reach.read_arguments &= ~(UINT64_C(1) << argument_at);
            reach.written_arguments &= ~(UINT64_C(1) << argument_at);
            reach.open_arguments &= ~(UINT64_C(1) << argument_at);
        }
    reach.reads = objects_filter(reach.reads, object_is_in, summary.reads);
    reach.writes = objects_filter(reach.writes, object_is_in, summary.writes);
    return reach;
}

static bool note_stmt(struct stmt *stmt, void *data)
{
    struct survey *survey = data;
    stmt_visit_own_reads(stmt, note_read, survey);
    if (stmt->target)
        note_access(survey, stmt->target, true);
    if (stmt->kind != STMT_CALL)
        return false;
    struct reach called = reach_so_far(stmt);
    survey->reach.reads = objects_union(survey->reach.reads, called.reads);
    survey->reach.writes = objects_union(survey->reach.writes, called.writes);
    for (guint at = 0; at < MIN(stmt->arguments->len, REACH_MAX_ARGUMENTS); at++) {
        if (called.read_arguments >> at & 1)
            note_access(survey, reach_argument(stmt, at), false);
        if (called.written_arguments >> at & 1)
            note_access(survey, reach_argument(stmt, at), true);
        if (reach_is_open(&called, stmt, at))
            survey->reach.open_arguments |= holder_of(survey, reach_argument(stmt, at));
    }
    return false;
}

static bool grows(struct function *function)
{
    struct reach *entry = entry_of(function), before = *entry;
    g_autoptr(GHashTable) assigned = stmt_assigned_registers(function->body);
    struct survey survey = { function, before, assigned };
    stmt_any(function->body, note_stmt, &survey);
    *entry = survey.reach;
    return memcmp(entry, &before, sizeof before) != 0;
}

struct reach reach_of_call(const struct stmt *call)
{
    if (!known) {
        known = g_hash_table_new(NULL, NULL);
        pending = g_ptr_array_new();
    }
    struct function *callee = plain_callee(call);
    if (callee)
        entry_of(callee);
    for (bool again = true; again;) {
        guint count = pending->len;
        again = false;
        for (guint at = count; at-- > 0;)
            again |= grows(pending->pdata[at]);
        again |= pending->len > count;
    }
    g_ptr_array_set_size(pending, 0);
    return reach_so_far(call);
}
