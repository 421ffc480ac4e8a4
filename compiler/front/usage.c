#include "compiler/front/usage.h"

static void add_named_variable(GHashTable *set, CXCursor operand)
{
    operand = cursor_unwrap(operand);
    if (operand.kind == CXCursor_DeclRefExpr)
        cursor_table_set(set, clang_getCursorReferenced(operand), set);
}

static void add_any_variable(CXCursor cursor, void *set)
{
    if (cursor.kind == CXCursor_DeclRefExpr)
        add_named_variable(set, cursor);
}

/* An operand that the IR does not see into may hand any variable in it on as an lvalue. */
static void add_operand(GHashTable *set, CXCursor operator)
{
    CXCursor operand = cursor_unwrap(cursor_operands(operator).at[0]);
    if (operand.kind == CXCursor_GenericSelectionExpr || operand.kind == CXCursor_UnexposedExpr ||
        (operand.kind == CXCursor_UnaryOperator &&
         clang_getCursorUnaryOperatorKind(operand) != CXUnaryOperator_Deref))
        cursor_walk(operand, add_any_variable, set);
    else
        add_named_variable(set, operand);
}

static struct label_usage *label_usage(struct usage *usage, CXCursor reference)
{
    CXCursor label = clang_getCursorReferenced(reference);
    struct label_usage *found = cursor_table_get(usage->labels, label);
    if (!found) {
        found = NEW(struct label_usage);
        found->first_goto = G_MAXINT;
        cursor_table_set(usage->labels, label, found);
    }
    return found;
}

static void note_unary(struct usage *usage, CXCursor cursor)
{
    switch (clang_getCursorUnaryOperatorKind(cursor)) {
    case CXUnaryOperator_AddrOf:
        add_operand(usage->addressed, cursor);
        break;
    case CXUnaryOperator_PostInc:
    case CXUnaryOperator_PostDec:
    case CXUnaryOperator_PreInc:
    case CXUnaryOperator_PreDec:
        add_operand(usage->assigned, cursor);
        break;
    default:
        break;
    }
}

static void note(CXCursor cursor, void *data)
{
    struct usage *usage = data;
    if (clang_isDeclaration(cursor.kind) && cursor.kind != CXCursor_FieldDecl) {
        char *name = (char *)cursor_name(cursor);
        int count = GPOINTER_TO_INT(g_hash_table_lookup(usage->declarations, name));
        g_hash_table_insert(usage->declarations, name, GINT_TO_POINTER(count + 1));
    } else if (cursor.kind == CXCursor_UnaryOperator) {
        note_unary(usage, cursor);
    } else if (cursor.kind == CXCursor_CompoundAssignOperator ||
               (cursor.kind == CXCursor_BinaryOperator &&
                clang_getCursorBinaryOperatorKind(cursor) == CXBinaryOperator_Assign)) {
        add_operand(usage->assigned, cursor);
    } else if (cursor.kind == CXCursor_GCCAsmStmt) {
        cursor_walk(cursor, add_any_variable, usage->addressed);
    } else if (cursor.kind == CXCursor_GotoStmt) {
        struct label_usage *label = label_usage(usage, cursor_children(cursor).at[0]);
        label->first_goto = MIN(label->first_goto, cursor_begin(cursor));
        label->last_goto = MAX(label->last_goto, cursor_begin(cursor));
    } else if (cursor.kind == CXCursor_AddrLabelExpr) {
        label_usage(usage, cursor_children(cursor).at[0])->address_taken = true;
    }
}

struct usage usage_find(CXCursor function)
{
    struct usage usage = { cursor_table_new(), cursor_table_new(), g_hash_table_new(NULL, NULL),
                           cursor_table_new() };
    cursor_walk(function, note, &usage);
    return usage;
}

void usage_free(struct usage *usage)
{
    g_hash_table_unref(usage->assigned);
    g_hash_table_unref(usage->addressed);
    g_hash_table_unref(usage->declarations);
    g_hash_table_unref(usage->labels);
}

bool usage_is_stable(const struct usage *usage, CXCursor declaration)
{
    return !cursor_table_get(usage->assigned, declaration) &&
           !cursor_table_get(usage->addressed, declaration) &&
           GPOINTER_TO_INT(g_hash_table_lookup(usage->declarations, cursor_name(declaration))) == 1;
}
