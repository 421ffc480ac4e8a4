#include "compiler/instrument/outline.h"

#include "compiler/ir/print_literal.h"

struct outline {
    GString *rows;
    const struct function *function;
    GHashTable *callees;
};

static void add_string(GString *rows, const char *text)
{
    g_string_append_printf(rows, "%s, ", print_string_literal(text));
}

static void add_row(struct outline *outline, const char *callee)
{
    g_string_append(outline->rows, "    { ");
    add_string(outline->rows, outline->function->name);
    add_string(outline->rows, outline->function->body->loc.file);
    g_string_append_printf(outline->rows, "%d, ", outline->function->body->loc.line);
    if (callee)
        add_string(outline->rows, callee);
    g_string_append(outline->rows, "},\n");
}

static bool add_callee(struct expr *expr, void *data)
{
    struct outline *outline = data;
    if (expr->kind == EXPR_FUNCTION && expr->function->body &&
        g_hash_table_add(outline->callees, expr->function))
        add_row(outline, expr->function->name);
    return false;
}

const char *outline_rows(const struct program *program)
{
    g_autoptr(GString) rows = g_string_new(NULL);
    FOR_EACH(struct function, function, program->functions) {
        if (!function->body || !function->body->loc.file)
            continue;
        g_autoptr(GHashTable) callees = g_hash_table_new(NULL, NULL);
        struct outline outline = { rows, function, callees };
        add_row(&outline, NULL);
        stmt_any_expr(function->body, add_callee, &outline);
    }
    return arena_printf("%s", rows->str);
}
