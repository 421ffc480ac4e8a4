/* Expressions by kind: constants, casts and GNU C's own forms. */
#include "compiler/front/lower.h"

struct expr *lower_convert(struct lowering *l, struct type *type, struct expr *value)
{
    if (value->type == type)
        return value;
    if (type->is_complex || value->type->is_complex)
        return complex_convert(l, type, value);
    if (!type_is_scalar(type) || !type_is_scalar(value->type))
        lower_fail(l);
    return expr_cast(type, value);
}

/* libclang does not say which association _Generic picks, but often only one has the right type. */
static CXCursor generic_choice(CXCursor selection)
{
    struct cursors operands = cursor_operands(selection);
    CXCursor choice = selection;
    int matches = 0;
    for (int i = 1; i < operands.count; i++) {
        if (clang_equalTypes(clang_getCursorType(operands.at[i]), clang_getCursorType(selection))) {
            choice = operands.at[i];
            matches++;
        }
    }
    return matches == 1 ? choice : selection;
}

CXCursor lower_unwrap(struct lowering *l, CXCursor expression)
{
    expression = cursor_unwrap(expression);
    if (expression.kind == CXCursor_GenericSelectionExpr) {
        CXCursor choice = generic_choice(expression);
        return clang_equalCursors(choice, expression) ? expression : lower_unwrap(l, choice);
    }
    if (expression.kind != CXCursor_UnexposedExpr)
        return expression;
    struct cursors operands = cursor_operands(expression);
    int64_t condition;
    if (operands.count == 3 && source_starts_with(l->source, expression, "__builtin_choose_expr") &&
        cursor_integer(operands.at[0], &condition))
        return lower_unwrap(l, operands.at[condition ? 1 : 2]);
    return expression;
}

static struct expr *lower_constant(struct lowering *l, CXCursor expression, struct type *type)
{
    int64_t value;
    if (!type_is_integer(type) || !cursor_integer(expression, &value))
        lower_fail(l);
    return expr_int(type, value);
}

static void find_side_effect(CXCursor cursor, void *found)
{
    *(bool *)found |= cursor.kind == CXCursor_CallExpr || cursor.kind == CXCursor_StmtExpr ||
                      cursor.kind == CXCursor_CompoundAssignOperator ||
                      cursor.kind == CXCursor_BinaryOperator ||
                      cursor.kind == CXCursor_UnaryOperator;
}

/* For forms whose value clang can fold while it ignores what else they do. */
static struct expr *lower_plain_constant(struct lowering *l, CXCursor expression, struct type *type)
{
    bool has_operators = false;
    cursor_walk(expression, find_side_effect, &has_operators);
    if (has_operators)
        lower_fail(l);
    return lower_constant(l, expression, type);
}

static struct expr *lower_reference(struct lowering *l, CXCursor reference, struct type *type)
{
    CXCursor declaration = clang_getCursorReferenced(reference);
    if (declaration.kind == CXCursor_EnumConstantDecl)
        return lower_constant(l, reference, type);
    if (declaration.kind != CXCursor_FunctionDecl)
        return lower_load(l, reference);
    struct function *function = symbols_function(l->symbols, declaration);
    if (g_hash_table_contains(l->symbols->unusable, function))
        lower_fail(l);
    return expr_function(function);
}

static bool declares_reserved_name(CXCursor statement)
{
    return statement.kind == CXCursor_DeclStmt &&
           g_str_has_prefix(cursor_name(cursor_children(statement).at[0]), "__");
}

/* ({ statements; last; }) */
static struct expr *lower_statement_expression(struct lowering *l, CXCursor expression, bool used)
{
    CXCursor compound = cursor_children(expression).at[0];
    struct cursors statements = cursor_children(compound);
    CXCursor last = cursors_last(statements);
    if (!l->function || (used && !clang_isExpression(last.kind)))
        lower_fail(l);
    struct expr *result =
        used ? lower_temporary(l, "result", types_convert_value(cursor_type(expression))) : NULL;
    struct position before = l->at;
    l->at.out = lower_emit(l, stmt_block(l->at.loc));
    l->at.in_library_macro |= statements.count && declares_reserved_name(statements.at[0]);
    statements.count -= used;
    lower_sequence(l, compound, statements);
    if (used)
        lower_store(l, result, lower_value(l, last));
    l->at = before;
    return result;
}

static struct expr *lower_cast(struct lowering *l, CXCursor cast, bool used)
{
    CXCursor operand = cursors_last(cursor_operands(cast));
    if (cast.kind == CXCursor_CStyleCastExpr)
        lower_lengths(l, cast, NULL);
    if (used)
        return lower_value(l, operand);
    lower_effects(l, operand);
    return NULL;
}

static struct expr *lower_unexposed(struct lowering *l, CXCursor expression, struct type *type,
                                    bool used)
{
    if (cursor_is_implicit_cast(expression))
        return lower_cast(l, expression, used);
    if (source_starts_with(l->source, expression, "__builtin_types_compatible_p") &&
        cursor_operands(expression).count < 3)
        return lower_constant(l, expression, type);
    struct cursors operands = cursor_operands(expression);
    /* a ?: b shows a three times. */
    if (operands.count == 4 && cursor_begin(operands.at[0]) == cursor_begin(expression) &&
        cursor_begin(operands.at[1]) == cursor_begin(expression))
        return lower_conditional(l, expression, used);
    if (!source_starts_with(l->source, expression, "__builtin_offsetof"))
        lower_fail(l);
    return lower_plain_constant(l, expression, type);
}

/* Without digit separators, and without the suffix that makes it imaginary. */
static struct expr *lower_floating(struct lowering *l, CXCursor literal, struct type *type)
{
    g_auto(GStrv) pieces = g_strsplit_set(source_text(l->source, literal), "'iIjJ", -1);
    g_autofree char *spelling = g_strjoinv("", pieces);
    return expr_float(type, g_intern_string(spelling));
}

static struct expr *lower_imaginary(struct lowering *l, CXCursor literal, struct type *type)
{
    struct type *element = type->fields[0].type;
    return complex_of(l, expr_cast(element, expr_int(type_int(), 0)),
                      lower_floating(l, literal, element));
}

static struct expr *lower_by_kind(struct lowering *l, CXCursor expression, struct type *type,
                                  bool used)
{
    int64_t size;
    switch (expression.kind) {
    case CXCursor_IntegerLiteral:
    case CXCursor_CharacterLiteral:
    case CXCursor_CXXBoolLiteralExpr:
        return lower_constant(l, expression, type);
    case CXCursor_GenericSelectionExpr:
        return lower_plain_constant(l, expression, type);
    case CXCursor_FloatingLiteral:
        return lower_floating(l, expression, type);
    case CXCursor_ImaginaryLiteral:
        return lower_imaginary(l, expression, type);
    case CXCursor_UnaryExpr:
        return cursor_integer(expression, &size) ? expr_int(type, size)
                                                 : lower_variable_sizeof(l, expression);
    case CXCursor_DeclRefExpr:
        return lower_reference(l, expression, type);
    case CXCursor_ArraySubscriptExpr:
    case CXCursor_MemberRefExpr:
    case CXCursor_CompoundLiteralExpr:
    case CXCursor_StringLiteral:
        return lower_load(l, expression);
    case CXCursor_UnaryOperator:
        return lower_unary(l, expression, used);
    case CXCursor_BinaryOperator:
    case CXCursor_CompoundAssignOperator:
        return lower_binary(l, expression, used);
    case CXCursor_ConditionalOperator:
        return lower_conditional(l, expression, used);
    case CXCursor_CallExpr:
        return lower_call(l, expression, used);
    case CXCursor_StmtExpr:
        return lower_statement_expression(l, expression, used);
    case CXCursor_CStyleCastExpr:
        return lower_cast(l, expression, used);
    case CXCursor_UnexposedExpr:
        return lower_unexposed(l, expression, type, used);
    default:
        lower_fail(l);
    }
}

static struct expr *lower_expression(struct lowering *l, CXCursor expression, bool used)
{
    expression = lower_unwrap(l, expression);
    struct type *type = types_convert_value(cursor_type(expression));
    if (type->kind == TYPE_OPAQUE || (used && type->kind == TYPE_VOID) ||
        ++l->at.expression_depth > MOST_EXPRESSION_DEPTH)
        lower_fail(l);
    struct expr *value = lower_by_kind(l, expression, type, used);
    l->at.expression_depth--;
    if (!used)
        return NULL;
    /* The way to a field of an anonymous member is found from the outermost record. */
    if (expression.kind == CXCursor_MemberRefExpr &&
        !types_field_name(clang_getCursorReferenced(expression)))
        return value;
    return lower_convert(l, type, value);
}

struct expr *lower_value(struct lowering *l, CXCursor expression)
{
    return lower_expression(l, expression, true);
}

struct expr *lower_condition(struct lowering *l, CXCursor expression)
{
    struct expr *value = lower_value(l, expression);
    return value->type->is_complex ? complex_convert(l, type_bool(), value) : value;
}

void lower_effects(struct lowering *l, CXCursor expression)
{
    lower_expression(l, expression, false);
}
