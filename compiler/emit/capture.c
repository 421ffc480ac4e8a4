#include "compiler/emit/capture.h"

enum { COPIED_RECORD_BYTES_MAX = 256 };

static enum passing passing_of(const struct var *var)
{
    if (var_is_register(var))
        return PASS_VALUE;
    bool is_small = var->type->kind == TYPE_RECORD && var->type->size <= COPIED_RECORD_BYTES_MAX;
    return is_small && !var->address_taken ? PASS_COPY : PASS_ADDRESS;
}

GPtrArray *captures_of(struct stmt *body)
{
    GPtrArray *captures = g_ptr_array_new();
    g_autoptr(GPtrArray) vars = stmt_free_vars(body);
    FOR_EACH(struct var, var, vars) {
        if (var->storage != STORAGE_LOCAL)
            continue;
        struct capture capture = { var, passing_of(var), stmt_assigns(body, var), NULL };
        g_ptr_array_add(captures, arena_copy(&capture, sizeof capture));
    }
    return captures;
}

const char *capture_copy(const struct type *type, const char *to, const char *from)
{
    /* clang takes a load of a _Bool as a promise that it has a value. */
    if (type->kind == TYPE_BOOL)
        return arena_printf("__builtin_memcpy(&%s, &%s, 1);", to, from);
    return arena_printf("%s = %s;", to, from);
}

void capture_open(struct printer *printer, struct capture *capture, const char *member)
{
    struct type *type = capture->var->type;
    const char *name = printer_name(printer, capture->var);
    const char *binding = NULL;
    if (capture->passing == PASS_ADDRESS) {
        printer_line(printer, "%s = %s;", printer_declarator(printer, type_pointer(type), name),
                     member);
        binding = arena_printf("(*%s)", name);
    } else if (capture->passing == PASS_COPY) {
        printer_line(printer, "%s = *(%s *)%s;", printer_declarator(printer, type, name),
                     printer_type(printer, type), member);
    } else if (type->kind == TYPE_BOOL) {
        printer_line(printer, "_Bool %s; %s", name, capture_copy(type, name, member));
    } else {
        printer_line(printer, "%s = %s;", printer_declarator(printer, type, name), member);
    }
    capture->outer_binding = printer_bind(printer, capture->var, binding);
}

void capture_close(struct printer *printer, struct capture *capture)
{
    printer_bind(printer, capture->var, capture->outer_binding);
}
