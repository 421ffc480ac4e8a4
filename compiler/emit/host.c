/* The emitter for cores that share memory. The body of a parallel statement becomes a function for
 * runtime/threads to call on each piece. */
#include "compiler/analysis/summary.h"
#include "compiler/emit/capture.h"
#include "compiler/emit/emission.h"
#include "compiler/fabric/fabric.h"

/* The innermost parallel statement whose body is being printed. */
struct outline {
    struct stmt *parallel;
    GPtrArray *turns; /* its ordered statements, each with a counter in the context */
};

static const char *const schedules[] = {
    [SCHEDULE_STATIC] = "WEFT_STATIC",
    [SCHEDULE_GUIDED] = "WEFT_GUIDED",
    [SCHEDULE_DYNAMIC] = "WEFT_DYNAMIC",
};

const char *host_schedule_text(const struct stmt *parallel)
{
    return schedules[parallel->schedule];
}

const char *host_cycles_text(struct kernel_file *file, const struct stmt *parallel)
{
    if (file->emission->plan->options->force)
        return "WEFT_INSIST";
    return parallel->cycles ? printer_expr(file->printer, parallel->cycles) : "WEFT_PLENTY";
}

/* Pieces share a scalar that they assign. It waits in the context meanwhile, so that the code
 * around the parallel statement can keep it in a register. */
static bool lives_in_context(const struct capture *capture)
{
    return var_is_register(capture->var) && capture->assigned && !capture->outer_binding;
}

/* Inside a piece all cores are taken, so a recursion that comes back to the kernel would pay for it
 * on each of its many calls and gain nothing. */
static bool may_reenter(struct kernel_file *file, struct stmt *parallel)
{
    const struct summary *owner = file->kernel->owner->summary;
    if (!owner || !owner->is_recursive || !stmt_any(parallel->body, may_call_recursion, NULL))
        return false;
    file->reentry_flag = arena_printf("%s_depth", file->name);
    g_string_append_printf(file->functions, "\nextern __thread int %s;\n", file->reentry_flag);
    return true;
}

static const char *piece_function(struct kernel_file *file, const char *name, GPtrArray *captures,
                                  struct stmt *parallel)
{
    struct printer *printer = file->printer;
    printer_begin(printer);
    printer_locate(printer, parallel->loc);
    const char *begin = printer_name(printer, parallel->var);
    printer_line(printer, "static void %s(void *weft_data, weft_index %s, weft_index %s)", name,
                 begin, printer_name(printer, parallel->end));
    printer_line(printer, "{");
    printer_line(printer, "struct %s *weft_shared = weft_data;", name);
    FOR_EACH(struct capture, capture, captures) {
        if (capture->assigned)
            capture->passing = PASS_ADDRESS;
        capture->outer_binding = printer_bind(printer, capture->var, NULL);
        printer_bind(printer, capture->var, capture->outer_binding);
        capture_open(printer, capture,
                     arena_printf("%sweft_shared->%s", lives_in_context(capture) ? "&" : "",
                                  printer_name(printer, capture->var)));
    }
    bool counts_depth = may_reenter(file, parallel);
    if (counts_depth)
        printer_line(printer, "%s++;", file->reentry_flag);
    printer_contents(printer, parallel->body);
    if (counts_depth)
        printer_line(printer, "%s--;", file->reentry_flag);
    FOR_EACH(struct capture, capture, captures)
        capture_close(printer, capture);
    printer_line(printer, "}");
    return printer_end(printer);
}

static bool is_passed_by_value(const struct capture *capture)
{
    return capture->passing == PASS_VALUE || lives_in_context(capture);
}

static const char *context_type(struct printer *printer, const char *name, GPtrArray *captures,
                                guint turns)
{
    printer_begin(printer);
    printer_line(printer, "struct %s {", name);
    FOR_EACH(struct capture, capture, captures) {
        struct type *type =
            is_passed_by_value(capture) ? capture->var->type : type_pointer(type_void());
        printer_line(printer, "%s;",
                     printer_declarator(printer, type, printer_name(printer, capture->var)));
    }
    for (guint i = 0; i < turns; i++)
        printer_line(printer, "weft_counter weft_turn_%u __attribute__((aligned(64)));", i);
    printer_line(printer, "};");
    return printer_end(printer);
}

static void print_launch(struct kernel_file *file, const char *name, GPtrArray *captures,
                         const struct outline *outline)
{
    struct printer *printer = file->printer;
    struct stmt *parallel = outline->parallel;
    const char *lower = printer_expr(printer, parallel->lower);
    const char *upper = printer_expr(printer, parallel->upper);
    const char *grain = printer_expr(printer, parallel->grain);
    const char *cycles = host_cycles_text(file, parallel);
    printer_line(printer, "{");
    printer_line(printer, "struct %s weft_sent;", name);
    FOR_EACH(struct capture, capture, captures) {
        const char *member = arena_printf("weft_sent.%s", printer_name(printer, capture->var));
        const char *place = printer_lvalue(printer, expr_var(capture->var));
        if (is_passed_by_value(capture))
            printer_line(printer, "%s", capture_copy(capture->var->type, member, place));
        else
            printer_line(printer, "%s = &%s;", member, place);
    }
    FOR_EACH(struct stmt, ordered, outline->turns)
        printer_line(printer, "weft_sent.weft_turn_%u = %s;", ordered_at,
                     ordered->any_order ? "0" : lower);
    if (parallel->claim == CLAIM_PARALLEL)
        printer_line(
            printer, "weft_check_claim(%s, &weft_sent, %s, %s, %s);", name, lower, upper,
            print_string_literal(arena_printf("%s:%d", parallel->loc.file, parallel->loc.line)));
    else if (parallel->schedule == SCHEDULE_TASKS)
        printer_line(printer, "weft_tasks(%s, &weft_sent, %s, %s, %s);", name, lower, upper,
                     cycles);
    else
        printer_line(printer, "weft_parallel(%s, &weft_sent, %s, %s, %s, %s, %s);", name, lower,
                     upper, grain, host_schedule_text(parallel), cycles);
    FOR_EACH(struct capture, capture, captures) {
        const char *local = printer_name(printer, capture->var);
        if (lives_in_context(capture))
            printer_line(
                printer, "%s",
                capture_copy(capture->var->type, local, arena_printf("weft_sent.%s", local)));
    }
    printer_line(printer, "}");
}

static void print_parallel(struct kernel_file *file, struct stmt *parallel)
{
    struct outline *outer = file->outline;
    g_autoptr(GPtrArray) turns = g_ptr_array_new();
    struct outline outline = { parallel, turns };

    g_autoptr(GPtrArray) captures = captures_of(parallel->body);
    for (guint i = captures->len; i-- > 0;) {
        struct var *var = ((struct capture *)captures->pdata[i])->var;
        if (var == parallel->var || var == parallel->end)
            g_ptr_array_remove_index(captures, i);
    }
    const char *name = arena_printf("%s_piece%d", file->name, file->outlined++);
    file->outline = &outline;
    const char *function = piece_function(file, name, captures, parallel);
    file->outline = outer;
    g_string_append_printf(file->functions, "\n%s\n%s",
                           context_type(file->printer, name, captures, turns->len), function);
    print_launch(file, name, captures, &outline);
}

/* In order, the counter holds the start of the piece whose turn it is. */
static void print_ordered(struct kernel_file *file, struct stmt *ordered)
{
    struct printer *printer = file->printer;
    struct outline *outline = file->outline;
    const char *turn = arena_printf("&weft_shared->weft_turn_%u", outline->turns->len);
    g_ptr_array_add(outline->turns, ordered);
    if (file->backend->ordered && file->backend->ordered(file, ordered, outline->parallel, turn))
        return;
    if (ordered->any_order)
        printer_line(printer, "weft_lock(%s);", turn);
    else
        printer_line(printer, "weft_await(%s, %s);", turn,
                     printer_name(printer, outline->parallel->var));
    bool is_checked = outline->parallel->claim == CLAIM_PARALLEL;
    if (is_checked)
        printer_line(printer, "weft_claim_merges(1);");
    printer_stmt(printer, ordered->body);
    if (is_checked)
        printer_line(printer, "weft_claim_merges(0);");
    if (ordered->any_order)
        printer_line(printer, "weft_unlock(%s);", turn);
    else
        printer_line(printer, "weft_post(%s, %s);", turn,
                     printer_name(printer, outline->parallel->end));
}

bool host_print_statement(struct kernel_file *file, struct stmt *stmt)
{
    if (stmt->kind == STMT_PARALLEL)
        print_parallel(file, stmt);
    else if (stmt->kind == STMT_ORDERED)
        print_ordered(file, stmt);
    return stmt->kind == STMT_PARALLEL || stmt->kind == STMT_ORDERED;
}

static bool is_large_static(struct expr *expr, void *unused)
{
    (void)unused;
    enum { LARGE_BYTES = 256 << 10 };
    return expr->kind == EXPR_VAR && expr->var->storage != STORAGE_LOCAL &&
           expr->type->size >= LARGE_BYTES;
}

static bool deepens_stack(const struct plan *plan)
{
    FOR_EACH(struct kernel, kernel, plan->kernels)
        if (kernel->owner->summary && kernel->owner->summary->is_recursive)
            return !plan->target->simulated;
    return false;
}

static const char *file_head(const struct plan *plan)
{
    const char *includes = "#include \"weft.h\"\n#include \"weft_vector.h\"\n";
    if (!plan->target->simulated)
        includes = arena_printf("%s#include \"weft_merge.h\"\n", includes);
    if (deepens_stack(plan))
        includes = arena_printf("%s\n__attribute__((constructor)) static void weft_start(void) { "
                                "weft_deepen_stack(); }\n",
                                includes);
    FOR_EACH(struct kernel, kernel, plan->kernels)
        if (!kernel->worthwhile && stmt_any_expr(kernel->body, is_large_static, NULL))
            return arena_printf("%s\n__attribute__((weak)) const int weft_fills_statics = 1;\n",
                                includes);
    return includes;
}

void host_add_runtime(struct emission *emission)
{
    static const char *const runtime[] = {
        "include/weft.h",   "include/weft_vector.h", "include/weft_vector_math.h",
        "threads/cores.c",  "threads/cores.h",       "threads/pages.h",
        "threads/pool.c",   "threads/pool.h",        "threads/scratch.c",
        "threads/wait.c",   "threads/wait.h",        "threads/float_state.h",
        "threads/grains.h", "threads/history.h",     "threads/spans.c",
        "threads/areas.c",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(runtime); i++)
        g_ptr_array_add(emission->runtime, (char *)runtime[i]);
    if (!emission->plan->target->simulated) {
        g_ptr_array_add(emission->runtime, "threads/attempt.c");
        g_ptr_array_add(emission->runtime, "threads/log.c");
        g_ptr_array_add(emission->runtime, "threads/race.c");
        g_ptr_array_add(emission->runtime, "threads/touch.c");
        g_ptr_array_add(emission->runtime, "threads/sort.c");
        g_ptr_array_add(emission->runtime, "include/weft_merge.h");
    }
    if (deepens_stack(emission->plan))
        g_ptr_array_add(emission->runtime, "threads/stack.c");
    if (emission->plan->target->has_nested_tasks)
        g_ptr_array_add(emission->runtime, "threads/tasks.c");
}

struct emission *emit_host(struct plan *plan)
{
    struct emission *emission = emission_new(plan);
    host_add_runtime(emission);
    const char *fabric = fabric_emit(emission) ? "#include \"weft_fabric.h\"\n" : "";

    emit_kernels(emission, &(struct backend){
                               .includes = arena_printf("%s%s", fabric, file_head(plan)),
                               .statement = host_print_statement,
                           });
    return emission;
}
