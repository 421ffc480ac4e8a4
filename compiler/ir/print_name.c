/* The names in a printed file, and the declarations of what it does not define. */
#include "compiler/ir/print_internal.h"

#include <string.h>

enum { COPIED_ELEMENTS_MAX = 1024 };

/* Keywords of gnu99, predefined macros, and what the runtime's and the boards' headers define. */
static bool is_reserved(const char *name)
{
    static GRegex *reserved;
    if (!reserved)
        reserved = g_regex_new(
            "^(_|weft|WEFT|mfc_|spu_|spe_|si_|vec_)|_t$|^[A-Z][A-Z0-9_]{2,}$|^(asm|typeof|inline|"
            "restrict|bool|true|false|vector|pixel|qword|linux|unix|i386|powerpc|errno|stdin|"
            "stdout|stderr|offsetof|auto|break|case|char|const|continue|default|do|double|else|"
            "enum|extern|float|for|goto|if|int|long|register|return|short|signed|sizeof|static|"
            "struct|switch|typedef|union|unsigned|void|volatile|while)$",
            G_REGEX_RAW, 0, NULL);
    return g_regex_match(reserved, name, 0, NULL);
}

static bool is_reserved_in_opencl(const char *name)
{
    return g_regex_match_simple(
        "^(cl|CL)|_pipe$|^(global|local|constant|private|generic|kernel|half|"
        "pipe|read_only|write_only|read_write|vec_step|as_.*|kernel_exec)$",
        name, G_REGEX_RAW, 0);
}

/* Letters, digits and inner underscores only, and not one of the emitters' names. */
static const char *plain_name(const char *wanted)
{
    g_autofree char *name = g_strdup(wanted ? wanted : "");
    g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    size_t length = strlen(name);
    while (length > 0 && name[length - 1] == '_')
        name[--length] = '\0';
    const char *start = name + strspn(name, "_");
    bool needs_prefix = !g_ascii_isalpha(*start) || g_ascii_strncasecmp(start, "weft", 4) == 0;
    return arena_printf("%s%s", needs_prefix ? "v" : "", start);
}

const char *print_unique_name(struct printer *printer, const char *wanted, bool file_scope)
{
    const char *base = plain_name(wanted);
    int uses = GPOINTER_TO_INT(g_hash_table_lookup(printer->taken, base));
    const char *name = base;
    while (g_hash_table_contains(printer->taken, name))
        name = arena_printf("%s_%d", base, ++uses);
    g_hash_table_insert(printer->taken, (char *)name, GINT_TO_POINTER(1));
    g_hash_table_insert(printer->taken, (char *)base, GINT_TO_POINTER(MAX(uses, 1)));
    if (printer->style != PRINT_EXACT)
        return name;
    /* Local names that need a mark get two, so that none equals a name in the file's scope. */
    bool is_marked = is_reserved(name) || (printer->options.opencl && is_reserved_in_opencl(name));
    return arena_printf("%s%s", name, file_scope ? "_" : is_marked ? "__" : "");
}

const char *print_field_name(struct printer *printer, const struct field *field)
{
    if (printer->style != PRINT_EXACT)
        return field->name ? field->name : "";
    /* A record's definition names its fields. */
    return g_hash_table_lookup(printer->names, field);
}

const char *printer_name(struct printer *printer, struct var *var)
{
    if (printer->style == PRINT_BRIEF || (printer->options.spellings && var->spelling))
        return printer->options.spellings && var->spelling ? var->spelling : var->name;
    const char *name = g_hash_table_lookup(printer->names, var);
    if (!name) {
        name = print_unique_name(printer, var->name, var->storage != STORAGE_LOCAL);
        g_hash_table_insert(printer->names, var, (char *)name);
    }
    return name;
}

const char *printer_bind(struct printer *printer, struct var *var, const char *lvalue)
{
    const char *before = g_hash_table_lookup(printer->bindings, var);
    g_hash_table_insert(printer->bindings, var, (char *)lvalue);
    return before;
}

/* Whether `name` is new to the file, which then has to declare it. */
static bool first_use(struct printer *printer, const char *name)
{
    return printer->style == PRINT_EXACT && g_hash_table_add(printer->helpers, (char *)name);
}

static void declare_external(struct printer *printer, const char *declarator, const char *symbol,
                             const char *attributes)
{
    g_string_append_printf(printer->externals, "extern %s __asm__(%s)%s;\n", declarator,
                           print_string_literal(symbol), attributes);
}

static const char hidden[] = " __attribute__((visibility(\"hidden\")))";

const char *print_var(struct printer *printer, struct var *var)
{
    const char *bound = g_hash_table_lookup(printer->bindings, var);
    if (bound)
        return bound;
    const char *name = printer_name(printer, var);
    if (var->storage == STORAGE_LOCAL || printer->options.spellings || !first_use(printer, name))
        return name;

    bool internal = var->storage == STORAGE_STATIC;
    const char *symbol = internal ? printer->options.var_symbol(var, printer->options.data)
                                  : (var->symbol ? var->symbol : var->name);
    const char *aligned =
        var->align ? arena_printf(" __attribute__((aligned(%d)))", var->align) : "";
    declare_external(printer, printer_declarator(printer, var->type, name), symbol,
                     arena_printf("%s%s", internal ? hidden : "", aligned));
    return name;
}

static bool is_builtin(const struct function *function)
{
    return g_str_has_prefix(function->name, "__builtin_");
}

const char *print_function(struct printer *printer, struct function *function)
{
    if (printer->style != PRINT_EXACT || is_builtin(function))
        return function->name;
    const char *name = g_hash_table_lookup(printer->names, function);
    if (name)
        return name;
    name = print_unique_name(printer, function->name, true);
    g_hash_table_insert(printer->names, function, (char *)name);

    const char *symbol = function->is_static
                             ? printer->options.function_symbol(function, printer->options.data)
                             : (function->symbol ? function->symbol : function->name);
    declare_external(printer, printer_declarator(printer, function->type, name), symbol,
                     arena_printf("%s%s", function->is_static ? hidden : "",
                                  function->no_return ? " __attribute__((noreturn))" : ""));
    return name;
}

static bool has_one_right_result(const struct function *function)
{
    return g_regex_match_simple("^(sqrt|f?abs|ll?abs|floor|ceil|trunc|l{0,2}(round|rint)|nearbyint|"
                                "fmin|fmax|fma|copysign)[fl]?$",
                                function->name, 0, 0);
}

/* As a built-in, the compiler expands and vectorizes it. But where it may forget errno, it also
 * turns pow(x, 0.5) into sqrt, and a sin and a cos into sincos, which round differently. */
const char *print_pure_function(struct printer *printer, struct function *function)
{
    if (printer->style != PRINT_EXACT || is_builtin(function))
        return function->name;
    if (!printer->options.fast_math && !has_one_right_result(function))
        return print_function(printer, function);
    const char *name = arena_printf("weft_c_%s", function->name);
    if (first_use(printer, name)) {
        const char *declarator = printer_declarator(printer, function->type, function->name);
        /* A local variable may have the function's own name, so calls go through another. */
        g_autoptr(GString) parameters = g_string_new(NULL);
        g_autoptr(GString) arguments = g_string_new(NULL);
        for (int i = 0; i < function->type->count; i++) {
            const char *parameter = arena_printf("x%d", i);
            g_string_append_printf(
                parameters, "%s%s", i ? ", " : "",
                printer_declarator(printer, function->type->parameters[i], parameter));
            g_string_append_printf(arguments, "%s%s", i ? ", " : "", parameter);
        }
        g_string_append_printf(printer->externals,
                               "extern %s;\nstatic __inline__ __attribute__((always_inline)) %s "
                               "%s(%s) { return %s(%s); }\n",
                               declarator, printer_type(printer, function->type->element), name,
                               parameters->str, function->name, arguments->str);
    }
    return name;
}

const char *print_helper(struct printer *printer, enum op op, struct type *type)
{
    const char *verb = op == OP_MIN ? "min" : op == OP_MAX ? "max" : "floor_div";
    if (printer->style != PRINT_EXACT)
        return verb;
    const char *name =
        arena_printf("weft_%s_%c%d", verb, type->is_signed ? 'i' : 'u', (int)type->size * 8);
    if (first_use(printer, name)) {
        const char *spelled = printer_type(printer, type);
        const char *result = op == OP_MIN   ? "a < b ? a : b"
                             : op == OP_MAX ? "a > b ? a : b"
                                            : "a / b - (a % b < 0)";
        /* Unless it is `used`, clang 19 gives it the range that its callers' branches imply, keeps
         * that when it hoists a call out of its branch, and then drops the branch. */
        g_string_append_printf(
            printer->externals,
            "static __inline__ __attribute__((used)) %s %s(%s a, %s b) { return %s; }\n", spelled,
            name, spelled, spelled, result);
    }
    return name;
}

static bool can_copy(const struct var *var)
{
    struct type *element = type_innermost(var->type);
    if (!var->is_const || !var->initial || !type_is_scalar(element) ||
        element->kind == TYPE_POINTER || var->type->size <= 0 ||
        var->type->size / element->size > COPIED_ELEMENTS_MAX)
        return false;
    for (guint i = 0; i < var->initial->len; i++) {
        struct expr *value = g_array_index(var->initial, struct initial_value, i).value;
        if (value->type != element || (value->kind != EXPR_INT && value->kind != EXPR_FLOAT))
            return false;
    }
    return true;
}

const char *print_constant_copy(struct printer *printer, struct var *var)
{
    const char *name = g_hash_table_lookup(printer->copies, var);
    if (name || !printer->options.copies_constants || var->storage == STORAGE_LOCAL ||
        g_hash_table_lookup(printer->bindings, var) || !can_copy(var))
        return name;
    name = print_unique_name(printer, var->name, true);
    g_hash_table_insert(printer->copies, var, (char *)name);

    int64_t element_bits = type_innermost(var->type)->size * 8;
    g_autoptr(GString) values = g_string_new(NULL);
    int64_t written = 0;
    for (guint i = 0; i < var->initial->len; i++, written++) {
        struct initial_value *initial = &g_array_index(var->initial, struct initial_value, i);
        for (; written < initial->offset_bits / element_bits; written++)
            g_string_append(values, " 0,");
        g_string_append_printf(values, "%s%s,", i % 8 ? " " : "\n    ",
                               printer_expr(printer, initial->value));
    }
    const char *declarator = printer_declarator(printer, var->type, name);
    g_string_append_printf(printer->externals, "static const %s = {%s\n};\n", declarator,
                           written ? values->str : "0");
    return name;
}
