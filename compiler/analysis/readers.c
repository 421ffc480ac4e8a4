#include "compiler/analysis/readers.h"

#include "compiler/analysis/library.h"
#include "compiler/analysis/pointsto.h"

struct search {
    const struct stmt *skipped;
    struct expr *lvalue;
    GPtrArray *functions; /* that can run */
    GHashTable *known;    /* the same, as a set */
    bool found;
};

static bool note_function(struct expr *expr, void *data)
{
    struct search *search = data;
    if (expr->kind == EXPR_FUNCTION && expr->function->body &&
        g_hash_table_add(search->known, expr->function))
        g_ptr_array_add(search->functions, expr->function);
    return false;
}

struct read_search {
    struct expr *lvalue;
    bool found;
};

static void note_read(struct expr *lvalue, G_GNUC_UNUSED bool certain, void *data)
{
    struct read_search *search = data;
    search->found |= !expr_is_register(lvalue) &&
                     pointsto_overlap(pointsto_storage(lvalue), pointsto_storage(search->lvalue));
}

bool stmt_may_read_own(struct stmt *stmt, struct expr *lvalue)
{
    struct read_search search = { lvalue, false };
    stmt_visit_own_reads(stmt, note_read, &search);
    return search.found;
}

bool call_is_free(const struct stmt *call)
{
    return stmt_calls_library(call, "free");
}

/* The program's own functions are searched in their turn. */
static bool library_may_read(const struct stmt *call, struct expr *lvalue)
{
    if (call_is_free(call) || (call->value->kind == EXPR_FUNCTION && call->value->function->body))
        return false;
    const struct library_function *known = library_callee(call);
    FOR_EACH(struct expr, argument, call->arguments)
        if (argument->type->kind == TYPE_POINTER &&
            !(known && library_argument(known, argument_at) == 'w') &&
            pointsto_overlap(objects_reachable(pointsto_targets(argument)),
                             pointsto_storage(lvalue)))
            return true;
    return false;
}

static void search_stmt(struct search *search, struct stmt *stmt)
{
    if (stmt == search->skipped || search->found)
        return;
    stmt_any_own(stmt, note_function, search);
    search->found |= stmt_may_read_own(stmt, search->lvalue);
    /* What an opaque statement can reach has escaped. */
    search->found |= stmt->kind == STMT_CALL && library_may_read(stmt, search->lvalue);
    FOR_EACH_STMT(child, stmt)
        search_stmt(search, child);
}

bool is_read_outside(const struct program *program, const struct stmt *skipped, struct expr *lvalue)
{
    const struct object_set *objects = pointsto_storage(lvalue);
    if (!objects || objects->unknown)
        return true;
    for (int i = 0; i < objects->count; i++)
        if (objects->members[i]->escaped)
            return true;
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    struct search search = { skipped, lvalue, functions, known, false };
    FOR_EACH(struct function, function, program->functions)
        if (function->escapes)
            note_function(expr_function(function), &search);
    FOR_EACH(struct var, var, program->statics)
        var_any_initial(var, note_function, &search);
    FOR_EACH(struct function, function, functions)
        search_stmt(&search, function->body);
    return search.found;
}
