#include "compiler/ir/verify.h"

struct verifier {
    const struct function *function; /* NULL for a lone tree */
    GHashTable *inside;              /* the tree's statements and the variables that it declares */
    GHashTable *open; /* those of them that enclose, or are in scope at, this point */
    struct srcloc loc;
    const char *problem;
};

static bool require(struct verifier *v, bool holds, const char *rule)
{
    if (!holds && !v->problem)
        v->problem = arena_printf("%s:%d: %s", v->loc.file ? v->loc.file : "?", v->loc.line, rule);
    return holds;
}

static bool is_number(const struct type *type)
{
    return type_is_integer(type_lane(type)) || type_lane(type)->kind == TYPE_FLOAT;
}

static void check_variable(struct verifier *v, const struct var *var)
{
    if (var->storage == STORAGE_LOCAL && !g_hash_table_contains(v->open, var) &&
        (v->function || g_hash_table_contains(v->inside, var)))
        require(v, false, arena_printf("`%s` is used outside its scope", var->name));
}

static void check_binary(struct verifier *v, const struct expr *expr)
{
    const struct type *left = expr->operands[0]->type, *right = expr->operands[1]->type;
    if (expr->op == OP_LOGICAL_AND || expr->op == OP_LOGICAL_OR) {
        require(v, type_is_scalar(left) && type_is_scalar(right), "&& and || take scalars");
    } else if (expr->op == OP_SHL || expr->op == OP_SHR) {
        require(v, type_is_integer(type_lane(left)) && type_is_integer(type_lane(right)),
                "a shift takes integers");
    } else {
        require(v, left == right, "the operands of a binary operator differ in type");
        require(v, is_number(left) || (left->kind == TYPE_POINTER && op_is_comparison(expr->op)),
                "a binary operator takes numbers, or compares pointers");
    }
}

static void check_arguments(struct verifier *v, const struct type *callee, int count,
                            struct expr *const *arguments)
{
    bool takes_more = callee->is_variadic || !callee->has_prototype;
    if (require(v, count == callee->count || (count > callee->count && takes_more),
                "a call has the wrong number of arguments"))
        for (int i = 0; i < callee->count; i++)
            require(v, arguments[i]->type == callee->parameters[i],
                    "an argument does not have its parameter's type");
}

static void check_operands(struct verifier *v, const struct expr *expr)
{
    const struct expr *first = expr->operands[0];
    const struct type *type = first->type;
    switch (expr->kind) {
    case EXPR_INDEX:
        require(v,
                type->kind == TYPE_POINTER || (type->kind == TYPE_ARRAY && expr_is_lvalue(first)),
                "a subscript needs a pointer or an array lvalue");
        require(v, expr->operands[1]->type == type_index(), "a subscript has the wrong type");
        require(v, expr->type == type->element, "an element has the wrong type");
        break;
    case EXPR_MEMBER:
        require(v,
                type->kind == TYPE_RECORD && expr_is_lvalue(first) && expr->field >= type->fields &&
                    expr->field < type->fields + type->count,
                "a member needs an lvalue of its record");
        break;
    case EXPR_ADDRESS:
        if (require(v, expr_is_lvalue(first), "& needs an lvalue") && expr_root_var(first))
            require(v, expr_root_var(first)->address_taken,
                    "& of a variable that is not marked address_taken");
        break;
    case EXPR_UNARY:
        require(v, is_number(type) || (expr->op == OP_NOT && type_is_scalar(type)),
                "a unary operator takes a number");
        break;
    case EXPR_BINARY:
        check_binary(v, expr);
        break;
    case EXPR_CAST:
        require(v,
                type->kind == TYPE_VECTOR
                    ? expr->type->kind == TYPE_VECTOR && expr->type->count == type->count
                    : type_is_scalar(type) && type_is_scalar(expr->type),
                "a cast is between scalars, or vectors of as many lanes");
        break;
    case EXPR_SELECT:
        require(v, type_is_scalar(type), "a condition is not a scalar");
        require(v, expr->operands[1]->type == expr->type && expr->operands[2]->type == expr->type,
                "the sides of a select differ in type");
        break;
    case EXPR_CALL:
        check_arguments(v, expr->function->type, expr->count, expr->operands);
        break;
    default:
        break;
    }
}

static bool expr_is_broken(struct expr *expr, void *data)
{
    struct verifier *v = data;
    if (expr->kind == EXPR_VAR)
        check_variable(v, expr->var);
    else if (expr->count)
        check_operands(v, expr);
    return v->problem;
}

static void check_call(struct verifier *v, const struct stmt *call)
{
    const struct type *pointer = call->value->type;
    if (!require(v, pointer->kind == TYPE_POINTER && pointer->element->kind == TYPE_FUNCTION,
                 "the callee is not a function"))
        return;
    check_arguments(v, pointer->element, (int)call->arguments->len,
                    (struct expr **)call->arguments->pdata);
    if (call->target) {
        require(v, call->target->kind == EXPR_VAR && call->target->var->storage == STORAGE_LOCAL,
                "the target of a call is not a local variable");
        require(v, call->target->type == pointer->element->element,
                "the target of a call does not have the result's type");
    }
}

static void check_own_rules(struct verifier *v, struct stmt *stmt)
{
    require(v, !stmt->body || stmt->body->kind == STMT_BLOCK, "a body is not a block");
    require(v, !stmt->otherwise || stmt->otherwise->kind == STMT_BLOCK, "an else is not a block");
    switch (stmt->kind) {
    case STMT_ASSIGN:
        require(v, expr_is_lvalue(stmt->target), "the target of an assignment is not an lvalue");
        require(v, stmt->target->type == stmt->value->type && stmt->value->type->kind != TYPE_ARRAY,
                "the sides of an assignment differ in type, or are arrays");
        break;
    case STMT_CALL:
        check_call(v, stmt);
        break;
    case STMT_IF:
    case STMT_WHILE:
        require(v, type_is_scalar(stmt->value->type), "a condition is not a scalar");
        break;
    case STMT_FOR:
        require(v, stmt->lower->type == stmt->var->type && stmt->upper->type == stmt->var->type,
                "the bounds of a loop do not have its counter's type");
        require(v, stmt->step > 0, "the step of a loop is not positive");
        break;
    case STMT_LEAVE:
        require(v,
                g_hash_table_contains(v->open, stmt->exit) ||
                    (!v->function && !g_hash_table_contains(v->inside, stmt->exit)),
                "a jump leaves a statement that does not enclose it");
        break;
    case STMT_RETURN:
        require(v,
                !v->function ||
                    (stmt->value ? stmt->value->type : type_void()) == v->function->type->element,
                "a returned value does not have the function's type");
        break;
    default:
        break;
    }
}

static void set_in_scope(struct verifier *v, const struct stmt *declaring, bool in_scope)
{
    struct var *vars[] = { declaring->var, declaring->end };
    for (size_t i = 0; i < G_N_ELEMENTS(vars); i++) {
        if (vars[i] && in_scope)
            require(v, g_hash_table_add(v->open, vars[i]), "a variable is declared twice");
        else
            g_hash_table_remove(v->open, vars[i]);
    }
}

static void check_stmt(struct verifier *v, struct stmt *stmt)
{
    v->loc = stmt->loc;
    check_own_rules(v, stmt);
    stmt_any_own(stmt, expr_is_broken, v);
    set_in_scope(v, stmt, true);
    g_hash_table_add(v->open, stmt);
    FOR_EACH_STMT(child, stmt)
        check_stmt(v, child);
    FOR_EACH_STMT(child, stmt)
        if (child->kind == STMT_DECLARE)
            set_in_scope(v, child, false);
    g_hash_table_remove(v->open, stmt);
    if (stmt->kind != STMT_DECLARE)
        set_in_scope(v, stmt, false);
}

static bool note_inside(struct stmt *stmt, void *data)
{
    struct verifier *v = data;
    v->loc = stmt->loc;
    if (stmt->var)
        g_hash_table_add(v->inside, stmt->var);
    if (stmt->end)
        g_hash_table_add(v->inside, stmt->end);
    return !require(v, g_hash_table_add(v->inside, stmt), "a statement has two parents");
}

static const char *verify(struct stmt *tree, const struct function *function)
{
    g_autoptr(GHashTable) inside = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) open = g_hash_table_new(NULL, NULL);
    struct verifier v = { .function = function, .inside = inside, .open = open };
    for (guint i = 0; function && i < function->parameters->len; i++)
        g_hash_table_add(open, function->parameters->pdata[i]);
    if (!stmt_any(tree, note_inside, &v))
        check_stmt(&v, tree);
    return v.problem;
}

const char *verify_tree(struct stmt *tree)
{
    return verify(tree, NULL);
}

const char *verify_function(const struct function *function)
{
    return verify(function->body, function);
}

void verify_after(const char *pass, struct stmt *tree)
{
    const char *problem = verify_tree(tree);
    if (problem)
        g_error("after %s: %s", pass, problem);
}
