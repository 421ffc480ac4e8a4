#include "compiler/front/usage.h"

#include "compiler/front/types.h"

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

static void count_other_use(struct usage *usage, CXCursor reference, int change)
{
    if (reference.kind != CXCursor_DeclRefExpr || !types_is_array(cursor_type(reference)))
        return;
    CXCursor array = clang_getCursorReferenced(reference);
    int count = GPOINTER_TO_INT(cursor_table_get(usage->other_uses, array));
    cursor_table_set(usage->other_uses, array, GINT_TO_POINTER(count + change));
}

/* An element is read where clang converts a[i][j] from an lvalue. */
static void note_conversion(struct usage *usage, CXCursor conversion)
{
    CXCursor part = cursor_unwrap(cursors_last(cursor_operands(conversion)));
    if (part.kind != CXCursor_ArraySubscriptExpr || types_is_array(cursor_type(part)) ||
        !cursor_is_implicit_cast(conversion))
        return;
    while (part.kind == CXCursor_ArraySubscriptExpr || cursor_is_implicit_cast(part))
        part = cursor_unwrap(cursor_operands(part).at[0]);
    count_other_use(usage, part, -1);
}

static void note(CXCursor cursor, void *data)
{
    struct usage *usage = data;
    if (clang_isDeclaration(cursor.kind) && cursor.kind != CXCursor_FieldDecl) {
        char *name = (char *)cursor_name(cursor);
        int count = GPOINTER_TO_INT(g_hash_table_lookup(usage->declarations, name));
        g_hash_table_insert(usage->declarations, name, GINT_TO_POINTER(count + 1));
    } else if (cursor.kind == CXCursor_DeclRefExpr) {
        count_other_use(usage, cursor, 1);
    } else if (cursor.kind == CXCursor_UnexposedExpr) {
        note_conversion(usage, cursor);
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
    struct usage usage = {
        .assigned = cursor_table_new(),
        .addressed = cursor_table_new(),
        .declarations = g_hash_table_new(NULL, NULL),
        .other_uses = cursor_table_new(),
        .labels = cursor_table_new(),
    };
    cursor_walk(function, note, &usage);
    return usage;
}

void usage_free(struct usage *usage)
{
    g_hash_table_unref(usage->assigned);
    g_hash_table_unref(usage->addressed);
    g_hash_table_unref(usage->declarations);
    g_hash_table_unref(usage->other_uses);
    g_hash_table_unref(usage->labels);
}

bool usage_is_stable(const struct usage *usage, CXCursor declaration)
{
    return !cursor_table_get(usage->assigned, declaration) &&
           !cursor_table_get(usage->addressed, declaration) &&
           GPOINTER_TO_INT(g_hash_table_lookup(usage->declarations, cursor_name(declaration))) == 1;
}

bool usage_is_table(const struct usage *usage, CXCursor declaration)
{
    return !cursor_table_get(usage->other_uses, declaration);
}
