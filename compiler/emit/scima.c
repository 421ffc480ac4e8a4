/* The emitter for SCIMA. A staged nest runs on the one core like any other code, and the loops that
 * it stands for run if it declines. The directives that the planner chose appear as pragmas. */
#include "compiler/emit/emission.h"
#include "compiler/emit/staged.h"

#include <string.h>

static const char *const runtime[] = {
    "scima/weft_scm.h", "stream/weft_stream.h", "stream/stream.h",    "stream/stream.c",
    "scima/scm.c",      "scima/scm_stream.c",   "threads/readable.c",
};

static void print_staged(struct kernel_file *file, struct stmt *parallel)
{
    struct printer *printer = file->printer;
    struct staged_text *text = file->backend->data;
    const struct staging *staging = parallel->staging;
    *text =
        (struct staged_text){ file->functions, staging, .tile_functions = text->tile_functions };
    staged_print_tables(printer, text);
    printer_line(printer, "{");
    printer_contents(printer, staging->prologue);
    printer_stmt(printer, staging->body);
    printer_line(printer, "if (!%s) {", printer_expr(printer, staging->usable));
    printer_contents(printer, parallel->body);
    printer_line(printer, "}");
    printer_line(printer, "}");
}

static bool print_statement(struct kernel_file *file, struct stmt *stmt)
{
    struct staged_text *text = file->backend->data;
    if (stmt->kind == STMT_PARALLEL && stmt->staging)
        print_staged(file, stmt);
    else if (stmt->kind == STMT_EVALUATE && stmt->value->kind == EXPR_PRIMITIVE &&
             strcmp(stmt->value->text, "WEFT_DIRECTIVE") == 0)
        printer_line(file->printer, "#pragma scm %s", stmt->value->operands[0]->text);
    else
        return host_print_statement(file, stmt) ||
               (text->staging && staged_print_tile_loop(file->printer, stmt, text));
    return true;
}

/* Time tiles are the host's code, and need its runtime. */
static bool is_time_tiled(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->kind == STMT_PARALLEL && !stmt->staging;
}

struct emission *emit_scima(struct plan *plan)
{
    struct emission *emission = emission_new(plan);
    bool needs_host = false;
    FOR_EACH(struct kernel, kernel, plan->kernels)
        needs_host |= stmt_any(kernel->body, is_time_tiled, NULL);
    const char *includes = "#include \"weft_scm.h\"\n";
    if (needs_host) {
        host_add_runtime(emission);
        includes = arena_printf("#include \"weft_vector.h\"\n%s", includes);
    } else {
        g_ptr_array_add(emission->runtime, "include/weft.h");
        g_ptr_array_add(emission->runtime, "threads/spans.c");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(runtime); i++)
        g_ptr_array_add(emission->runtime, (char *)runtime[i]);
    emit_kernels(emission, &(struct backend){ .includes = includes,
                                              .statement = print_statement,
                                              .data = NEW(struct staged_text) });
    emission_add(emission, EMITTED_KERNEL, "weft_scm_ways.c",
                 arena_printf("const int weft_scm_fixed_ways = %d;\n", plan->options->scm_ways));
    return emission;
}
