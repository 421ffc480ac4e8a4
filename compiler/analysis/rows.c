/* Finds the blocks of heap whose address is stored in one place only, as by
 *     for (i = 0; i < n; i++) rows[i] = malloc(size);
 * Different entries of such a table lead to different memory, with no test at run time. */
#include "compiler/analysis/library.h"
#include "compiler/analysis/pointsto.h"

static void mark_copied(const struct object_set *objects)
{
    for (int i = 0; objects && i < objects->count; i++)
        objects->members[i]->is_copied = true;
}

static bool is_held(const GPtrArray *holders, struct expr *value)
{
    return g_ptr_array_find((GPtrArray *)holders, expr_uncast_pointer(value), NULL);
}

/* The statement of the block that first stores what the call at `at` allocates, or NULL. */
static struct stmt *first_store(const struct stmt *block, guint at)
{
    g_autoptr(GPtrArray) holders = g_ptr_array_new();
    g_ptr_array_add(holders, block_at(block, at)->target);
    for (struct stmt *stmt; holders->len && (stmt = stmt_child(block, ++at));) {
        bool copies = stmt->kind == STMT_ASSIGN && is_held(holders, stmt->value);
        if (copies && !expr_is_register(stmt->target))
            return stmt;
        for (guint i = holders->len; i-- > 0;)
            if (stmt_assigns(stmt, ((struct expr *)holders->pdata[i])->var))
                g_ptr_array_remove_index(holders, i);
        if (copies)
            g_ptr_array_add(holders, stmt->target);
    }
    return NULL;
}

static void mark_call(const struct stmt *call)
{
    const struct library_function *known = library_callee(call);
    bool copies_memory = known && (known->copies_pointers || known->kind == LIBRARY_ALLOCATE);
    FOR_EACH(struct expr, argument, call->arguments) {
        const struct object_set *targets = pointsto_targets(argument);
        if (argument->type->kind == TYPE_RECORD)
            mark_copied(targets);
        for (int i = 0; copies_memory && targets && i < targets->count; i++)
            mark_copied(targets->members[i]->contents);
    }
    if (call->target && !expr_is_register(call->target))
        mark_copied(pointsto_targets(call->target));
}

/* Blocks are visited before their statements. */
static bool mark_copies(struct stmt *stmt, void *first_stores)
{
    if (stmt->kind == STMT_BLOCK)
        FOR_EACH(struct stmt, child, stmt->children)
            if (stmt_allocates(child) && child->target && expr_is_register(child->target))
                g_hash_table_add(first_stores, first_store(stmt, child_at));
    if (stmt->kind == STMT_CALL)
        mark_call(stmt);
    else if (stmt->kind == STMT_ASSIGN && !expr_is_register(stmt->target) &&
             !g_hash_table_contains(first_stores, stmt))
        mark_copied(pointsto_targets(stmt->value));
    return false;
}

static void mark_parameters(const struct function *function)
{
    FOR_EACH(struct var, parameter, function->parameters)
        if (!var_is_register(parameter))
            mark_copied(pointsto_targets(expr_var(parameter)));
}

void rows_find_copied(struct program *program)
{
    g_autoptr(GHashTable) first_stores = g_hash_table_new(NULL, NULL);
    FOR_EACH(struct function, function, program->functions)
        if (function->body) {
            stmt_any(function->body, mark_copies, first_stores);
            mark_parameters(function);
        }
}

bool is_sole_pointer(struct expr *entry)
{
    const struct object_set *targets = pointsto_targets(entry);
    if (!targets || targets->unknown || pointsto_is_anywhere(targets))
        return false;
    for (int i = 0; i < targets->count; i++)
        for (const struct object *object = targets->members[i]; object; object = object->parent)
            if (object->is_copied || object->escaped || (!object->parent && !object->allocation))
                return false;
    return true;
}
