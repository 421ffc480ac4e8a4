#include "compiler/instrument/outline.h"

#include "runtime/sim/abi.h"

struct outline {
    GArray *rows;
    const struct function *function;
    GHashTable *callees;
};

static void add_row(struct outline *outline, const char *callee)
{
    const struct function *function = outline->function;
    struct sim_outline row = { function->name, function->body->loc.file, function->body->loc.line,
                               callee };
    g_array_append_val(outline->rows, row);
}

static bool add_callee(struct expr *expr, void *data)
{
    struct outline *outline = data;
    if (expr->kind == EXPR_FUNCTION && expr->function->body &&
        g_hash_table_add(outline->callees, expr->function))
        add_row(outline, expr->function->name);
    return false;
}

GArray *outline_rows(const struct program *program)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct sim_outline));
    FOR_EACH(struct function, function, program->functions) {
        if (!function->body || !function->body->loc.file)
            continue;
        g_autoptr(GHashTable) callees = g_hash_table_new(NULL, NULL);
        struct outline outline = { rows, function, callees };
        add_row(&outline, NULL);
        stmt_any_expr(function->body, add_callee, &outline);
    }
    return rows;
}
