/* Expressions, apart from integer arithmetic. */
#include "compiler/lanes/gang.h"

struct type *gang_type(const struct gang *gang, struct type *scalar)
{
    if (scalar->kind == TYPE_POINTER || scalar->kind == TYPE_BOOL)
        scalar = type_integer((int)scalar->size, false);
    return type_vector(scalar, gang->lanes);
}

struct type *gang_mask_type(const struct gang *gang)
{
    return gang_type(gang, type_integer(gang->nest->widest, true));
}

struct expr *mask_and(struct expr *a, struct expr *b)
{
    return !a ? b : !b ? a : expr_binary(OP_AND, a, expr_cast(a->type, b));
}

int gang_outer_trip(const struct gang *gang, int lane)
{
    return lane / gang->nest->span;
}

int gang_inner_trip(const struct gang *gang, int lane)
{
    return lane % gang->nest->span;
}

static void note_unsafe_read(struct expr *lvalue, G_GNUC_UNUSED bool certain, void *found)
{
    struct var *object = expr_root_var(lvalue);
    int64_t offset;
    if (!object || !poly_is_constant(address_of_lvalue(lvalue, NULL).offset, &offset) ||
        offset < 0 || offset + lvalue->type->size > object->type->size)
        *(bool *)found = true;
}

/* An access with all lanes off is slow where it would otherwise fault. */
static struct expr *idle_value(struct gang *gang, struct type *type)
{
    if (type->kind != TYPE_POINTER || gang->target->scratchpad_bytes)
        return expr_cast(type, expr_int(type_int(), 0));
    struct var *idle = var_new("idle", type_array(type_byte(), gang->target->vector_bytes));
    gang_emit(gang, stmt_declare(gang->loc, idle));
    return expr_cast(type, expr_address(expr_var(idle)));
}

struct expr *gang_scalar(struct gang *gang, struct expr *expr)
{
    if (!gang->maybe_idle)
        return expr;
    bool is_unsafe = expr_may_trap(expr);
    expr_visit_reads(expr, note_unsafe_read, &is_unsafe);
    if (!is_unsafe)
        return expr;
    return expr_select(vector_any(gang->mask), expr, idle_value(gang, expr->type));
}

/* Builds an operand that only some lanes evaluate. */
static struct expr *under_mask(struct gang *gang, struct expr *lanes, side_builder *side,
                               struct expr *expr, void *data)
{
    struct expr *mask = gang->mask;
    bool maybe_idle = gang->maybe_idle;
    gang->mask = mask_and(mask, lanes);
    gang->maybe_idle = true;
    struct expr *value = side(gang, expr, data);
    gang->mask = mask;
    gang->maybe_idle = maybe_idle;
    return value;
}

static struct expr *uniform_select(struct gang *gang, struct expr *select, side_builder *side,
                                   void *data)
{
    struct stmt *branch = stmt_if(gang->loc, gang_scalar(gang, select->operands[0]), NULL, NULL);
    struct stmt *out = gang->out;
    struct var *result = NULL;
    for (int i = 1; i <= 2; i++) {
        gang->out = i == 1 ? branch->body : branch->otherwise;
        struct expr *value = side(gang, select->operands[i], data);
        if (!result)
            result = var_new("chosen", value->type);
        gang_set(gang, expr_var(result), value);
    }
    gang->out = out;
    gang_emit(gang, stmt_declare(gang->loc, result));
    gang_emit(gang, branch);
    return expr_var(result);
}

struct expr *gang_select(struct gang *gang, struct expr *select, side_builder *side, void *data)
{
    if (!nest_varies(gang->nest, select->operands[0]))
        return uniform_select(gang, select, side, data);
    struct expr *truth = gang_hold(gang, gang_truth(gang, select->operands[0]));
    struct expr *then = under_mask(gang, truth, side, select->operands[1], data);
    struct expr *otherwise =
        under_mask(gang, expr_unary(OP_COMPLEMENT, truth), side, select->operands[2], data);
    return vector_blend(truth, then, otherwise);
}

static struct expr *truth_side(struct gang *gang, struct expr *side, G_GNUC_UNUSED void *data)
{
    return gang_truth(gang, side);
}

static struct expr *value_side(struct gang *gang, struct expr *side, G_GNUC_UNUSED void *data)
{
    return gang_value(gang, side);
}

static struct expr *logical_truth(struct gang *gang, struct expr *expr)
{
    bool is_and = expr->op == OP_LOGICAL_AND;
    struct expr *left = gang_hold(gang, gang_truth(gang, expr->operands[0]));
    struct expr *undecided = is_and ? left : expr_unary(OP_COMPLEMENT, left);
    struct expr *right = under_mask(gang, undecided, truth_side, expr->operands[1], NULL);
    return expr_binary(is_and ? OP_AND : OP_OR, left, expr_cast(left->type, right));
}

struct expr *gang_truth(struct gang *gang, struct expr *expr)
{
    if (!nest_varies(gang->nest, expr)) {
        struct expr *is_zero = expr_unary(OP_NOT, gang_scalar(gang, expr));
        return vector_splat(gang_mask_type(gang), expr_binary_int(OP_SUB, is_zero, 1));
    }
    if (expr->op == OP_NOT)
        return expr_unary(OP_COMPLEMENT, gang_truth(gang, expr->operands[0]));
    if (expr->op == OP_LOGICAL_AND || expr->op == OP_LOGICAL_OR)
        return logical_truth(gang, expr);
    if (expr->kind == EXPR_CAST &&
        (expr->type->kind == TYPE_BOOL || expr->operands[0]->type->kind == TYPE_BOOL))
        return gang_truth(gang, expr->operands[0]);
    if (!op_is_comparison(expr->op) && expr->type->kind == TYPE_INT)
        return gang_compare_integers(gang, expr_binary_int(OP_NE, expr, 0));
    if (!op_is_comparison(expr->op)) {
        struct expr *value = gang_value(gang, expr);
        return expr_binary(OP_NE, value, vector_zero(value->type));
    }
    if (expr->operands[0]->type->kind == TYPE_INT)
        return gang_compare_integers(gang, expr);
    struct expr *left = gang_value(gang, expr->operands[0]);
    return expr_binary(expr->op, left, gang_value(gang, expr->operands[1]));
}

static struct expr *cast_value(struct gang *gang, struct expr *cast)
{
    struct expr *operand = cast->operands[0];
    struct type *type = gang_type(gang, cast->type);
    if (cast->type->kind == TYPE_BOOL)
        return expr_unary(OP_NEGATE, expr_cast(type, gang_truth(gang, operand)));
    if (cast->type->kind == TYPE_FLOAT && type_is_integer(operand->type))
        return gang_integer_to_float(gang, cast);
    return expr_cast(type, gang_value(gang, operand));
}

struct expr *gang_value(struct gang *gang, struct expr *expr)
{
    struct type *type = gang_type(gang, expr->type);
    if (!nest_varies(gang->nest, expr))
        return vector_splat(type, gang_scalar(gang, expr));
    if (expr->type->kind == TYPE_INT)
        return gang_integer(gang, expr, expr->type);
    if (expr_is_register(expr))
        return g_hash_table_lookup(gang->wide, expr->var);
    switch (expr->kind) {
    case EXPR_ADDRESS:
        return gang_address(gang, expr->operands[0]);
    case EXPR_UNARY:
        return expr_unary(expr->op, gang_value(gang, expr->operands[0]));
    case EXPR_BINARY: {
        struct expr *left = gang_value(gang, expr->operands[0]);
        return expr_binary(expr->op, left, gang_value(gang, expr->operands[1]));
    }
    case EXPR_CAST:
        return cast_value(gang, expr);
    case EXPR_SELECT:
        return gang_select(gang, expr, value_side, NULL);
    case EXPR_CALL:
        return gang_call(gang, expr);
    default:
        return gang_load(gang, expr);
    }
}
