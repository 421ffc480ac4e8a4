#include "compiler/analysis/constants.h"

enum { MAX_ROUNDS = 12 };

/* The values that each scalar variable is given; NULL among them stands for any value. */
struct definitions {
    GHashTable *values; /* struct var to GPtrArray */
    GPtrArray *vars;
};

static void define(struct definitions *definitions, struct var *var, struct expr *value)
{
    GPtrArray *values = g_hash_table_lookup(definitions->values, var);
    if (!values) {
        g_hash_table_insert(definitions->values, var, values = g_ptr_array_new());
        g_ptr_array_add(definitions->vars, var);
    }
    g_ptr_array_add(values, value && value->type == var->type ? value : NULL);
}

static void define_parameters(struct definitions *definitions, struct function *function,
                              GPtrArray *arguments)
{
    for (guint i = 0; i < function->parameters->len; i++)
        define(definitions, function->parameters->pdata[i],
               arguments && i < arguments->len ? arguments->pdata[i] : NULL);
}

static bool note_function_pointer(struct expr *expr, void *definitions)
{
    if (expr->kind == EXPR_FUNCTION)
        define_parameters(definitions, expr->function, NULL);
    return false;
}

static bool note_stmt(struct stmt *stmt, void *definitions)
{
    if (stmt->target && stmt->target->kind == EXPR_VAR)
        define(definitions, stmt->target->var, stmt->kind == STMT_ASSIGN ? stmt->value : NULL);
    if (stmt->kind != STMT_CALL || stmt->value->kind != EXPR_FUNCTION)
        return stmt_any_own(stmt, note_function_pointer, definitions);
    define_parameters(definitions, stmt->value->function, stmt->arguments);
    FOR_EACH(struct expr, argument, stmt->arguments)
        expr_any(argument, note_function_pointer, definitions);
    return false;
}

static void note_static(struct definitions *definitions, struct var *var)
{
    struct expr *first = NULL;
    for (guint i = 0; var->initial && i < var->initial->len; i++) {
        first = g_array_index(var->initial, struct initial_value, i).value;
        expr_any(first, note_function_pointer, definitions);
    }
    if (var->mentions)
        FOR_EACH(struct expr, name, var->mentions)
            note_function_pointer(name, definitions);
    if (var->initial && !first && type_is_integer(var->type))
        first = expr_int(var->type, 0);
    define(definitions, var, (var->escapes && !var->is_const) || !var->unit ? NULL : first);
}

static struct expr *replace_constant(struct expr *expr, G_GNUC_UNUSED void *data)
{
    if (expr->kind == EXPR_VAR)
        return expr->var->constant;
    if (expr->kind == EXPR_ADDRESS && expr->operands[0]->kind == EXPR_VAR)
        return expr;
    return NULL;
}

struct expr *constants_fold(struct expr *expr)
{
    return expr_map(expr, replace_constant, NULL);
}

static struct expr *replace_likely(struct expr *expr, G_GNUC_UNUSED void *data)
{
    if (expr->kind == EXPR_ADDRESS)
        return expr;
    return expr->kind == EXPR_VAR ? expr->var->likely : NULL;
}

static bool is_constant(struct expr *expr)
{
    if (expr->kind == EXPR_CAST && expr->type->kind == TYPE_POINTER)
        return is_constant(expr->operands[0]);
    if (expr->kind == EXPR_ADDRESS) {
        struct var *object = expr_root_var(expr->operands[0]);
        for (expr = expr->operands[0]; object && expr->kind != EXPR_VAR; expr = expr->operands[0])
            if (expr->kind == EXPR_INDEX && expr->operands[1]->kind != EXPR_INT)
                return false;
        return object && object->storage != STORAGE_LOCAL;
    }
    return expr->kind == EXPR_INT || expr->kind == EXPR_FLOAT || expr->kind == EXPR_FUNCTION;
}

/* True if it learnt something. */
static bool settle(struct var *var, GPtrArray *values)
{
    struct expr *common = NULL, *likely = var->likely;
    bool agree = !var->address_taken && type_is_scalar(var->type), counts = false;
    FOR_EACH(struct expr, value, values) {
        struct expr *folded = value ? constants_fold(value) : NULL;
        agree &= folded && is_constant(folded) && (!common || common == folded);
        common = folded;
        counts |= value && expr_mentions(value, var);
        struct expr *guess = value ? expr_map(value, replace_likely, NULL) : NULL;
        if (guess && guess->kind == EXPR_INT && guess->value > (likely ? likely->value : 0))
            likely = guess;
    }
    bool learnt = agree || (!counts && likely != var->likely);
    var->constant = agree ? common : NULL;
    var->likely = counts ? NULL : likely;
    return learnt;
}

void constants_find(struct program *program)
{
    g_autoptr(GHashTable) values =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) vars = g_ptr_array_new();
    struct definitions definitions = { values, vars };
    FOR_EACH(struct var, var, program->statics)
        note_static(&definitions, var);
    FOR_EACH(struct function, function, program->functions) {
        if (function->escapes)
            define_parameters(&definitions, function, NULL);
        if (function->body)
            stmt_any(function->body, note_stmt, &definitions);
    }
    bool learnt = true;
    for (int round = 0; learnt && round < MAX_ROUNDS; round++) {
        learnt = false;
        FOR_EACH(struct var, var, vars)
            learnt |= !var->constant && settle(var, g_hash_table_lookup(values, var));
    }
}
