/* The kernels are the host's, but wait for one another through directives, and a new main() forks
 * the threads once. Each file is kept with its directives as NAME.omp.c, and translated as NAME.c.
 */
#include "compiler/oscar/emit.h"

#include "compiler/analysis/library.h"
#include "compiler/analysis/summary.h"
#include "compiler/driver/process.h"
#include "compiler/emit/edit.h"
#include "compiler/homing/homing.h"
#include "compiler/oscar/team.h"
#include "compiler/oscar/translate.h"

#include <string.h>

static const char *const board_parts[] = {
    "tile/oscar.h",   "tile/tiles.h",     "tile/tiles.c",
    "tile/meeting.c", "tile/placement.c", "tile/counters.c",
};
static const char *const team_headers[] = { "oscar/weft_oscar.h", "oscar/team.h" };
static const char replaced_by_team[] = "^threads/(cores|history|pages|pool|scratch|wait)\\.[ch]$";

static const char board_rules[] =
    "# The board's gcc is too old to define __INT64_TYPE__.\n"
    "CC = tile-cc\n"
    "COMMON_FLAGS = -std=gnu99 -O3 -fno-strict-aliasing -D_GNU_SOURCE= $(USER_CFLAGS)\n"
    "\n"
    "$(PROGRAM): $(SOURCES)\n"
    "\t$(CC) $(COMMON_FLAGS) '-D__INT64_TYPE__=long long int' $(SOURCES) \\\n"
    "\t    $(USER_LIBS) -ltmc -lpthread -lm -o $@\n";

static const char openmp_rules[] =
    "\n# The directives as an ordinary OpenMP compiler takes them, with the board's data model.\n"
    "OPENMP_CC = gcc -m32 -msse2 -mfpmath=sse -malign-double -idirafter "
    "/usr/include/x86_64-linux-gnu\n"
    "OPENMP_OBJECTS = $(DIRECTIVES:.c=.o)\n"
    "\n"
    "$(PROGRAM)_openmp: $(OPENMP_OBJECTS) \\\n"
    "        $(filter-out $(DIRECTIVES:.omp.c=.c) board.c,$(SOURCES))\n"
    "\t$(OPENMP_CC) $(COMMON_FLAGS) $^ $(USER_LIBS) $(OPENMP_LIBS) -lpthread -lm -o $@\n"
    "OPENMP_LIBS = -lgomp\n"
    "\n"
    "$(OPENMP_OBJECTS): %.o: %.c\n"
    "\t$(OPENMP_CC) $(COMMON_FLAGS) -fopenmp -c $< -o $@\n";

/* The vector header is for clang alone, and the board has no vectors. */
static const char kernel_head[] = "#include \"weft_oscar.h\"\n"
                                  "#ifdef __clang__\n#include \"weft_vector.h\"\n#endif\n";

static const char main_head[] = "#include \"team.h\"\n"
                                "\n"
                                "#include <stdlib.h>\n"
                                "\n"
                                "int weft_default_threads = %d;\n"
                                "const int weft_chooses_homes = %d;\n"
                                "\n"
                                "extern char **environ;\n"
                                "int weft_users_main(int argc, char **argv, char **envp);\n"
                                "static int argument_count;\n"
                                "static char **arguments;\n"
                                "\n"
                                "static void run_program(void)\n"
                                "{\n"
                                "    exit(weft_users_main(argument_count, arguments, environ));\n"
                                "}\n"
                                "\n"
                                "int main(int argc, char **argv)\n"
                                "{\n"
                                "    argument_count = argc;\n"
                                "    arguments = argv;\n"
                                "#pragma omp parallel sections num_threads(weft_threads())\n"
                                "    {\n";

bool oscar_suits(const struct target *target)
{
    return g_key_file_has_group(target->file, "oscar");
}

static void add_board_runtime(struct emission *emission)
{
    g_ptr_array_add(emission->runtime, "tile/board.c");
    for (size_t i = 0; i < G_N_ELEMENTS(board_parts); i++)
        g_ptr_array_add(emission->included, (char *)board_parts[i]);
}

struct emission *emit_oscar_runtime(void)
{
    struct emission *emission = emission_new(NULL);
    add_board_runtime(emission);
    emission->board_rules = board_rules;
    return emission;
}

static struct function *find_main(const struct program *program)
{
    FOR_EACH(struct function, function, program->functions)
        if (function->body && !function->is_static && g_str_equal(function->name, "main"))
            return function;
    return NULL;
}

static const char affinity_calls[] =
    "tmc_cpus_get_my_affinity tmc_cpus_set_my_affinity tmc_cpus_get_my_cpu tmc_cpus_set_my_cpu "
    "sched_getaffinity sched_setaffinity pthread_getaffinity_np pthread_setaffinity_np";

/* Why threads that are pinned, spin and last as long as main() would not do; or NULL. */
static const char *obstacle_to_team(const struct program *program)
{
    struct function *entry = find_main(program);
    if (!entry || entry->type->element != type_int())
        return "weftcc did not compile its `int main`";
    if (program_habits()->starts_threads || program_habits()->catches_signals)
        return "it starts threads or catches signals itself";
    FOR_EACH(struct function, function, program->functions) {
        if (library_is_one_of(function, "pthread_exit thrd_exit") ||
            (function->body && stmt_any_expr(function->body, expr_is_function, entry)))
            return "its main() may be left, or entered again, while the program goes on";
        if (library_is_one_of(function, affinity_calls))
            return "it asks for its tiles, or chooses them, itself";
        if (function->body && !function->is_static && g_str_has_prefix(function->name, "omp_"))
            return "it defines functions of OpenMP itself";
    }
    return NULL;
}

static void rename_main(struct emission *emission)
{
    struct unit *unit = find_main(emission->plan->program)->unit;
    /* Old compilers lack the pragma, and to new standards `()` means no parameters. */
    bool is_new = false;
    FOR_EACH(char, flag, unit->flags)
        is_new |= g_regex_match_simple("^--?std=(c|gnu)2", flag, G_REGEX_RAW, 0);
    edit_declare(emission, unit,
                 is_new ? "#pragma redefine_extname main weft_users_main\n"
                        : "int main() __asm__(\"weft_users_main\");\n");
}

static bool print_ordered(struct kernel_file *file, struct stmt *ordered, struct stmt *parallel,
                          const char *turn)
{
    struct printer *printer = file->printer;
    if (ordered->any_order && stmt_contains_kind(ordered->body, STMT_CALL))
        return false;
    if (ordered->any_order)
        printer_line(printer, "#pragma omp critical(weft_merge)");
    else
        printer_line(printer, "weft_await_turn(%s, %s);", turn,
                     printer_name(printer, parallel->var));
    printer_line(printer, "{");
    printer_contents(printer, ordered->body);
    printer_line(printer, "}");
    if (!ordered->any_order)
        printer_line(printer, "weft_pass_turn(%s, %s);", turn,
                     printer_name(printer, parallel->end));
    return true;
}

static void add_main(struct emission *emission)
{
    const struct plan *plan = emission->plan;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, main_head, plan->target->cores, homing_is_chosen(plan));
    for (int core = 0; core < plan->target->cores; core++)
        g_string_append(text, "#pragma omp section\n        weft_join_team(run_program);\n");
    g_string_append(text, "    }\n}\n");
    emission_add(emission, EMITTED_KERNEL, "weft_main.c", arena_printf("%s", text->str));
}

static void swap_runtime(struct emission *emission)
{
    for (guint i = emission->runtime->len; i-- > 0;)
        if (g_regex_match_simple(replaced_by_team, emission->runtime->pdata[i], 0, 0))
            g_ptr_array_remove_index(emission->runtime, i);
    for (size_t i = 0; i < G_N_ELEMENTS(team_headers); i++)
        g_ptr_array_add(emission->runtime, (char *)team_headers[i]);
    emission_add(emission, EMITTED_KERNEL, TEAM_NAME ".c", team_source(support_path("")))
        ->is_runtime = true;
    add_board_runtime(emission);
}

static void translate_files(struct emission *emission)
{
    g_autoptr(GString) rules = g_string_new("DIRECTIVES =");
    FOR_EACH(struct emitted_file, file, emission->files) {
        if (file->kind != EMITTED_KERNEL)
            continue;
        const char *error,
            *kept = arena_printf("%.*s.omp.c", (int)strlen(file->name) - 2, file->name);
        emission_add(emission, EMITTED_OTHER, kept, file->text);
        g_string_append_printf(rules, " %s", kept);
        if (!(file->text = oscar_translate(kept, file->text, &error)))
            g_error("%s", error);
        file->length = strlen(file->text);
    }
    emission->board_rules = arena_printf("%s\n\n%s%s", rules->str, board_rules, openmp_rules);
}

struct emission *emit_oscar(struct plan *plan)
{
    const char *obstacle = obstacle_to_team(plan->program);
    if (obstacle) {
        json_array_append_new(plan->notes,
                              json_sprintf("The program's threads are not pinned, and its homes "
                                           "are those of LD_CACHE_HASH: %s.",
                                           obstacle));
        return emit_host(plan);
    }
    struct emission *emission = emission_new(plan);
    g_autoptr(GPtrArray) padded = homing_plan(plan);
    FOR_EACH(struct var, var, padded)
        edit_pad(emission, var);
    rename_main(emission);
    host_add_runtime(emission);
    emit_kernels(emission, &(struct backend){ .includes = kernel_head,
                                              .statement = host_print_statement,
                                              .ordered = print_ordered });
    add_main(emission);
    swap_runtime(emission);
    translate_files(emission);
    return emission;
}
