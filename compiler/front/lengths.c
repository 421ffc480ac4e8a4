/* The lengths of variable-length arrays.
 *
 *     double a[n][m + 1];  ...  a[i][j]
 *
 * is a flat array of n * (m + 1) doubles, and a[i * (m + 1) + j]. A length that may change later is
 * frozen in a variable. libclang does not tie a type to its length expressions, so an expression is
 * traced back to the declaration or cast that its type comes from. */
#include "compiler/front/lower.h"
#include "compiler/ir/names.h"

#include <string.h>

struct lengths {
    int count;
    struct expr *at[]; /* outermost first; NULL for the level that a parameter loses */
};

static bool is_unstable(struct expr *expr, void *data)
{
    struct lowering *l = data;
    if (expr->kind == EXPR_VAR)
        return !g_hash_table_contains(l->stable, expr->var);
    return expr_is_lvalue(expr);
}

/* `array` spells an object of the array's type. */
static struct expr *freeze(struct lowering *l, struct expr *length, const char *array)
{
    length = expr_cast(type_index(), length);
    if (!expr_any(length, is_unstable, l))
        return length;
    struct expr *frozen = block_let(l->at.out, "length", length);
    if (array)
        frozen->var->spelling =
            arena_printf("(sizeof %s[0] ? sizeof %s / sizeof %s[0] : 0)", array, array, array);
    return frozen;
}

/* The size expressions as written, innermost first. */
static struct cursors written_sizes(CXCursor owner)
{
    struct cursors sizes = cursor_operands(owner);
    if (owner.kind == CXCursor_CStyleCastExpr ||
        (owner.kind == CXCursor_VarDecl &&
         !clang_Cursor_isNull(clang_Cursor_getVarDeclInitializer(owner))))
        sizes.count--;
    return sizes;
}

static struct lengths *lengths_of_owner(struct lowering *l, CXCursor owner)
{
    struct lengths *lengths = cursor_table_get(l->lengths, owner);
    if (!lengths)
        lower_fail(l);
    return lengths;
}

static struct lengths *lengths_of_typedef(struct lowering *l, CXCursor owner)
{
    struct cursors children = cursor_children(owner);
    for (int i = 0; i < children.count; i++)
        if (children.at[i].kind == CXCursor_TypeRef)
            return lengths_of_owner(l, clang_getCursorReferenced(children.at[i]));
    lower_fail(l);
}

static struct expr *length_from_end(struct lowering *l, const struct lengths *lengths, int levels)
{
    if (levels > lengths->count || !lengths->at[lengths->count - levels])
        lower_fail(l);
    return lengths->at[lengths->count - levels];
}

void lower_lengths(struct lowering *l, CXCursor owner, const char *spelling)
{
    CXType type = cursor_type(owner);
    int levels = types_variable_levels(type);
    if (!levels)
        return;
    struct lengths *lengths = arena_alloc(sizeof *lengths + levels * sizeof(struct expr *));
    struct cursors sizes = written_sizes(owner);
    for (bool is_lost = owner.kind == CXCursor_ParmDecl; lengths->count < levels; is_lost = false) {
        int64_t constant;
        if (type.kind == CXType_VariableArray) {
            struct expr *length = sizes.count > 0 ? lower_value(l, sizes.at[--sizes.count])
                                                  : length_from_end(l, lengths_of_typedef(l, owner),
                                                                    levels - lengths->count);
            if (!type_is_integer(length->type))
                lower_fail(l);
            lengths->at[lengths->count++] = is_lost ? NULL : freeze(l, length, spelling);
        } else if (type.kind == CXType_ConstantArray && sizes.count > 0) {
            CXCursor size = sizes.at[--sizes.count];
            if (!cursor_integer(size, &constant) || constant != clang_getArraySize(type))
                lower_fail(l);
        }
        type = types_inner(type);
        spelling = spelling ? arena_printf("%s[0]", spelling) : NULL;
    }
    cursor_table_set(l->lengths, owner, lengths);
}

static struct lengths *lengths_of(struct lowering *l, CXCursor cursor)
{
    if (clang_isDeclaration(cursor.kind) || cursor.kind == CXCursor_CStyleCastExpr)
        return lengths_of_owner(l, cursor);
    if (cursor.kind == CXCursor_DeclRefExpr)
        return lengths_of_owner(l, clang_getCursorReferenced(cursor));
    struct cursors operands = cursor_operands(cursor);
    if (cursor.kind == CXCursor_BinaryOperator &&
        clang_getCursorBinaryOperatorKind(cursor) == CXBinaryOperator_Comma)
        return lengths_of(l, operands.at[1]);
    if (cursor.kind == CXCursor_ParenExpr || cursor.kind == CXCursor_UnaryOperator ||
        cursor.kind == CXCursor_BinaryOperator || cursor.kind == CXCursor_CompoundAssignOperator ||
        cursor.kind == CXCursor_ArraySubscriptExpr || cursor_is_implicit_cast(cursor))
        for (int i = 0; i < operands.count; i++)
            if (types_variable_levels(cursor_type(operands.at[i])))
                return lengths_of(l, operands.at[i]);
    lower_fail(l);
}

struct expr *lower_flat_count(struct lowering *l, CXCursor cursor, CXType array)
{
    struct expr *count = expr_int(type_index(), 1);
    for (; array.kind == CXType_VariableArray; array = types_inner(array))
        count = expr_binary(
            OP_MUL, count, length_from_end(l, lengths_of(l, cursor), types_variable_levels(array)));
    return count;
}

/* The size of a type that is spelled with names and stars alone; or 0. */
static int64_t spelled_size(const char *text, struct cursors children)
{
    g_auto(GStrv) words = g_strsplit_set(text, " \t\r\n", 0);
    static const struct {
        const char *words;
        int bytes;
    } SIZES[] = { { "char _Bool", 1 }, { "short", 2 }, { "float", 4 }, { "double", 8 } };
    if (strchr(text, '*'))
        return type_address()->size;
    if (children.count && children.at[0].kind == CXCursor_TypeRef && !strstr(text, "_Atomic"))
        return MAX(clang_Type_getSizeOf(cursor_type(children.at[0])), 0);
    int64_t bytes = 0, longs = 0;
    for (char **word = words; *word; word++) {
        bool is_known = !**word || names_include("const volatile signed unsigned int long", *word);
        longs += g_str_equal(*word, "long");
        for (size_t i = 0; i < G_N_ELEMENTS(SIZES); i++)
            if (**word && names_include(SIZES[i].words, *word)) {
                bytes = SIZES[i].bytes;
                is_known = true;
            }
        if (!is_known)
            return 0;
    }
    return bytes ? (longs ? 0 : bytes) : longs == 2 ? 8 : longs ? type_address()->size : 4;
}

/* libclang shows only the lengths in sizeof(double[n][m]), so the rest comes from its text. */
static struct expr *sizeof_spelled_array(struct lowering *l, CXCursor expression)
{
    const char *text = l->source->unit->text;
    int at = source_next_token(l->source, cursor_begin(expression) + (int)strlen("sizeof"));
    if (text[at++] != '(')
        lower_fail(l);
    struct cursors children = cursor_children(expression);
    int spelled = (int)strcspn(text + at, "[(){");
    int64_t bytes = spelled_size(arena_printf("%.*s", spelled, text + at), children);
    struct expr *size = expr_int(type_index(), bytes);
    for (at += spelled; bytes && text[at] == '[';) {
        int begin = source_next_token(l->source, at + 1), i = 0;
        while (i < children.count &&
               !(clang_isExpression(children.at[i].kind) && cursor_begin(children.at[i]) == begin))
            i++;
        struct expr *length = i < children.count ? lower_value(l, children.at[i]) : NULL;
        at = length ? source_next_token(l->source, cursor_end(children.at[i])) : at;
        if (!length || !type_is_integer(length->type) || text[at] != ']')
            lower_fail(l);
        size = expr_binary(OP_MUL, size,
                           block_let(l->at.out, "length", expr_cast(type_index(), length)));
        at = source_next_token(l->source, at + 1);
    }
    if (!bytes || at + 1 != cursor_end(expression))
        lower_fail(l);
    return size;
}

struct expr *lower_variable_sizeof(struct lowering *l, CXCursor expression)
{
    struct cursors children = cursor_children(expression);
    if (!source_starts_with(l->source, expression, "sizeof"))
        lower_fail(l);
    if (children.count != 1 || cursor_type(children.at[0]).kind != CXType_VariableArray)
        return sizeof_spelled_array(l, expression);
    CXCursor operand = children.at[0];
    if (operand.kind == CXCursor_TypeRef)
        operand = clang_getCursorReferenced(operand);
    else if (cursor_end(operand) == cursor_end(expression))
        lower_place(l, operand);
    if (cursor_end(children.at[0]) + (children.at[0].kind == CXCursor_TypeRef) !=
        cursor_end(expression))
        lower_fail(l);
    CXType array = cursor_type(operand);
    return expr_binary_int(OP_MUL, lower_flat_count(l, operand, array),
                           types_convert(array)->element->size);
}
