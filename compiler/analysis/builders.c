/* Finds the functions that build a structure from nothing, such as a matrix with its rows. They
 * are given no pointer and can keep none, so no two calls' results share any heap. */
#include "compiler/analysis/library.h"
#include "compiler/analysis/pointsto.h"

struct traits {
    bool is_closed; /* no pointer enters or leaves it but by its parameters and its result */
    bool allocates;
};

static struct traits traits_of(struct function *function);

static bool takes_pointer(const struct function *function)
{
    FOR_EACH(struct var, parameter, function->parameters)
        if (type_holds_pointer(parameter->type))
            return true;
    return function->type->is_variadic;
}

static bool may_keep_pointer(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->kind == EXPR_VAR && expr->var->storage != STORAGE_LOCAL && expr->var->unit &&
           type_holds_pointer(expr->type);
}

static bool opens(struct stmt *stmt, void *data)
{
    struct traits *traits = data;
    if (stmt->kind == STMT_OPAQUE || stmt_any_own(stmt, may_keep_pointer, NULL))
        return true;
    if (stmt->kind != STMT_CALL)
        return false;
    if (stmt->value->kind != EXPR_FUNCTION || library_callback(stmt))
        return true;
    struct function *callee = stmt->value->function;
    if (!callee->body) {
        const struct library_function *known = library_lookup(callee);
        traits->allocates |= known && known->kind == LIBRARY_ALLOCATE;
        return false;
    }
    struct traits inner = traits_of(callee);
    traits->allocates |= inner.allocates;
    return !inner.is_closed || (inner.allocates && takes_pointer(callee));
}

static struct traits traits_of(struct function *function)
{
    static GHashTable *known;
    known = known ? known : g_hash_table_new(NULL, NULL);
    struct traits *traits = g_hash_table_lookup(known, function);
    if (!traits) {
        /* A recursion finds it open. */
        g_hash_table_insert(known, function, traits = NEW(struct traits));
        traits->is_closed = !stmt_any(function->body, opens, traits);
    }
    return *traits;
}

bool function_is_builder(struct function *function)
{
    if (!function->body || !type_holds_pointer(function->type->element) || takes_pointer(function))
        return false;
    struct traits traits = traits_of(function);
    return traits.is_closed && traits.allocates;
}
