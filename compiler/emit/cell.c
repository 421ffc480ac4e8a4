/* The emitter for the Cell. A staged parallel statement becomes a function in an SPE program, and a
 * launch on the PPE that falls back to the plain body. Each SPE program is one file, which includes
 * the runtime; kernels share a program as far as their code fits beside the largest data. */
#include "compiler/analysis/range.h"
#include "compiler/emit/capture.h"
#include "compiler/emit/emission.h"
#include "compiler/emit/staged.h"

#include <math.h>

struct spe_program {
    const char *symbol;
    struct printer *printer;
    GString *functions, *kernel_list;
    int kernels;
    int64_t code_bytes, code_room;
    struct staged_text text;
};

static const char *const ppe_runtime[] = {
    "include/weft.h",     "cell/weft_job.h",    "cell/weft_ppe.h",    "cell/ppe_history.h",
    "cell/ppe_profile.h", "cell/ppe_profile.c", "threads/readable.c", "cell/ppe_scheduler.c",
    "cell/ppe_serial.c",  "cell/ppe_writes.h",  "cell/ppe_writes.c",  "threads/spans.c",
    "threads/attempt.c",
};

static const char *const spe_runtime[] = {
    "cell/weft_spe.h",      "cell/spe_exact.h",   "cell/spe_vector.h", "cell/spe_sad.h",
    "stream/weft_stream.h", "stream/stream.h",    "stream/stream.c",   "cell/spe_transfer.h",
    "cell/spe_transfer.c",  "cell/spe_cache.c",   "cell/spe_keep.h",   "cell/spe_keep.c",
    "cell/spe_mirror.c",    "cell/spe_measure.c", "cell/spe_stream.c", "cell/spe_main.c",
};

static const char board_rules[] =
    "PPU_CC = ppu-gcc -m32\n"
    "SPU_CC = spu-gcc\n"
    "EMBED_SPU = ppu-embedspu -m32\n"
    "\n"
    "# Fused multiply-adds would change results.\n"
    "$(PROGRAM): $(SOURCES) $(SPE_PROGRAMS:=.o)\n"
    "\t$(PPU_CC) -std=gnu99 -O2 -mno-fused-madd -fno-strict-aliasing $(USER_CFLAGS) $^ \\\n"
    "\t    $(USER_LIBS) -lspe2 -lpthread -lm -o $@\n"
    "\n"
    "$(SPE_PROGRAMS): %: %.c\n"
    "\t$(SPU_CC) -std=gnu99 -O3 -ftree-vectorize -fno-strict-aliasing $< -lm -o $@\n"
    "\n"
    "$(SPE_PROGRAMS:=.o): %.o: %\n"
    "\t$(EMBED_SPU) $< $< $@\n"
    "\n"
    ".PHONY: clean\n"
    "clean:\n"
    "\trm -f $(PROGRAM) $(SPE_PROGRAMS) $(SPE_PROGRAMS:=.o)\n";

static bool print_tile_loop(struct printer *printer, struct stmt *stmt, void *program)
{
    return staged_print_tile_loop(printer, stmt, &((struct spe_program *)program)->text);
}

static struct spe_program *program_for(GPtrArray *programs, const struct plan *plan,
                                       const struct staging *staging)
{
    struct spe_program *program = programs->len ? programs->pdata[programs->len - 1] : NULL;
    if (!program ||
        program->code_bytes + staging->code_bytes > MIN(program->code_room, staging->code_room)) {
        program = NEW(struct spe_program);
        *program = (struct spe_program){
            .symbol = arena_printf("weft_spe_%u", programs->len),
            .printer = printer_new(&(struct printer_options){
                .line_directives = true,
                .fast_math = plan->options->fast_math,
                .statement = print_tile_loop,
                .data = program,
            }),
            .functions = g_string_new(NULL),
            .kernel_list = g_string_new(NULL),
            .code_room = staging->code_room,
        };
        g_ptr_array_add(programs, program);
    }
    program->code_bytes += staging->code_bytes;
    program->code_room = MIN(program->code_room, staging->code_room);
    return program;
}

static const char *member_name(const struct argument *argument, guint at)
{
    g_autofree char *name = g_strdup(argument->var->name);
    return arena_printf("%s_%u", g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_'),
                        at);
}

static void print_context_type(struct printer *printer, const char *name,
                               const struct staging *staging)
{
    printer_line(printer, "struct %s {", name);
    FOR_EACH(struct argument, argument, staging->arguments) {
        struct type *type = argument->var->type;
        printer_line(printer, "%s;",
                     printer_declarator(
                         printer, type->kind == TYPE_POINTER ? type_pointer(type_void()) : type,
                         member_name(argument, argument_at)));
    }
    if (staging->arguments->len == 0)
        printer_line(printer, "char nothing;");
    printer_line(printer, "};");
}

static void print_piece(struct spe_program *program, const char *name, struct stmt *parallel)
{
    struct printer *printer = program->printer;
    const struct staging *staging = parallel->staging;
    printer_begin(printer);
    print_context_type(printer, name, staging);
    g_string_append_printf(program->functions, "\n%s", printer_end(printer));
    program->text.functions = program->functions;
    program->text.staging = staging;
    staged_print_tables(printer, &program->text);
    printer_begin(printer);
    printer_locate(printer, parallel->loc);
    const char *first = printer_name(printer, parallel->var);
    printer_line(printer,
                 "static __attribute__((noinline)) void %s(const void *weft_data, int %s, int %s)",
                 name, first, printer_name(printer, parallel->end));
    printer_line(printer, "{");
    FOR_EACH(struct argument, argument, staging->arguments)
        printer_line(
            printer, "%s = ((const struct %s *)weft_data)->%s;",
            printer_declarator(printer, argument->var->type, printer_name(printer, argument->var)),
            name, member_name(argument, argument_at));
    printer_contents(printer, staging->body);
    printer_line(printer, "}");
    g_string_append_printf(program->functions, "\n%s", printer_end(printer));
    g_string_append_printf(program->kernel_list, "    %s,\n", name);
}

static void print_description(struct kernel_file *file, const struct spe_program *program,
                              const struct staging *staging)
{
    const struct plan *plan = file->emission->plan;
    printer_line(file->printer, "extern struct spe_program_handle %s;", program->symbol);
    g_autoptr(GString) homes = g_string_new(NULL);
    for (guint i = 0; staging->homes && i < staging->homes->len; i++)
        g_string_append_printf(homes, "%d, ", g_array_index(staging->homes, int, i));
    if (staging->homes)
        printer_line(file->printer, "static const unsigned char weft_homes[] = { %s};", homes->str);
    printer_line(file->printer,
                 "static struct weft_cell_kernel weft_kernel = { &%s, %d, %d, %d, %ld / 100.0f, "
                 "%ld, %d, %ld, %ld, %ld, %ld, %ld, %d, %s };",
                 program->symbol, program->kernels, plan->target->cores, (int)staging->stack_bytes,
                 lround(staging->saving * 100), lround(ceil(staging->control_share * 100)),
                 staging->is_doubtful, lround(plan->target->fork_join_cycles),
                 lround(staging->start_cycles), lround(staging->control_cycles),
                 lround(staging->refetch_cycles), lround(staging->cached_iterations),
                 staging->mirrored->len > 0, staging->homes ? "weft_homes" : "0");
}

/* The C compiler knew the loop's bounds, and may have spared a division's signs by them. */
static struct stmt *with_known_bounds(const struct stmt *parallel)
{
    struct stmt *body = stmt_block(parallel->loc);
    struct expr *above =
        expr_binary_int(OP_GE, expr_var(parallel->var), range_of_expr(parallel->lower).low);
    struct expr *below =
        expr_binary_int(OP_LE, expr_var(parallel->end), range_of_expr(parallel->upper).high);
    block_append(
        body, stmt_evaluate(body->loc, NULL, PRIMITIVE(type_void(), "weft_assume", above, below)));
    block_append(body, parallel->body);
    return body;
}

static void print_launch(struct kernel_file *file, const struct spe_program *program,
                         const char *name, struct stmt *parallel)
{
    struct printer *printer = file->printer;
    const struct staging *staging = parallel->staging;
    struct stmt on_ppe = *parallel;
    struct stmt *bounds = stmt_block(parallel->loc);
    on_ppe.body = with_known_bounds(parallel);
    on_ppe.lower = block_let(bounds, "first", parallel->lower);
    on_ppe.upper = block_let(bounds, "end", parallel->upper);
    printer_line(printer, "{");
    print_description(file, program, staging);
    printer_contents(printer, bounds);
    const char *lower = printer_expr(printer, on_ppe.lower);
    const char *upper = printer_expr(printer, on_ppe.upper);
    printer_line(printer, "int weft_on_spes = 0;");
    printer_line(printer, "double weft_cycles = %s;", host_cycles_text(file, parallel));
    printer_line(printer, "if (%s < %s && weft_cell_pays(&weft_kernel, weft_cycles)) {", lower,
                 upper);
    printer_contents(printer, staging->prologue);
    print_context_type(printer, name, staging);
    printer_line(printer, "struct %s weft_sent;", name);
    FOR_EACH(struct argument, argument, staging->arguments) {
        const char *member = arena_printf("weft_sent.%s", member_name(argument, argument_at));
        const char *value = printer_expr(printer, argument->value);
        if (argument->value->kind == EXPR_VAR)
            printer_line(printer, "%s", capture_copy(argument->var->type, member, value));
        else
            printer_line(printer, "%s = (void *)%s;", member, value);
    }
    const char *usable = printer_expr(printer, staging->usable);
    printer_line(printer,
                 "weft_on_spes = %s && weft_cell_start(&weft_kernel, &weft_sent, sizeof weft_sent, "
                 "%s, %s, %s, %s, weft_cycles, %s);",
                 usable, lower, upper, printer_expr(printer, parallel->grain),
                 host_schedule_text(parallel),
                 staging->journal ? printer_expr(printer, staging->journal) : "0");
    printer_line(printer, "}");
    printer_line(printer, "while (!weft_on_spes || weft_cell_serve(&%s, &%s)) {", lower, upper);
    host_print_statement(file, &on_ppe);
    printer_line(printer, "if (!weft_on_spes) break;");
    printer_line(printer, "}");
    printer_line(printer, "}");
}

static bool print_statement(struct kernel_file *file, struct stmt *stmt)
{
    if (stmt->kind != STMT_PARALLEL || !stmt->staging)
        return host_print_statement(file, stmt);
    struct spe_program *program =
        program_for(file->backend->data, file->emission->plan, stmt->staging);
    const char *name = arena_printf("%s_spe%d", file->name, file->outlined++);
    print_piece(program, name, stmt);
    print_launch(file, program, name, stmt);
    program->kernels++;
    return true;
}

static void add_program(struct emission *emission, struct spe_program *program)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(spe_runtime); i++)
        g_string_append_printf(text, "#include \"%s\"\n", strrchr(spe_runtime[i], '/') + 1);
    g_string_append_printf(text, "\n%s%s\nweft_kernel *const weft_kernels[] = {\n%s};\n",
                           printer_declarations(program->printer), program->functions->str,
                           program->kernel_list->str);
    emission_add(emission, EMITTED_SPE, arena_printf("%s.c", program->symbol),
                 arena_printf("%s", text->str))
        ->spe_symbol = program->symbol;
    printer_free(program->printer);
    g_string_free(program->functions, TRUE);
    g_string_free(program->kernel_list, TRUE);
}

struct emission *emit_cell(struct plan *plan)
{
    struct emission *emission = emission_new(plan);
    for (size_t i = 0; i < G_N_ELEMENTS(ppe_runtime); i++)
        g_ptr_array_add(emission->runtime, (char *)ppe_runtime[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(spe_runtime); i++)
        g_ptr_array_add(emission->included, (char *)spe_runtime[i]);

    g_autoptr(GPtrArray) programs = g_ptr_array_new();
    emit_kernels(emission, &(struct backend){ .includes = "#include \"weft_ppe.h\"\n",
                                              .statement = print_statement,
                                              .data = programs });
    g_autoptr(GString) symbols = g_string_new(NULL);
    FOR_EACH(struct spe_program, program, programs) {
        add_program(emission, program);
        g_string_append_printf(symbols, " %s", program->symbol);
    }
    emission->board_rules = arena_printf("SPE_PROGRAMS =%s\n%s", symbols->str, board_rules);
    return emission;
}
