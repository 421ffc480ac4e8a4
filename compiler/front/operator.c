/* Unary, binary and conditional operators, assignments included. */
#include "compiler/front/lower.h"

static const enum op binary_ops[] = {
    [CXBinaryOperator_Mul] = OP_MUL,
    [CXBinaryOperator_MulAssign] = OP_MUL,
    [CXBinaryOperator_Div] = OP_DIV,
    [CXBinaryOperator_DivAssign] = OP_DIV,
    [CXBinaryOperator_Rem] = OP_MOD,
    [CXBinaryOperator_RemAssign] = OP_MOD,
    [CXBinaryOperator_Add] = OP_ADD,
    [CXBinaryOperator_AddAssign] = OP_ADD,
    [CXBinaryOperator_Sub] = OP_SUB,
    [CXBinaryOperator_SubAssign] = OP_SUB,
    [CXBinaryOperator_Shl] = OP_SHL,
    [CXBinaryOperator_ShlAssign] = OP_SHL,
    [CXBinaryOperator_Shr] = OP_SHR,
    [CXBinaryOperator_ShrAssign] = OP_SHR,
    [CXBinaryOperator_And] = OP_AND,
    [CXBinaryOperator_AndAssign] = OP_AND,
    [CXBinaryOperator_Xor] = OP_XOR,
    [CXBinaryOperator_XorAssign] = OP_XOR,
    [CXBinaryOperator_Or] = OP_OR,
    [CXBinaryOperator_OrAssign] = OP_OR,
    [CXBinaryOperator_LT] = OP_LT,
    [CXBinaryOperator_GT] = OP_GT,
    [CXBinaryOperator_LE] = OP_LE,
    [CXBinaryOperator_GE] = OP_GE,
    [CXBinaryOperator_EQ] = OP_EQ,
    [CXBinaryOperator_NE] = OP_NE,
    [CXBinaryOperator_LAnd] = OP_LOGICAL_AND,
    [CXBinaryOperator_LOr] = OP_LOGICAL_OR,
    [CXBinaryOperator_Comma] = OP_NONE,
};

static struct type *promoted(struct type *type)
{
    return type_is_integer(type) && type->size < type_int()->size ? type_int() : type;
}

static bool is_shift(enum op op)
{
    return op == OP_SHL || op == OP_SHR;
}

static bool wraps(const struct lowering *l, const struct type *type)
{
    return l->source->wraps && type->kind == TYPE_INT && type->is_signed;
}

static struct expr *as_unsigned(struct expr *value)
{
    return expr_cast(type_integer((int)value->type->size, false), value);
}

static struct expr *arithmetic(struct lowering *l, enum op op, struct expr *left,
                               struct expr *right)
{
    if (left->type->is_complex || right->type->is_complex)
        return complex_arithmetic(l, op, left, right);
    if (!is_shift(op))
        right = lower_convert(l, left->type, right);
    if (!wraps(l, left->type) || (op != OP_ADD && op != OP_SUB && op != OP_MUL && op != OP_SHL))
        return expr_binary(op, left, right);
    return expr_cast(left->type, expr_binary(op, as_unsigned(left), as_unsigned(right)));
}

static struct expr *move_pointer(struct lowering *l, enum op op, CXCursor cursor,
                                 struct expr *pointer, struct expr *count)
{
    count = expr_cast(type_index(), count);
    return lower_advance(l, cursor, pointer, op == OP_SUB ? expr_unary(OP_NEGATE, count) : count);
}

/* What `place op= operand` stores. clang has converted the operand to the type of the operation. */
static struct expr *updated(struct lowering *l, enum op op, CXCursor target, struct expr *place,
                            struct expr *operand)
{
    if (place->type->kind == TYPE_POINTER)
        return move_pointer(l, op, target, place, operand);
    if (place->type->is_complex)
        return complex_arithmetic(l, op, place, operand);
    if (operand->type->is_complex)
        lower_fail(l);
    struct type *type = is_shift(op) ? promoted(place->type) : operand->type;
    return expr_cast(place->type, arithmetic(l, op, lower_convert(l, type, place), operand));
}

/* Stores, and gives the value that the place then has. */
static struct expr *assign(struct lowering *l, struct expr *place, struct expr *value, bool used)
{
    value = lower_convert(l, place->type, value);
    bool is_bit_field = place->kind == EXPR_MEMBER && place->field->width_bits;
    if (!used || place->kind == EXPR_VAR) {
        lower_store(l, place, value);
        return place;
    }
    if (is_bit_field || place->type->kind == TYPE_RECORD) {
        guint mark = lower_mark(l);
        lower_store(l, place, value);
        return lower_hold_place(l, place, mark);
    }
    if (value->count)
        value = block_let(l->at.out, "stored", value);
    lower_store(l, place, value);
    return value;
}

static struct expr *lower_increment(struct lowering *l, CXCursor operand, enum op op,
                                    bool gives_old, bool used)
{
    struct expr *place = lower_place(l, operand);
    if (!type_is_scalar(place->type))
        lower_fail(l);
    struct expr *one = expr_int(type_int(), 1);
    if (place->type->kind != TYPE_POINTER)
        one = expr_cast(promoted(place->type), one);
    if (!used || !gives_old)
        return assign(l, place, updated(l, op, operand, place, one), used);
    if (lower_may_defer(l, operand, place)) {
        block_append(l->at.deferred,
                     stmt_assign(l->at.loc, place, updated(l, op, operand, place, one)));
        return place;
    }
    struct expr *old = block_let(l->at.out, "old", place);
    lower_store(l, place, updated(l, op, operand, place, one));
    return old;
}

static bool is_function(CXCursor expression)
{
    return types_convert(cursor_type(expression))->kind == TYPE_FUNCTION;
}

static struct expr *lower_address_of(struct lowering *l, CXCursor operand)
{
    operand = lower_unwrap(l, operand);
    bool is_parameter = clang_getCursorReferenced(operand).kind == CXCursor_ParmDecl &&
                        operand.kind == CXCursor_DeclRefExpr;
    if (is_function(operand) && !is_parameter)
        return lower_value(l, operand);
    return lower_address(lower_place(l, operand));
}

struct expr *lower_unary(struct lowering *l, CXCursor expression, bool used)
{
    CXCursor operand = cursor_operands(expression).at[0];
    switch (clang_getCursorUnaryOperatorKind(expression)) {
    case CXUnaryOperator_PostInc:
        return lower_increment(l, operand, OP_ADD, true, used);
    case CXUnaryOperator_PostDec:
        return lower_increment(l, operand, OP_SUB, true, used);
    case CXUnaryOperator_PreInc:
        return lower_increment(l, operand, OP_ADD, false, used);
    case CXUnaryOperator_PreDec:
        return lower_increment(l, operand, OP_SUB, false, used);
    case CXUnaryOperator_AddrOf:
        return lower_address_of(l, operand);
    case CXUnaryOperator_Deref:
        if (types_convert_value(cursor_type(operand))->element->kind == TYPE_FUNCTION)
            return lower_value(l, operand);
        return lower_load(l, expression);
    case CXUnaryOperator_Plus:
        return lower_value(l, operand);
    case CXUnaryOperator_Minus: {
        struct expr *value = lower_value(l, operand);
        if (value->type->is_complex)
            return complex_negate(l, value, false);
        return expr_unary(OP_NEGATE, wraps(l, value->type) ? as_unsigned(value) : value);
    }
    case CXUnaryOperator_Not: {
        struct expr *value = lower_value(l, operand);
        return value->type->is_complex ? complex_negate(l, value, true)
                                       : expr_unary(OP_COMPLEMENT, value);
    }
    case CXUnaryOperator_LNot:
        return expr_unary(OP_NOT, lower_condition(l, operand));
    case CXUnaryOperator_Real:
    case CXUnaryOperator_Imag:
        return lower_load(l, expression);
    default:
        lower_fail(l);
    }
}

/* clang evaluates the right side first, unless it is a record. */
static struct expr *lower_assignment(struct lowering *l, enum op op, CXCursor left, CXCursor right,
                                     bool used)
{
    struct expr *place, *value;
    if (cursor_type(left).kind == CXType_Record) {
        place = lower_place(l, left);
        guint mark = lower_mark(l);
        value = lower_value(l, right);
        place = lower_hold_place(l, place, mark);
    } else {
        value = lower_value(l, right);
        guint mark = lower_mark(l);
        place = lower_place(l, left);
        value = lower_hold(l, value, mark);
    }
    return assign(l, place, op == OP_NONE ? value : updated(l, op, left, place, value), used);
}

/* Lowers an operand that is evaluated on some paths only, into a block of its own. */
static struct expr *lower_branch(struct lowering *l, struct stmt **block, CXCursor operand,
                                 struct expr *(*lower)(struct lowering *, CXCursor), bool used)
{
    *block = stmt_block(l->at.loc);
    struct stmt *outer = lower_switch_to(l, *block);
    struct expr *value = NULL;
    if (used)
        value = lower(l, operand);
    else
        lower_effects(l, operand);
    lower_switch_to(l, outer);
    return value;
}

static struct expr *truth(struct expr *value)
{
    if (value->kind == EXPR_BINARY && op_is_comparison(value->op))
        return value;
    return expr_binary(OP_NE, value, expr_cast(value->type, expr_int(type_int(), 0)));
}

static struct expr *lower_logical(struct lowering *l, enum op op, CXCursor first, CXCursor second,
                                  bool used)
{
    struct expr *left = lower_condition(l, first);
    struct stmt *effects;
    struct expr *right = lower_branch(l, &effects, second, lower_condition, used);
    if (!effects->children->len)
        return used ? expr_binary(op, left, right) : NULL;
    if (used) {
        left = block_let(l->at.out, "holds", truth(left));
        block_append(effects, stmt_assign(l->at.loc, left, truth(right)));
    }
    lower_emit(l, stmt_if(l->at.loc, op == OP_LOGICAL_AND ? left : expr_unary(OP_NOT, left),
                          effects, NULL));
    return left;
}

static struct expr *pointer_difference(struct lowering *l, CXCursor pointer, struct expr *left,
                                       struct expr *right)
{
    struct expr *bytes = expr_binary(OP_SUB, as_unsigned(left), as_unsigned(right));
    return expr_binary(OP_DIV, expr_cast(type_index(), bytes), lower_pointee_bytes(l, pointer));
}

/* clang may work it out itself, and it divides complex numbers in another way than the library. */
static bool is_constant(struct lowering *l, CXCursor expression)
{
    g_autoptr(GPtrArray) mentions = g_ptr_array_new();
    lower_mentions(l, expression, mentions);
    FOR_EACH(struct expr, mention, mentions)
        if (mention->kind == EXPR_VAR && !mention->var->is_const)
            return false;
    return true;
}

struct expr *lower_binary(struct lowering *l, CXCursor expression, bool used)
{
    struct cursors operands = cursor_operands(expression);
    CXCursor first = operands.at[0], second = operands.at[1];
    enum CXBinaryOperatorKind kind = clang_getCursorBinaryOperatorKind(expression);
    enum op op = binary_ops[kind];
    if (kind == CXBinaryOperator_Assign || expression.kind == CXCursor_CompoundAssignOperator)
        return lower_assignment(l, op, first, second, used);
    if (op == OP_LOGICAL_AND || op == OP_LOGICAL_OR)
        return lower_logical(l, op, first, second, used);
    if (kind == CXBinaryOperator_Comma || !used) {
        lower_effects(l, first);
        if (used)
            return lower_value(l, second);
        lower_effects(l, second);
        return NULL;
    }

    if (op == OP_DIV && cursor_type(second).kind == CXType_Complex && is_constant(l, expression))
        lower_fail(l);
    struct expr *left = lower_value(l, first);
    guint mark = lower_mark(l);
    struct expr *right = lower_value(l, second);
    left = lower_hold(l, left, mark);
    bool left_points = left->type->kind == TYPE_POINTER;
    bool right_points = right->type->kind == TYPE_POINTER;
    if (op_is_comparison(op) || (!left_points && !right_points))
        return arithmetic(l, op, left, right);
    if (left_points && right_points)
        return pointer_difference(l, first, left, right);
    return left_points ? move_pointer(l, op, first, left, right)
                       : move_pointer(l, op, second, right, left);
}

/* c ? a : b, and a ?: b */
struct expr *lower_conditional(struct lowering *l, CXCursor expression, bool used)
{
    struct cursors operands = cursor_operands(expression);
    struct type *type = types_convert_value(cursor_type(expression));
    if (type->is_complex && operands.count != 3)
        lower_fail(l);
    struct expr *condition = lower_condition(l, operands.at[0]), *values[2] = { condition };
    struct stmt *branches[2] = { stmt_block(l->at.loc) };
    if (operands.count == 3)
        values[0] = lower_branch(l, &branches[0], operands.at[1], lower_value, used);
    values[1] = lower_branch(l, &branches[1], cursors_last(operands), lower_value, used);
    for (int i = 0; used && i < 2; i++) {
        struct stmt *outer = lower_switch_to(l, branches[i]);
        values[i] = lower_convert(l, type, values[i]);
        lower_switch_to(l, outer);
    }

    bool has_effects = branches[0]->children->len || branches[1]->children->len;
    if (!has_effects && (!used || type_is_scalar(type)))
        return used ? expr_select(condition, values[0], values[1]) : NULL;
    struct expr *result = used ? lower_temporary(l, "chosen", type) : NULL;
    for (int i = 0; used && i < 2; i++)
        block_append(branches[i], stmt_assign(l->at.loc, result, values[i]));
    lower_emit(l, stmt_if(l->at.loc, condition, branches[0], branches[1]));
    return result;
}
