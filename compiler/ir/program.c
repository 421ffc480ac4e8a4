#include "compiler/ir/program.h"

#include <string.h>

#include <string.h>

static int next_id;

struct program *program_new(void)
{
    struct program *program = NEW(struct program);
    program->units = g_ptr_array_new();
    program->functions = g_ptr_array_new();
    program->statics = g_ptr_array_new();
    program->loops = g_ptr_array_new();
    return program;
}

struct function *function_new(const char *name, struct type *type)
{
    struct function *function = NEW(struct function);
    function->id = ++next_id;
    function->name = g_intern_string(name);
    function->type = type;
    function->parameters = g_ptr_array_new();
    return function;
}

struct var *var_new(const char *name, struct type *type)
{
    struct var *var = NEW(struct var);
    var->id = ++next_id;
    var->name = g_intern_string(name);
    var->type = type;
    var->address_taken = type->kind == TYPE_ARRAY;
    return var;
}

struct var *var_copy(const struct var *var)
{
    struct var *copy = arena_copy(var, sizeof *var);
    copy->id = ++next_id;
    copy->spelling = NULL;
    copy->block_bytes = NULL;
    copy->source = var->source ? var->source : var;
    return copy;
}

bool var_is_register(const struct var *var)
{
    return var->storage == STORAGE_LOCAL && !var->address_taken &&
           (type_is_scalar(var->type) || var->type->kind == TYPE_VECTOR);
}

void program_complain(struct program *program, struct srcloc loc, bool is_error, const char *text)
{
    const char *line = arena_printf("%s:%d:%d: %s: %s\n", loc.file, loc.line, MAX(loc.column, 1),
                                    is_error ? "error" : "warning", text);
    if (!program->diagnostics)
        program->diagnostics = g_string_new(NULL);
    if (!strstr(program->diagnostics->str, line))
        g_string_append(program->diagnostics, line);
    program->has_errors |= is_error;
}

struct source_loop *program_add_loop(struct program *program, struct function *function,
                                     struct srcloc loc)
{
    struct source_loop *loop = NEW(struct source_loop);
    loop->loc = loc;
    loop->function = function;
    loop->transforms = g_ptr_array_new();
    g_ptr_array_add(program->loops, loop);
    return loop;
}

void loop_note_transform(const struct stmt *loop, const char *transform)
{
    if (loop->origin &&
        !g_ptr_array_find_with_equal_func(loop->origin->transforms, transform, g_str_equal, NULL))
        g_ptr_array_add(loop->origin->transforms, (void *)transform);
}

bool var_any_initial(const struct var *var, expr_test *test, void *data)
{
    for (guint i = 0; var->initial && i < var->initial->len; i++)
        if (expr_any(g_array_index(var->initial, struct initial_value, i).value, test, data))
            return true;
    for (guint i = 0; var->mentions && i < var->mentions->len; i++)
        if (test(var->mentions->pdata[i], data))
            return true;
    return false;
}
