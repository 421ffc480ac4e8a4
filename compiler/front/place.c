/* Lvalues, and arithmetic on pointers. */
#include "compiler/front/lower.h"

struct expr *lower_address(struct expr *place)
{
    struct var *root = expr_root_var(place);
    if (root)
        root->address_taken = true;
    return expr_address(place);
}

/* GNU C counts in bytes for void and for functions. */
static bool steps_by_bytes(const struct type *pointer)
{
    return pointer->element->kind == TYPE_VOID || pointer->element->kind == TYPE_FUNCTION;
}

static struct expr *flat_stride(struct lowering *l, CXCursor pointer)
{
    return lower_flat_count(l, pointer, types_inner(cursor_type(pointer)));
}

struct expr *lower_pointee_bytes(struct lowering *l, CXCursor pointer)
{
    struct type *type = types_convert_value(cursor_type(pointer));
    if (!steps_by_bytes(type) && type->element->size <= 0)
        lower_fail(l);
    return expr_binary_int(OP_MUL, flat_stride(l, pointer),
                           steps_by_bytes(type) ? 1 : type->element->size);
}

struct expr *lower_advance(struct lowering *l, CXCursor cursor, struct expr *pointer,
                           struct expr *count)
{
    count = expr_cast(type_index(), count);
    if (steps_by_bytes(pointer->type))
        return expr_advance_bytes(pointer, count);
    return expr_advance(pointer, expr_binary(OP_MUL, count, flat_stride(l, cursor)));
}

static struct expr *dereference(struct lowering *l, struct expr *pointer)
{
    if (pointer->type->kind != TYPE_POINTER || steps_by_bytes(pointer->type))
        lower_fail(l);
    return expr_deref(pointer);
}

static struct expr *lower_subscript(struct lowering *l, CXCursor subscript)
{
    struct cursors operands = cursor_operands(subscript);
    struct expr *values[2] = { lower_value(l, operands.at[0]) };
    guint mark = lower_mark(l);
    values[1] = lower_value(l, operands.at[1]);
    values[0] = lower_hold(l, values[0], mark);
    int base = values[1]->type->kind == TYPE_POINTER;
    if (values[base]->type->kind != TYPE_POINTER)
        lower_fail(l);
    return dereference(l, lower_advance(l, operands.at[base], values[base], values[!base]));
}

static struct expr *lower_member(struct lowering *l, CXCursor member)
{
    struct expr *place = lower_value(l, cursors_last(cursor_operands(member)));
    if (place->type->kind == TYPE_POINTER)
        place = dereference(l, place);
    const char *name = types_field_name(clang_getCursorReferenced(member));
    while (name) {
        int index = types_find_field(place->type, name);
        if (index < 0)
            lower_fail(l);
        place = expr_member(place, &place->type->fields[index]);
        if (g_str_equal(place->field->name, name))
            break;
    }
    return place;
}

static bool same_but_for_length(const struct type *a, const struct type *b)
{
    return a == b || (a->kind == TYPE_ARRAY && b->kind == TYPE_ARRAY && a->element == b->element);
}

static struct expr *lower_name(struct lowering *l, CXCursor reference)
{
    CXCursor declaration = clang_getCursorReferenced(reference);
    bool is_parameter = declaration.kind == CXCursor_ParmDecl;
    struct var *var = is_parameter || declaration.kind == CXCursor_VarDecl
                          ? lower_variable(l, declaration)
                          : NULL;
    if (!var || g_hash_table_contains(l->symbols->unusable, var))
        lower_fail(l);
    struct expr *place = expr_var(var);
    if (is_parameter)
        return place;
    CXType declared = cursor_type(reference);
    if (declared.kind == CXType_VariableArray)
        return expr_index(place, expr_int(type_index(), 0));

    /* Files may disagree about an external variable's type. */
    struct type *type = types_convert(declared);
    if (same_but_for_length(type, var->type) ||
        (type->kind == TYPE_POINTER && var->type->kind == TYPE_POINTER))
        return place;
    return dereference(l, expr_cast(type_pointer(type), lower_address(place)));
}

static struct expr *lower_compound_literal(struct lowering *l, CXCursor literal)
{
    if (!l->at.scope || types_variable_levels(cursor_type(literal)))
        lower_fail(l);
    struct var *var = var_new("literal", types_convert(cursor_type(literal)));
    var->address_taken = true;
    block_insert(l->at.scope, 0, stmt_declare(l->at.loc, var));
    lower_initializer(l, expr_var(var), cursors_last(cursor_operands(literal)));
    return expr_var(var);
}

static bool names_parameter(CXCursor cursor)
{
    return cursor.kind == CXCursor_DeclRefExpr &&
           clang_getCursorReferenced(cursor).kind == CXCursor_ParmDecl;
}

/* A typedef can lower the alignment of a type, and the IR has no typedefs. */
static bool is_plain_access(CXCursor lvalue)
{
    CXType type = cursor_type(lvalue);
    if (types_is_array(type))
        return true;
    return !clang_isVolatileQualifiedType(type) &&
           clang_Type_getAlignOf(clang_getCursorType(lvalue)) >= clang_Type_getAlignOf(type);
}

static struct expr *lower_unary_place(struct lowering *l, CXCursor lvalue)
{
    enum CXUnaryOperatorKind kind = clang_getCursorUnaryOperatorKind(lvalue);
    struct expr *operand = lower_value(l, cursor_operands(lvalue).at[0]);
    if (kind == CXUnaryOperator_Deref)
        return dereference(l, operand);
    if (!operand->type->is_complex ||
        (kind != CXUnaryOperator_Real && kind != CXUnaryOperator_Imag))
        lower_fail(l);
    return complex_part(operand, kind == CXUnaryOperator_Imag);
}

struct expr *lower_place(struct lowering *l, CXCursor lvalue)
{
    lvalue = lower_unwrap(l, lvalue);
    if (!is_plain_access(lvalue))
        lower_fail(l);
    switch (lvalue.kind) {
    case CXCursor_DeclRefExpr:
        return lower_name(l, lvalue);
    case CXCursor_ArraySubscriptExpr:
        return lower_subscript(l, lvalue);
    case CXCursor_MemberRefExpr:
        return lower_member(l, lvalue);
    case CXCursor_CompoundLiteralExpr:
        return lower_compound_literal(l, lvalue);
    case CXCursor_StringLiteral:
        return expr_string(types_convert(cursor_type(lvalue)), cursor_name(lvalue));
    case CXCursor_UnaryOperator:
        return lower_unary_place(l, lvalue);
    default:
        lower_fail(l);
    }
}

struct expr *lower_load(struct lowering *l, CXCursor lvalue)
{
    struct expr *place = lower_place(l, lvalue);
    if (cursor_type(lvalue).kind == CXType_VariableArray && !names_parameter(lvalue))
        return lower_address(place);
    if (place->type->kind == TYPE_ARRAY)
        return lower_address(expr_index(place, expr_int(type_index(), 0)));
    return place;
}
