/* Calls, and the compiler's builtins. */
#include "compiler/front/lower.h"
#include "compiler/ir/names.h"

#include <string.h>

#define BUILTIN_PREFIX "__builtin_"

/* These depend on the frame that calls them, or never come back to it. */
static const char frame_functions[] =
    "alloca setjmp _setjmp sigsetjmp __sigsetjmp longjmp _longjmp siglongjmp __longjmp_chk vfork "
    "getcontext setcontext swapcontext backtrace";

/* Builtins that are ordinary functions of their arguments. Those of the second list may also end in
 * f, l or ll. */
static const char plain_builtins[] =
    "abort exit trap unreachable memcpy memmove memset memcmp memchr strlen strcmp strncmp strcpy "
    "strchr printf puts putchar malloc calloc free labs llabs bswap16 bswap32 bswap64 "
    "rotateleft32 rotateleft64 rotateright32 rotateright64 isnan isinf isinf_sign isfinite "
    "isnormal "
    "isgreater isgreaterequal isless islessequal islessgreater isunordered";
static const char numeric_builtins[] =
    "abs clz ctz ffs popcount parity inf huge_val nan signbit fabs copysign sqrt cbrt fmin fmax "
    "floor ceil trunc round rint lrint lround fmod fma sin cos tan atan atan2 exp exp2 log log2 "
    "pow";

static bool is_plain_builtin(const char *name)
{
    if (names_include(plain_builtins, name) || names_include(numeric_builtins, name))
        return true;
    size_t suffix = g_str_has_suffix(name, "ll")
                        ? 2
                        : g_str_has_suffix(name, "l") || g_str_has_suffix(name, "f");
    g_autofree char *stem = g_strndup(name, strlen(name) - suffix);
    return names_include(numeric_builtins, stem);
}

/* The values of the operands from `first` on, each as it was when its turn came. */
static GPtrArray *lower_operands(struct lowering *l, struct cursors operands, int first)
{
    GPtrArray *values = g_ptr_array_new();
    guint *marks = arena_alloc(operands.count * sizeof *marks);
    for (int i = first; i < operands.count; i++) {
        g_ptr_array_add(values, lower_value(l, operands.at[i]));
        marks[i - first] = lower_mark(l);
    }
    for (guint i = values->len; i-- > 0;)
        values->pdata[i] = lower_hold(l, values->pdata[i], marks[i]);
    return values;
}

static struct expr *emit_call(struct lowering *l, struct expr *callee, GPtrArray *arguments,
                              bool used)
{
    struct stmt *call = stmt_new(STMT_CALL, l->at.loc);
    call->value = callee;
    call->arguments = arguments;
    call->target = used ? lower_temporary(l, "result", callee->type->element->element) : NULL;
    return lower_emit(l, call)->target;
}

/* Some builtins take any type, so there is one function for each signature in use. */
struct expr *lower_builtin_call(struct lowering *l, const char *name, struct type *result,
                                GPtrArray *arguments, bool used)
{
    struct type **parameters = arena_alloc(arguments->len * sizeof *parameters);
    FOR_EACH(struct expr, argument, arguments)
        parameters[argument_at] = argument->type;
    struct type *type = types_function(result, (int)arguments->len, parameters, false, true);
    const char *key = arena_printf("%s %d", name, type->id);
    struct function *function = g_hash_table_lookup(l->symbols->functions, key);
    if (!function) {
        function = function_new(name, type);
        function->symbol = name;
        function->no_return =
            names_include("abort exit trap unreachable", name + strlen(BUILTIN_PREFIX));
        g_hash_table_insert(l->symbols->functions, (char *)key, function);
        g_ptr_array_add(l->symbols->program->functions, function);
    }
    return emit_call(l, expr_function(function), arguments, used);
}

static struct expr *lower_builtin(struct lowering *l, CXCursor call, const char *name, bool used)
{
    struct cursors operands = cursor_operands(call);
    struct type *type = types_convert(cursor_type(call));
    const char *stem = name + strlen(BUILTIN_PREFIX);
    int64_t value;
    if (names_include("expect expect_with_probability unpredictable assume_aligned prefetch", stem))
        return lower_operands(l, operands, 1)->pdata[0];
    /* The optimizer may yet find a constant where the parser saw none. */
    if (g_str_equal(stem, "constant_p") && cursor_integer(call, &value) && value)
        return expr_int(type, value);
    /* In toupper and the like, both answers lead to one result. */
    if (g_str_equal(stem, "constant_p") && l->at.in_library_macro)
        return expr_int(type, 0);
    if (g_str_equal(stem, "complex"))
        return complex_call(l, stem, lower_operands(l, operands, 1));
    if (!is_plain_builtin(stem))
        lower_fail(l);
    return lower_builtin_call(l, name, type, lower_operands(l, operands, 1), used);
}

static bool passed_alike(const struct type *a, const struct type *b)
{
    return a == b || (a->kind == b->kind && a->size == b->size &&
                      (a->kind == TYPE_POINTER || a->kind == TYPE_INT));
}

/* Without a prototype, or between files that disagree, the arguments may not fit the callee. */
static void fit_arguments(struct lowering *l, const struct type *callee, GPtrArray *arguments)
{
    if (type_holds_opaque(callee->element) || arguments->len < callee->count ||
        (arguments->len > callee->count && callee->has_prototype && !callee->is_variadic))
        lower_fail(l);
    FOR_EACH(struct expr, argument, arguments) {
        struct type *wanted =
            argument_at < callee->count ? callee->parameters[argument_at] : argument->type;
        if (type_holds_opaque(wanted) || !passed_alike(wanted, argument->type))
            lower_fail(l);
        arguments->pdata[argument_at] = lower_convert(l, wanted, argument);
    }
}

static bool has_plain_convention(CXCursor callee)
{
    CXType type = cursor_type(callee);
    type = type.kind == CXType_Pointer ? types_inner(type) : type;
    return clang_getFunctionTypeCallingConv(type) == CXCallingConv_C &&
           !strstr(cursor_string(clang_getTypeSpelling(type)), "((regparm");
}

struct expr *lower_call(struct lowering *l, CXCursor call, bool used)
{
    struct cursors operands = cursor_operands(call);
    CXCursor declaration = clang_getCursorReferenced(call);
    if (declaration.kind == CXCursor_FunctionDecl) {
        const char *name = cursor_name(declaration);
        if (g_str_has_prefix(name, BUILTIN_PREFIX))
            return lower_builtin(l, call, name, used);
        if (names_include(frame_functions, name) ||
            source_attribute(l->source, declaration, "returns_twice"))
            lower_fail(l);
    }
    if (cursor_is_intrinsic(operands.at[0]) || !has_plain_convention(operands.at[0]))
        lower_fail(l);

    GPtrArray *arguments = lower_operands(l, operands, 0);
    struct expr *callee = g_ptr_array_remove_index(arguments, 0);
    if (callee->kind == EXPR_CAST && callee->operands[0]->kind == EXPR_FUNCTION)
        callee = callee->operands[0];
    const struct type *type = callee->type->element;
    bool takes_nothing =
        callee->kind == EXPR_FUNCTION && callee->function->unit && !type->has_prototype;
    if ((takes_nothing && arguments->len) ||
        !passed_alike(type->element, types_convert(cursor_type(call))))
        lower_fail(l);
    fit_arguments(l, type, arguments);
    bool is_library = declaration.kind == CXCursor_FunctionDecl && callee->kind == EXPR_FUNCTION &&
                      clang_Cursor_isNull(clang_getCursorDefinition(declaration));
    struct expr *value = is_library ? complex_call(l, callee->function->name, arguments) : NULL;
    return value ? value : emit_call(l, callee, arguments, used);
}
