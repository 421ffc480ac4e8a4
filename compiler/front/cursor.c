#include "compiler/front/cursor.h"

static enum CXChildVisitResult collect(CXCursor cursor, CXCursor parent G_GNUC_UNUSED, void *array)
{
    g_array_append_val(array, cursor);
    return CXChildVisit_Continue;
}

struct cursors cursor_children(CXCursor cursor)
{
    g_autoptr(GArray) found = g_array_sized_new(false, false, sizeof(CXCursor), 4);
    clang_visitChildren(cursor, collect, found);
    return (struct cursors){ found->len, arena_copy(found->data, found->len * sizeof(CXCursor)) };
}

struct cursors cursor_operands(CXCursor cursor)
{
    struct cursors children = cursor_children(cursor), operands = { 0, children.at };
    for (int i = 0; i < children.count; i++)
        if (clang_isExpression(children.at[i].kind))
            operands.at[operands.count++] = children.at[i];
    return operands;
}

CXCursor cursors_last(struct cursors cursors)
{
    return cursors.count ? cursors.at[cursors.count - 1] : clang_getNullCursor();
}

struct walk {
    cursor_visitor *visit;
    void *data;
};

static enum CXChildVisitResult walk_one(CXCursor cursor, CXCursor parent G_GNUC_UNUSED, void *data)
{
    struct walk *walk = data;
    walk->visit(cursor, walk->data);
    return CXChildVisit_Recurse;
}

void cursor_walk(CXCursor cursor, cursor_visitor *visit, void *data)
{
    visit(cursor, data);
    clang_visitChildren(cursor, walk_one, &(struct walk){ visit, data });
}

const char *cursor_string(CXString string)
{
    const char *text = clang_getCString(string);
    text = g_intern_string(text ? text : "");
    clang_disposeString(string);
    return text;
}

const char *cursor_name(CXCursor cursor)
{
    return cursor_string(clang_getCursorSpelling(cursor));
}

CXType cursor_type(CXCursor cursor)
{
    return clang_getCanonicalType(clang_getCursorType(cursor));
}

static int offset_of(CXSourceLocation location)
{
    unsigned offset;
    clang_getFileLocation(location, NULL, NULL, NULL, &offset);
    return (int)offset;
}

int cursor_begin(CXCursor cursor)
{
    return offset_of(clang_getRangeStart(clang_getCursorExtent(cursor)));
}

int cursor_end(CXCursor cursor)
{
    return offset_of(clang_getRangeEnd(clang_getCursorExtent(cursor)));
}

int cursor_name_end(CXCursor declaration)
{
    return offset_of(clang_getRangeEnd(clang_Cursor_getSpellingNameRange(declaration, 0, 0)));
}

struct srcloc cursor_loc(CXCursor cursor)
{
    CXString file;
    unsigned line, column;
    clang_getPresumedLocation(clang_getCursorLocation(cursor), &file, &line, &column);
    return (struct srcloc){ cursor_string(file), (int)line, (int)column };
}

/* va_arg is unexposed and has one operand too, but more text than that operand. */
bool cursor_is_implicit_cast(CXCursor cursor)
{
    if (cursor.kind != CXCursor_UnexposedExpr)
        return false;
    struct cursors children = cursor_children(cursor);
    return children.count == 1 && clang_isExpression(children.at[0].kind) &&
           clang_equalRanges(clang_getCursorExtent(cursor), clang_getCursorExtent(children.at[0]));
}

bool cursor_is_intrinsic(CXCursor callee)
{
    callee = cursor_unwrap(callee);
    return cursor_is_implicit_cast(callee) ? cursor_is_intrinsic(cursor_operands(callee).at[0])
                                           : cursor_type(callee).kind == CXType_Unexposed;
}

CXCursor cursor_unwrap(CXCursor cursor)
{
    while (cursor.kind == CXCursor_ParenExpr ||
           (cursor.kind == CXCursor_UnaryOperator &&
            clang_getCursorUnaryOperatorKind(cursor) == CXUnaryOperator_Extension))
        cursor = cursors_last(cursor_operands(cursor));
    return cursor;
}

bool cursor_integer(CXCursor cursor, int64_t *value)
{
    CXEvalResult result = clang_Cursor_Evaluate(cursor);
    if (!result)
        return false;
    bool is_integer = clang_EvalResult_getKind(result) == CXEval_Int;
    if (is_integer)
        *value = clang_EvalResult_getAsLongLong(result);
    clang_EvalResult_dispose(result);
    return is_integer;
}

static guint hash_cursor(const void *cursor)
{
    return clang_hashCursor(*(const CXCursor *)cursor);
}

/* A label that is reached through a goto differs from the label itself in its parent alone. */
static gboolean equal_cursors(const void *first, const void *second)
{
    const CXCursor *a = first, *b = second;
    if (a->kind == CXCursor_LabelStmt && b->kind == CXCursor_LabelStmt)
        return cursor_begin(*a) == cursor_begin(*b);
    return clang_equalCursors(*a, *b) != 0;
}

GHashTable *cursor_table_new(void)
{
    return g_hash_table_new_full(hash_cursor, equal_cursors, g_free, NULL);
}

void cursor_table_set(GHashTable *table, CXCursor key, void *value)
{
    g_hash_table_insert(table, g_memdup2(&key, sizeof key), value);
}

void *cursor_table_get(GHashTable *table, CXCursor key)
{
    return g_hash_table_lookup(table, &key);
}
