/* Whole definitions, and what all parts of lowering share. */
#include "compiler/front/lower.h"

#include <string.h>

/* The body of such a function does not say all that it does, or how it must be compiled. */
#define OPAQUE_ATTRIBUTES                                                                          \
    "target target_clones target_version cpu_specific cpu_dispatch naked interrupt optimize "      \
    "optnone"

struct stmt *lower_emit(struct lowering *l, struct stmt *stmt)
{
    block_append(l->at.out, stmt);
    return stmt;
}

struct stmt *lower_switch_to(struct lowering *l, struct stmt *block)
{
    struct stmt *previous = l->at.out;
    l->at.out = block;
    return previous;
}

void lower_splice(struct stmt *into, const struct stmt *block)
{
    FOR_EACH_STMT(child, block)
        block_append(into, child);
}

struct expr *lower_temporary(struct lowering *l, const char *name, struct type *type)
{
    struct var *var = var_new(name, type);
    lower_emit(l, stmt_declare(l->at.loc, var));
    return expr_var(var);
}

_Noreturn void lower_fail(struct lowering *l)
{
    longjmp(*l->at.on_failure, 1);
}

bool lower_attempt(struct lowering *l, lowering_step *step, CXCursor cursor, void *data)
{
    const struct position before = l->at;
    GPtrArray *const loops = l->symbols->program->loops;
    const guint loop_count = loops->len;
    struct stmt *const made = stmt_block(before.loc);
    jmp_buf on_failure;
    if (setjmp(on_failure)) {
        l->at = before;
        g_ptr_array_set_size(loops, (int)loop_count);
        return false;
    }
    l->at.on_failure = &on_failure;
    l->at.out = made;
    step(l, cursor, data);
    l->at = before;
    lower_splice(before.out, made);
    return true;
}

struct var *lower_variable(struct lowering *l, CXCursor declaration)
{
    if (clang_getCursorLinkage(declaration) != CXLinkage_NoLinkage)
        return symbols_variable(l->symbols, declaration);
    return cursor_table_get(l->locals, declaration);
}

struct mentioning {
    struct lowering *l;
    GPtrArray *mentions;
    GHashTable *seen;
    int begin, end; /* of the text; locals that are declared in it are its own affair */
};

static struct expr *mentioned_by(const struct mentioning *mentioning, CXCursor reference)
{
    struct lowering *l = mentioning->l;
    CXCursor declaration = clang_getCursorReferenced(reference);
    if (declaration.kind == CXCursor_FunctionDecl)
        return cursor_is_intrinsic(reference)
                   ? NULL
                   : expr_function(symbols_function(l->symbols, declaration));
    if (declaration.kind != CXCursor_VarDecl && declaration.kind != CXCursor_ParmDecl)
        return NULL;
    struct var *var = lower_variable(l, declaration);
    if (!var || (var->storage == STORAGE_LOCAL && cursor_begin(declaration) >= mentioning->begin &&
                 cursor_end(declaration) <= mentioning->end))
        return NULL;
    var->address_taken = true;
    return expr_var(var);
}

static void note_mention(CXCursor cursor, void *data)
{
    struct mentioning *mentioning = data;
    struct lowering *l = mentioning->l;
    const char *words = NULL;
    if (cursor.kind == CXCursor_GCCAsmStmt)
        words = source_text(l->source, cursor);
    else if (cursor.kind == CXCursor_VarDecl)
        words = source_attribute(l->source, cursor, "cleanup");
    if (words)
        symbols_escape_words(l->symbols, words, strlen(words));
    const char *code = cursor.kind == CXCursor_DeclRefExpr ? cursor_name(cursor) : words;
    if (code && (strstr(code, "ldmxcsr") || g_str_equal(code, "_mm_setcsr")))
        l->symbols->program->loads_float_control = true;

    struct expr *named =
        cursor.kind == CXCursor_DeclRefExpr ? mentioned_by(mentioning, cursor) : NULL;
    if (named && g_hash_table_add(mentioning->seen, named))
        g_ptr_array_add(mentioning->mentions, named);
}

void lower_mentions(struct lowering *l, CXCursor cursor, GPtrArray *mentions)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct mentioning mentioning = { l, mentions, seen, cursor_begin(cursor), cursor_end(cursor) };
    cursor_walk(cursor, note_mention, &mentioning);
}

struct stmt *lower_emit_opaque(struct lowering *l)
{
    return lower_emit(l, stmt_new(STMT_OPAQUE, l->at.loc));
}

static struct lowering begin_lowering(struct symbols *symbols, CXCursor definition)
{
    struct srcloc loc = cursor_loc(definition);
    return (struct lowering){
        .symbols = symbols,
        .source = symbols->source,
        .locals = cursor_table_new(),
        .lengths = cursor_table_new(),
        .stable = g_hash_table_new(NULL, NULL),
        .at = { .out = stmt_block(loc), .loc = loc },
    };
}

static void end_lowering(struct lowering *l)
{
    g_hash_table_unref(l->locals);
    g_hash_table_unref(l->lengths);
    g_hash_table_unref(l->stable);
}

/* For a definition that the program keeps to itself, or may not use. */
static void let_mentions_escape(struct lowering *l, CXCursor definition)
{
    g_autoptr(GPtrArray) mentions = g_ptr_array_new();
    lower_mentions(l, definition, mentions);
    FOR_EACH(struct expr, named, mentions) {
        if (named->kind == EXPR_VAR)
            named->var->escapes = true;
        else
            named->function->escapes = true;
    }
}

static CXCursor body_of(CXCursor definition)
{
    struct cursors children = cursor_children(definition);
    while (children.count && cursors_last(children).kind != CXCursor_CompoundStmt)
        children.count--;
    return cursors_last(children);
}

static void read_function(struct lowering *l, CXCursor definition)
{
    struct function *function = l->function;
    struct stmt *prologue = l->at.scope = l->at.out;
    for (int i = 0; i < function->type->count; i++)
        g_ptr_array_add(function->parameters,
                        lower_parameter(l, clang_Cursor_getArgument(definition, i),
                                        function->type->parameters[i]));
    CXCursor text = body_of(definition);
    if (l->source->obstacle) {
        lower_mentions(l, text, lower_emit_opaque(l)->arguments);
        lower_note_loops(l, text, arena_printf("its file uses %s", l->source->obstacle));
        function->body = prologue;
        return;
    }
    struct stmt *body = lower_body(l, stmt_block(l->at.loc), text);
    if (g_strcmp0(function->symbol, "main") == 0 && function->type->element == type_int()) {
        struct stmt *success = stmt_new(STMT_RETURN, l->at.loc);
        success->value = expr_int(type_int(), 0);
        block_append(body, success);
    }
    function->body = prologue->children->len ? prologue : body;
    if (function->body == prologue)
        block_append(prologue, body);
}

/* Calls to a definition that the linker or loader may replace must assume nothing of it. Its loops
 * are still worth having, so the body goes to a second function that only unknown code calls. */
static struct function *holder_of_body(struct symbols *symbols, CXCursor definition)
{
    struct function *named = symbols_function(symbols, definition);
    if (named->unit == symbols->source->unit && symbols_is_final(symbols, definition))
        return named;
    struct function *holder = function_new(named->name, types_convert(cursor_type(definition)));
    holder->loc = cursor_loc(definition);
    holder->unit = symbols->source->unit;
    holder->symbol = named->symbol;
    holder->escapes = true;
    g_ptr_array_add(symbols->program->functions, holder);
    return holder;
}

void lower_function(struct symbols *symbols, CXCursor definition)
{
    struct lowering l = begin_lowering(symbols, definition);
    l.function = holder_of_body(symbols, definition);
    if (l.function->body || l.function->type->count != clang_Cursor_getNumArguments(definition) ||
        clang_Cursor_isNull(body_of(definition)) ||
        source_attribute(l.source, definition, OPAQUE_ATTRIBUTES)) {
        let_mentions_escape(&l, definition);
        lower_note_loops(&l, definition, "an attribute of its function fixes how that is compiled");
    } else {
        l.usage = usage_find(definition);
        read_function(&l, definition);
        usage_free(&l.usage);
    }
    end_lowering(&l);
}

void lower_file_variable(struct symbols *symbols, CXCursor definition)
{
    struct lowering l = begin_lowering(symbols, definition);
    struct var *var = symbols_variable(symbols, definition);
    if (!symbols_is_final(symbols, definition)) {
        let_mentions_escape(&l, definition);
        var->escapes = true;
        if (!var->initial && !var->mentions)
            var->mentions = g_ptr_array_new();
    } else if (var->unit == l.source->unit) {
        lower_static_initializer(&l, var, definition);
    }
    end_lowering(&l);
}
