/* Declarations in a function: parameters, locals, statics and typedefs. */
#include "compiler/front/lower.h"

#include <string.h>

static struct var *add_local(struct lowering *l, CXCursor declaration)
{
    struct var *var = symbols_new_variable(l->symbols, declaration);
    var->address_taken |= cursor_table_get(l->usage.addressed, declaration) != NULL;
    if (clang_Cursor_getStorageClass(declaration) == CX_SC_Register &&
        !g_hash_table_contains(l->symbols->unusable, var))
        source_drop_register(l->source, declaration);
    cursor_table_set(l->locals, declaration, var);
    return var;
}

static void note_if_unchanging(struct lowering *l, CXCursor declaration, struct var *var)
{
    if (type_is_integer(var->type) && usage_is_stable(&l->usage, declaration))
        g_hash_table_add(l->stable, var);
    CXCursor initializer = clang_Cursor_getVarDeclInitializer(declaration);
    if (var->type->kind == TYPE_ARRAY && !type_holds_pointer(var->type) &&
        !clang_Cursor_isNull(initializer) &&
        (var->is_const || usage_is_table(&l->usage, declaration)))
        lower_initial_values(l, var, initializer);
}

static void read_lengths(struct lowering *l, CXCursor declaration, void *data G_GNUC_UNUSED)
{
    const char *name = cursor_name(declaration);
    if (declaration.kind == CXCursor_TypedefDecl)
        name = arena_printf("(*(%s *)0)", name);
    lower_lengths(l, declaration, *name ? name : NULL);
}

static struct stmt *emit_opaque_declaration(struct lowering *l, CXCursor declaration,
                                            struct var *var)
{
    struct stmt *opaque = lower_emit_opaque(l);
    lower_mentions(l, declaration, opaque->arguments);
    if (var) {
        var->address_taken = true;
        g_ptr_array_add(opaque->arguments, expr_var(var));
    }
    return opaque;
}

static bool evaluate_lengths(struct lowering *l, CXCursor declaration)
{
    if (!types_variable_levels(cursor_type(declaration)) ||
        lower_attempt(l, read_lengths, declaration, NULL))
        return true;
    emit_opaque_declaration(l, declaration, NULL);
    return false;
}

/* The caller of an old-style definition passes a promoted value. */
struct var *lower_parameter(struct lowering *l, CXCursor declaration, struct type *passed)
{
    struct var *var = add_local(l, declaration);
    evaluate_lengths(l, declaration);
    note_if_unchanging(l, declaration, var);
    if (passed == var->type)
        return var;
    struct var *argument = var_new(var->name, passed);
    lower_emit(l, stmt_declare(l->at.loc, var));
    if (type_is_scalar(passed) && type_is_scalar(var->type))
        lower_emit(l, stmt_assign(l->at.loc, expr_var(var), expr_var(argument)));
    else
        emit_opaque_declaration(l, declaration, var);
    return argument;
}

static void lower_static(struct lowering *l, CXCursor declaration)
{
    struct var *var = add_local(l, declaration);
    var->storage = STORAGE_STATIC;
    var->unit = l->source->unit;
    var->declarator_end = source_declarator_end(l->source, declaration);
    if (source_attribute(l->source, declaration, "asm"))
        g_hash_table_add(l->symbols->unusable, var);
    g_ptr_array_add(l->symbols->program->statics, var);
    lower_static_initializer(l, var, declaration);
}

static void initialize(struct lowering *l, CXCursor declaration, void *var)
{
    CXCursor initializer = clang_Cursor_getVarDeclInitializer(declaration);
    if (clang_isVolatileQualifiedType(cursor_type(declaration)))
        lower_fail(l);
    struct stmt *deferred = lower_begin_deferring(l, declaration);
    lower_initializer(l, expr_var(var), initializer);
    lower_end_deferring(l);
    lower_splice(l->at.out, deferred);
}

static void lower_automatic(struct lowering *l, CXCursor declaration, bool has_lengths)
{
    CXType type = cursor_type(declaration);
    struct var *var = add_local(l, declaration);
    struct stmt *declare = stmt_declare(l->at.loc, var);
    if (type.kind == CXType_VariableArray)
        declare->value = has_lengths ? lower_flat_count(l, declaration, type)
                                     : lower_temporary(l, "length", type_index());
    lower_emit(l, declare);

    const char *cleanup = source_attribute(l->source, declaration, "cleanup");
    if (cleanup)
        symbols_escape_words(l->symbols, cleanup, strlen(cleanup));
    bool has_initializer = !clang_Cursor_isNull(clang_Cursor_getVarDeclInitializer(declaration));
    if (cleanup || symbols_alignment(l->symbols, declaration) < 0 ||
        (has_initializer && !lower_attempt(l, initialize, declaration, var)))
        emit_opaque_declaration(l, declaration, var);
    else
        note_if_unchanging(l, declaration, var);
}

void lower_declaration(struct lowering *l, CXCursor declaration)
{
    if (declaration.kind != CXCursor_VarDecl && declaration.kind != CXCursor_TypedefDecl)
        return;
    l->at.loc = cursor_loc(declaration);
    bool has_lengths = evaluate_lengths(l, declaration);
    if (declaration.kind == CXCursor_TypedefDecl ||
        clang_Cursor_hasVarDeclExternalStorage(declaration))
        return;
    if (clang_Cursor_hasVarDeclGlobalStorage(declaration))
        lower_static(l, declaration);
    else
        lower_automatic(l, declaration, has_lengths);
}
