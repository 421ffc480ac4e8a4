#include "compiler/emit/staged.h"

#include "compiler/emit/capture.h"

enum { TABLE_ROW_VALUES = 12 };

static void print_table(struct printer *printer, const struct constant_table *table)
{
    int64_t count = table->var->type->count;
    printer_line(printer, "static const int %s[] = {", printer_name(printer, table->var));
    for (int64_t at = 0; at < count; at += TABLE_ROW_VALUES) {
        g_autoptr(GString) row = g_string_new(NULL);
        for (int64_t i = at; i < MIN(count, at + TABLE_ROW_VALUES); i++)
            g_string_append_printf(row, "%s%d,", i > at ? " " : "", table->values[i]);
        printer_line(printer, "%s", row->str);
    }
    printer_line(printer, "};");
}

void staged_print_tables(struct printer *printer, struct staged_text *text)
{
    printer_begin(printer);
    FOR_EACH(struct constant_table, table, text->staging->tables)
        print_table(printer, table);
    g_string_append(text->functions, printer_end(printer));
}

static bool is_table(const struct staging *staging, const struct var *var)
{
    FOR_EACH(struct constant_table, table, staging->tables)
        if (table->var == var)
            return true;
    return false;
}

bool staged_print_tile_loop(struct printer *printer, struct stmt *stmt, struct staged_text *text)
{
    bool is_rare = g_ptr_array_find(text->staging->rare_loops, stmt, NULL);
    if (stmt == text->tile_loop ||
        !(is_rare || g_ptr_array_find(text->staging->tile_loops, stmt, NULL)))
        return false;
    g_autoptr(GPtrArray) captures = captures_of(stmt);
    g_autoptr(GString) parameters = g_string_new(NULL);
    g_autoptr(GString) arguments = g_string_new(NULL);
    FOR_EACH(struct capture, capture, captures) {
        struct var *var = capture->var;
        if (is_table(text->staging, var))
            continue;
        bool is_value = capture->passing == PASS_VALUE && !capture->assigned;
        const char *comma = parameters->len ? ", " : "", *name = printer_name(printer, var);
        g_string_append_printf(arguments, "%s%s%s", comma, is_value ? "" : "&",
                               printer_lvalue(printer, expr_var(var)));
        bool is_restrict = is_value ? var->is_restrict && !var->source && !var->spelling
                                    : capture->passing == PASS_VALUE;
        g_string_append_printf(
            parameters, "%s%s", comma,
            printer_declarator(printer, is_value ? var->type : type_pointer(var->type),
                               arena_printf("%s%s", is_restrict ? "restrict " : "", name)));
        capture->outer_binding =
            printer_bind(printer, var, is_value ? NULL : arena_printf("(*%s)", name));
    }
    const char *name = arena_printf("weft_tile_%d", text->tile_functions++);
    struct stmt *outer = text->tile_loop;
    text->tile_loop = stmt;
    printer_begin(printer);
    printer_locate(printer, stmt->loc);
    printer_line(printer, "%s void %s(%s)",
                 is_rare ? "static __attribute__((noinline))" : "WEFT_INLINE", name,
                 parameters->str);
    printer_line(printer, "{");
    printer_stmt(printer, stmt);
    printer_line(printer, "}");
    g_string_append_printf(text->functions, "\n%s", printer_end(printer));
    text->tile_loop = outer;
    FOR_EACH(struct capture, capture, captures)
        capture_close(printer, capture);
    printer_line(printer, "%s(%s);", name, arguments->str);
    return true;
}
