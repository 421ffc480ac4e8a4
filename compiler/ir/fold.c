/* The constructors of arithmetic. Only integers fold: floating point is left to the C compiler. */
#include "compiler/ir/intern.h"

#include <glib.h>

struct expr *expr_int(struct type *type, int64_t value)
{
    if (type->kind == TYPE_BOOL) {
        value = value != 0;
    } else if (type->size < 8) {
        int spare = 64 - 8 * (int)type->size;
        uint64_t high = (uint64_t)value << spare;
        value = type->is_signed ? (int64_t)high >> spare : (int64_t)(high >> spare);
    }
    return expr_intern(EXPR_INT, OP_NONE, type, value, 0, NULL);
}

static struct type *truth_type(struct type *operand)
{
    if (operand->kind != TYPE_VECTOR)
        return type_int();
    return type_vector(type_integer((int)operand->element->size, true), (int)operand->count);
}

static bool is_truth(const struct expr *expr)
{
    return expr->type == type_int() && (op_is_comparison(expr->op) || expr->op == OP_NOT ||
                                        expr->op == OP_LOGICAL_AND || expr->op == OP_LOGICAL_OR);
}

enum op op_negated(enum op comparison)
{
    static const enum op negated[] = { [OP_LT] = OP_GE, [OP_LE] = OP_GT, [OP_GT] = OP_LE,
                                       [OP_GE] = OP_LT, [OP_EQ] = OP_NE, [OP_NE] = OP_EQ };
    return negated[comparison];
}

enum op op_mirrored(enum op comparison)
{
    static const enum op mirrored[] = { [OP_LT] = OP_GT, [OP_LE] = OP_GE, [OP_GT] = OP_LT,
                                        [OP_GE] = OP_LE, [OP_EQ] = OP_EQ, [OP_NE] = OP_NE };
    return mirrored[comparison];
}

struct expr *expr_unary(enum op op, struct expr *operand)
{
    struct type *type = op == OP_NOT ? truth_type(operand->type) : operand->type;
    if (operand->kind == EXPR_INT) {
        uint64_t value = operand->value;
        return expr_int(type, (int64_t)(op == OP_NEGATE ? -value : op == OP_NOT ? !value : ~value));
    }
    if (op == OP_NOT && is_truth(operand)) {
        struct expr *first = operand->operands[0];
        if (operand->op == OP_NOT && is_truth(first))
            return first;
        if (op_is_comparison(operand->op) && first->type->kind != TYPE_FLOAT)
            return expr_binary(op_negated(operand->op), first, operand->operands[1]);
    }
    return expr_intern(EXPR_UNARY, op, type, 0, 1, &operand);
}

static struct expr *fold_division(enum op op, struct type *type, int64_t a, int64_t b)
{
    if (b == 0 || (type->is_signed && b == -1))
        return NULL;
    if (!type->is_signed) {
        uint64_t x = a, y = b;
        return expr_int(type, (int64_t)(op == OP_MOD ? x % y : x / y));
    }
    if (op == OP_MOD)
        return expr_int(type, a % b);
    return expr_int(type, a / b - (op == OP_FLOOR_DIV && a % b < 0));
}

static struct expr *fold_constants(enum op op, struct type *type, int64_t a, int64_t b)
{
    uint64_t x = a, y = b;
    bool less = type->is_signed ? a < b : x < y;
    switch (op) {
    case OP_ADD:
        return expr_int(type, (int64_t)(x + y));
    case OP_SUB:
        return expr_int(type, (int64_t)(x - y));
    case OP_MUL:
        return expr_int(type, (int64_t)(x * y));
    case OP_DIV:
    case OP_MOD:
    case OP_FLOOR_DIV:
        return fold_division(op, type, a, b);
    case OP_SHL:
    case OP_SHR:
        if (b < 0 || b >= 8 * type->size)
            return NULL;
        if (op == OP_SHL)
            return expr_int(type, (int64_t)(x << b));
        return expr_int(type, type->is_signed ? a >> b : (int64_t)(x >> b));
    case OP_AND:
        return expr_int(type, a & b);
    case OP_OR:
        return expr_int(type, a | b);
    case OP_XOR:
        return expr_int(type, a ^ b);
    case OP_MIN:
    case OP_MAX:
        return expr_int(type, less == (op == OP_MIN) ? a : b);
    case OP_LT:
    case OP_GE:
        return expr_int(type_int(), less == (op == OP_LT));
    case OP_LE:
    case OP_GT:
        return expr_int(type_int(), (less || a == b) == (op == OP_LE));
    case OP_EQ:
    case OP_NE:
        return expr_int(type_int(), (a == b) == (op == OP_EQ));
    default:
        return NULL;
    }
}

/* (x + a) + b and the like are x + c, unless c would overflow. */
static struct expr *fold_offsets(enum op op, struct expr *left, int64_t outer)
{
    if ((left->op != OP_ADD && left->op != OP_SUB) || left->operands[1]->kind != EXPR_INT)
        return NULL;
    int64_t inner = left->operands[1]->value;
    if (inner < INT32_MIN || inner > UINT32_MAX || outer < INT32_MIN || outer > UINT32_MAX)
        return NULL;
    int64_t sum = (left->op == OP_ADD ? inner : -inner) + (op == OP_ADD ? outer : -outer);
    if (ABS(sum) > type_max(left->type))
        return NULL;
    return expr_binary_int(sum < 0 ? OP_SUB : OP_ADD, left->operands[0], ABS(sum));
}

static struct expr *fold_right_constant(enum op op, struct expr *left, struct expr *right)
{
    int64_t value = right->value;
    switch (op) {
    case OP_ADD:
    case OP_SUB:
        return value == 0 ? left : fold_offsets(op, left, value);
    case OP_SHL:
    case OP_SHR:
    case OP_OR:
    case OP_XOR:
        return value == 0 ? left : NULL;
    case OP_MUL:
        return value == 0 ? right : value == 1 ? left : NULL;
    case OP_AND:
        return value == 0 ? right : NULL;
    case OP_DIV:
    case OP_FLOOR_DIV:
        return value == 1 ? left : NULL;
    case OP_MOD:
        return value == 1 ? expr_int(left->type, 0) : NULL;
    case OP_NE:
        return value == 0 && is_truth(left) ? left : NULL;
    default:
        return NULL;
    }
}

static struct expr *fold_integers(enum op op, struct expr *left, struct expr *right)
{
    if (left->kind == EXPR_INT && right->kind == EXPR_INT)
        return fold_constants(op, left->type, left->value, right->value);
    if (right->kind == EXPR_INT)
        return fold_right_constant(op, left, right);
    if (left->kind == EXPR_INT && (op == OP_ADD || op == OP_MUL || op == OP_AND || op == OP_OR ||
                                   op == OP_XOR || op == OP_MIN || op == OP_MAX))
        return expr_binary(op, right, left);
    if (left == right && (op == OP_SUB || op == OP_XOR || op_is_comparison(op)))
        return fold_constants(op, left->type, 0, 0);
    if (left == right && (op == OP_MIN || op == OP_MAX || op == OP_AND || op == OP_OR))
        return left;
    return NULL;
}

static struct expr *fold_logical(enum op op, struct expr *left, struct expr *right)
{
    bool deciding = op == OP_LOGICAL_OR;
    struct expr *known = left->kind == EXPR_INT ? left : right;
    struct expr *other = known == left ? right : left;
    if (known->kind != EXPR_INT)
        return NULL;
    if ((known->value != 0) == deciding)
        return expr_int(type_int(), deciding);
    if (other->kind == EXPR_INT)
        return expr_int(type_int(), other->value != 0);
    return is_truth(other) ? other : NULL;
}

struct expr *expr_binary(enum op op, struct expr *left, struct expr *right)
{
    bool is_logical = op == OP_LOGICAL_AND || op == OP_LOGICAL_OR;
    struct expr *folded = NULL;
    if (is_logical)
        folded = fold_logical(op, left, right);
    else if (type_is_integer(left->type) || left->type->kind == TYPE_POINTER)
        folded = fold_integers(op, left, right);
    if (folded)
        return folded;
    struct type *type = is_logical || op_is_comparison(op) ? truth_type(left->type) : left->type;
    return expr_intern(EXPR_BINARY, op, type, 0, 2, (struct expr *[]){ left, right });
}

struct expr *expr_binary_int(enum op op, struct expr *left, int64_t right)
{
    return expr_binary(op, left, expr_int(left->type, right));
}

/* Whether (type)(middle)x is (type)x. */
static bool cast_is_idle(struct type *type, struct type *middle, struct type *source)
{
    if (source->kind == TYPE_POINTER)
        return middle->kind == TYPE_POINTER && type->kind == TYPE_POINTER;
    if (!type_is_integer(source) || middle->kind != TYPE_INT || type->kind == TYPE_POINTER)
        return false;
    return type_includes(middle, source) || (type->kind == TYPE_INT && type->size <= middle->size);
}

struct expr *expr_cast(struct type *type, struct expr *operand)
{
    if (operand->type == type)
        return operand;
    if (operand->kind == EXPR_INT &&
        (type_is_integer(type) || (type->kind == TYPE_POINTER && operand->value == 0)))
        return expr_int(type, operand->value);
    if (operand->kind == EXPR_CAST && cast_is_idle(type, operand->type, operand->operands[0]->type))
        return expr_cast(type, operand->operands[0]);
    if (operand->kind == EXPR_CAST && operand->value && type->kind == TYPE_INT &&
        type_includes(type, operand->type))
        return expr_cast_exact(type, operand->operands[0]);
    return expr_intern(EXPR_CAST, OP_NONE, type, 0, 1, &operand);
}

struct expr *expr_cast_exact(struct type *type, struct expr *operand)
{
    struct expr *cast = expr_cast(type, operand);
    if (cast->kind != EXPR_CAST || cast->operands[0] != operand || cast->type->kind != TYPE_INT ||
        type_includes(type, operand->type))
        return cast;
    return expr_intern(EXPR_CAST, OP_NONE, type, 1, 1, &operand);
}

struct expr *expr_select(struct expr *condition, struct expr *then, struct expr *otherwise)
{
    if (condition->kind == EXPR_INT)
        return condition->value ? then : otherwise;
    if (then == otherwise)
        return then;
    if (then->type->kind == TYPE_INT && condition->op >= OP_LT && condition->op <= OP_GE) {
        struct expr *left = condition->operands[0], *right = condition->operands[1];
        bool left_is_less = condition->op == OP_LT || condition->op == OP_LE;
        if ((then == left && otherwise == right) || (then == right && otherwise == left))
            return expr_binary(left_is_less == (then == left) ? OP_MIN : OP_MAX, left, right);
    }
    return expr_intern(EXPR_SELECT, OP_NONE, then->type, 0, 3,
                       (struct expr *[]){ condition, then, otherwise });
}
