/* Vector forms of scalar expressions. */
#include "compiler/affine/widen.h"

#include <string.h>

bool lvalue_is_consecutive(struct expr *lvalue, struct var *var)
{
    return poly_equal(lvalue_stride(lvalue, var), poly_constant(lvalue->type->size));
}

int widest_type_bytes(struct expr *scalar)
{
    int bytes = (int)scalar->type->size;
    bool narrows_counter = scalar->kind == EXPR_CAST && scalar->operands[0]->kind == EXPR_VAR &&
                           scalar->operands[0]->type == type_index();
    for (int i = 0; i < scalar->count && !expr_is_lvalue(scalar) && !narrows_counter; i++)
        bytes = MAX(bytes, widest_type_bytes(scalar->operands[i]));
    return bytes;
}

static struct expr *known_vector(const struct widening *widening, const struct expr *scalar)
{
    return widening->vectors ? g_hash_table_lookup(widening->vectors, scalar) : NULL;
}

static bool differs_by_lane(struct expr *expr, void *data)
{
    const struct widening *widening = data;
    return (expr->kind == EXPR_VAR && expr->var == widening->var) || known_vector(widening, expr);
}

static bool varies(const struct widening *widening, struct expr *scalar)
{
    return expr_any(scalar, differs_by_lane, (void *)widening);
}

static bool is_known(struct expr *expr, void *widening)
{
    return known_vector(widening, expr) != NULL;
}

static bool is_test(const struct expr *expr)
{
    return op_is_comparison(expr->op) || expr->op == OP_NOT || expr->op == OP_LOGICAL_AND ||
           expr->op == OP_LOGICAL_OR;
}

struct expr *widen_test(const struct widening *widening, struct expr *test)
{
    if (!is_test(test) || !varies(widening, test) || known_vector(widening, test)) {
        struct expr *value = widen_value(widening, test);
        return value ? expr_binary(OP_NE, value, vector_zero(value->type)) : NULL;
    }
    struct expr *(*widen)(const struct widening *, struct expr *) =
        op_is_comparison(test->op) ? widen_value : widen_test;
    struct expr *left = widen(widening, test->operands[0]);
    if (left && test->op == OP_NOT)
        return expr_unary(OP_COMPLEMENT, left);
    struct expr *right = left ? widen(widening, test->operands[1]) : NULL;
    if (!right)
        return NULL;
    enum op op = test->op == OP_LOGICAL_AND ? OP_AND : test->op == OP_LOGICAL_OR ? OP_OR : test->op;
    return expr_binary(op, left, expr_cast(left->type, right));
}

static struct expr *widen_call(const struct expr *call, struct expr *argument)
{
    const char *name = call->function->name;
    if (strcmp(name, "sqrt") == 0 || strcmp(name, "sqrtf") == 0)
        return vector_sqrt(argument);
    if (strcmp(name, "fabs") == 0 || strcmp(name, "fabsf") == 0 || strcmp(name, "abs") == 0)
        return vector_abs(argument);
    return NULL;
}

static struct expr *active_lanes(const struct widening *widening, struct type *vector)
{
    return widening->mask || !widening->count ? widening->mask
                                              : vector_first(vector, widening->count);
}

static struct expr *widen_load(const struct widening *widening, struct expr *lvalue,
                               struct type *vector)
{
    if (lvalue->kind == EXPR_VAR)
        return expr_binary(OP_ADD, vector_splat(vector, lvalue), vector_iota(vector, 1));
    if (expr_any(lvalue, is_known, (void *)widening) ||
        !lvalue_is_consecutive(lvalue, widening->var))
        return NULL;
    return vector_load_masked(vector, expr_address(lvalue), active_lanes(widening, vector));
}

struct expr *widen_value(const struct widening *widening, struct expr *scalar)
{
    struct type *type = scalar->type;
    if (type->kind != TYPE_INT && (type->kind != TYPE_FLOAT || type->size > 8))
        return NULL;
    struct type *vector = type_vector(type, widening->lanes);
    if (known_vector(widening, scalar))
        return known_vector(widening, scalar);
    if (!varies(widening, scalar))
        return vector_splat(vector, scalar);
    if (expr_is_lvalue(scalar))
        return widen_load(widening, scalar, vector);
    if (is_test(scalar)) {
        struct expr *mask = widen_test(widening, scalar);
        return mask ? expr_unary(OP_NEGATE, expr_cast(vector, mask)) : NULL;
    }

    struct expr *parts[3] = { NULL };
    if (scalar->count > (scalar->kind == EXPR_CALL ? 1 : 3))
        return NULL;
    for (int i = 0; i < scalar->count; i++) {
        bool tests = scalar->kind == EXPR_SELECT && i == 0;
        if (!(parts[i] = (tests ? widen_test : widen_value)(widening, scalar->operands[i])))
            return NULL;
    }
    switch (scalar->kind) {
    case EXPR_UNARY:
        return expr_unary(scalar->op, parts[0]);
    case EXPR_BINARY:
        if (scalar->op == OP_MIN || scalar->op == OP_MAX)
            return (scalar->op == OP_MIN ? vector_min : vector_max)(parts[0], parts[1]);
        if (scalar->op == OP_FLOOR_DIV)
            return NULL;
        return expr_binary(scalar->op, parts[0], expr_cast(vector, parts[1]));
    case EXPR_CAST:
        return expr_cast(vector, parts[0]);
    case EXPR_SELECT:
        return vector_blend(parts[0], parts[1], parts[2]);
    case EXPR_CALL:
        return widen_call(scalar, parts[0]);
    default:
        return NULL;
    }
}

void widen_store(const struct widening *widening, struct stmt *block, struct expr *lvalue,
                 struct expr *vector)
{
    struct expr *store =
        vector_store_masked(expr_address(lvalue), vector, active_lanes(widening, vector->type));
    block_append(block, stmt_evaluate(block->loc, NULL, store));
}
