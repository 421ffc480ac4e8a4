/* Finds wrappers of malloc, such as
 *     struct matrix *m = malloc(sizeof *m); if (!m) exit(1); m->rows = rows; return m; */
#include "compiler/analysis/library.h"
#include "compiler/analysis/pointsto.h"

static bool is_holder(GHashTable *holders, struct expr *expr)
{
    return expr_is_var_in(expr_uncast_pointer(expr), holders);
}

/* The holders are the variables whose value may be returned. True if it found another. */
static bool find_holder(struct stmt *stmt, void *holders)
{
    bool flows = stmt->kind == STMT_RETURN ||
                 (stmt->kind == STMT_ASSIGN && is_holder(holders, stmt->target));
    struct expr *value = flows && stmt->value ? expr_uncast_pointer(stmt->value) : NULL;
    return value && value->kind == EXPR_VAR && g_hash_table_add(holders, value->var);
}

/* Whether the value of `expr` may carry a holder's pointer, or a holder's own address. */
static bool leaks(GHashTable *holders, struct expr *expr)
{
    if (expr->kind == EXPR_VAR)
        return is_holder(holders, expr);
    if (expr->kind == EXPR_ADDRESS) {
        struct expr *root = expr->operands[0];
        while (root->kind == EXPR_MEMBER ||
               (root->kind == EXPR_INDEX && root->operands[0]->type->kind != TYPE_POINTER))
            root = root->operands[0];
        return leaks(holders, root->kind == EXPR_INDEX ? root->operands[0] : root);
    }
    if (expr_is_lvalue(expr) || op_is_comparison(expr->op) || expr->op == OP_NOT ||
        expr->op == OP_LOGICAL_AND || expr->op == OP_LOGICAL_OR || expr->type->kind == TYPE_BOOL)
        return false;
    for (int i = 0; i < expr->count; i++)
        if (leaks(holders, expr->operands[i]))
            return true;
    return false;
}

static bool call_spoils(GHashTable *holders, struct stmt *call)
{
    struct function *callee = stmt_callee(call);
    if (call->target && is_holder(holders, call->target) &&
        !(callee && function_is_allocator(callee)))
        return true;
    if (callee && (library_is_one_of(callee, "posix_memalign free") ||
                   (!call->target && library_is_one_of(callee, "memset memcpy bzero strcpy"))))
        return false;
    FOR_EACH(struct expr, argument, call->arguments)
        if (leaks(holders, argument))
            return true;
    return false;
}

static bool spoils(struct stmt *stmt, void *holders)
{
    if (stmt->kind == STMT_CALL)
        return call_spoils(holders, stmt);
    if (stmt->kind == STMT_RETURN ||
        (stmt->kind == STMT_ASSIGN && is_holder(holders, stmt->target)))
        return !stmt->value || !(is_holder(holders, stmt->value) ||
                                 expr_is_int(expr_uncast_pointer(stmt->value), 0));
    return stmt->kind == STMT_OPAQUE || (stmt->kind == STMT_ASSIGN && leaks(holders, stmt->value));
}

static bool wraps_allocation(struct function *function)
{
    if (function->type->element->kind != TYPE_POINTER)
        return false;
    g_autoptr(GHashTable) holders = g_hash_table_new(NULL, NULL);
    while (stmt_any(function->body, find_holder, holders)) {
    }
    g_autoptr(GHashTable) locals = stmt_declared_vars(function->body);
    g_autoptr(GList) vars = g_hash_table_get_keys(holders);
    for (GList *var = vars; var; var = var->next)
        if (!g_hash_table_contains(locals, var->data))
            return false;
    return vars && !stmt_any(function->body, spoils, holders);
}

bool function_is_allocator(struct function *function)
{
    static GHashTable *verdicts;
    if (!function->body) {
        const struct library_function *known = library_lookup(function);
        return known && known->kind == LIBRARY_ALLOCATE && !known->returns_argument &&
               function->type->element->kind == TYPE_POINTER;
    }
    if (!verdicts)
        verdicts = g_hash_table_new(NULL, NULL);
    if (!g_hash_table_contains(verdicts, function)) {
        g_hash_table_insert(verdicts, function, NULL); /* a recursive one is none */
        g_hash_table_insert(verdicts, function, wraps_allocation(function) ? function : NULL);
    }
    return g_hash_table_lookup(verdicts, function);
}

bool stmt_allocates(const struct stmt *stmt)
{
    return stmt->kind == STMT_CALL && stmt->value->kind == EXPR_FUNCTION &&
           function_is_allocator(stmt->value->function);
}
