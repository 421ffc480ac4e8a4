/* The program is first linked as it is. All that follows runs in a process of its own, so that
 * whatever goes wrong there, the user still gets that program. */
#include "compiler/driver/link.h"

#include "compiler/driver/build.h"
#include "compiler/driver/plans.h"
#include "compiler/driver/transcribe.h"
#include "compiler/front/scm_pragmas.h"
#include "compiler/instrument/outline.h"
#include "compiler/oscar/emit.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* The analyses bound their own work by counting. This is for a bound that fails. */
enum { BUDGET_S = 30, BUDGET_TEXT_BYTES_PER_S = 100000, BUDGET_MEMORY_MB_PER_S = 64 };

/* The planner's process has printed an error that is the user's, so nothing is to be built. */
enum { EXIT_REFUSED = 3 };

/* With these, a name in the source may not mean what the analyses take it to, or the runtime has no
 * C library to stand on. */
static const char defeats_analysis[] =
    "-no(stdlib|defaultlibs|startfiles|libc)|"
    "-Wl,(.*,)?(--?(wrap|defsym|allow-multiple-definition).*|muldefs)";

struct link {
    const struct options *options;
    struct inputs *inputs;
    const char *output;
};

static void write_report(const struct options *options, json_t *report)
{
    json_object_set_new(report, "plan", json_string(options->plan_name));
    json_object_set_new(report, "other_plans", plans_worth_trying(options, report));
    if (options->tuning)
        json_object_set(report, "tuning", options->tuning);
    if (options->report_path) {
        g_autofree char *text = json_dumps(report, JSON_INDENT(1) | JSON_REAL_PRECISION(6));
        const char *line = arena_printf("%s\n", text);
        file_write(options->report_path, line, strlen(line));
    }
    json_decref(report);
}

static void set_limit(int resource, rlim_t amount)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = MIN(amount, limit.rlim_max);
    setrlimit(resource, &limit);
}

/* Of processor time and of memory. 0 lifts it. */
static void set_budget(long seconds)
{
#ifndef __SANITIZE_ADDRESS__ /* whose shadow memory would be over the limit */
    set_limit(RLIMIT_DATA,
              seconds ? (rlim_t)seconds * BUDGET_MEMORY_MB_PER_S << 20 : RLIM_INFINITY);
#endif
    setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = seconds }, NULL);
}

static struct program *read_program(const struct link *link)
{
    GPtrArray *units = link->inputs->units;
    g_autoptr(GPtrArray) pragmas = g_ptr_array_new();
    if (link->options->target->scratchpad_beside_cache && !link->options->transcribe)
        FOR_EACH(struct unit, unit, units)
            g_ptr_array_add(pragmas, scm_pragmas_expose(unit));
    struct front_options options = link->inputs->reach;
    /* x86-64 does, and the boards' processors do not. */
    options.passes_complex_as_records = !link->options->target->simulated;
    struct program *program = front_read(units, &options);
    FOR_EACH(GPtrArray, found, pragmas)
        scm_pragmas_finish(program, units->pdata[found_at], found);
    return program;
}

static struct plan *make_plan(const struct link *link)
{
    const struct options *options = link->options;
    size_t bytes = 0;
    FOR_EACH(struct unit, unit, link->inputs->units)
        bytes += unit->length;
    long seconds = BUDGET_S + bytes / BUDGET_TEXT_BYTES_PER_S;
    set_budget(seconds);
    /* This one stays, for each compiler that runs on the generated code. */
    set_limit(RLIMIT_CPU, 4 * seconds);
    types_init(options->target->pointer_bytes);
    struct program *program = read_program(link);
    if (options_simulate(options))
        link->inputs->outline = outline_rows(program);
    if (options->transcribe)
        return transcribe(program, options->target, &options->plan, options->transcribe);
    return plan_program(program, options->target, &options->plan);
}

static bool finish(const struct link *link, const struct emission *emission)
{
    const struct options *options = link->options;
    /* Sources that fail to compile are worth keeping too. */
    if (options->emit_folder)
        build_keep(build_new(link->inputs, emission), options->emit_folder, link->output);
    if (options_simulate(options))
        return build_simulated(build_new(link->inputs, emission), link->output);
    return !emission || build_native(build_new(link->inputs, emission), link->output);
}

static int parallelize(void *data)
{
    const struct link *link = data;
    set_limit(RLIMIT_CORE, 0);
    struct plan *plan = make_plan(link);
    if (plan->program->diagnostics)
        fputs(plan->program->diagnostics->str, stderr);
    if (plan->program->has_errors)
        return EXIT_REFUSED;
    struct emission *(*emit)(struct plan *) = plan->target->scratchpad_beside_cache ? emit_scima
                                              : plan->target->scratchpad_bytes      ? emit_cell
                                              : oscar_suits(plan->target)           ? emit_oscar
                                                                                    : emit_host;
    bool needs_runtime = plan->kernels->len > 0 || (!options_simulate(link->options) &&
                                                    build_speeds_up_library(plan->program));
    struct emission *emission = needs_runtime ? emit(plan) : NULL;
    if (emission && plan_task_graph(plan))
        emission_add(emission, EMITTED_OTHER, "tasks.dot", plan_task_graph(plan));
    json_t *report = plan_report(plan);
    set_budget(0);
    if (!finish(link, emission))
        return EXIT_FAILURE;
    write_report(link->options, report);
    return EXIT_SUCCESS;
}

static int finish_as_it_is(void *data)
{
    const struct link *link = data;
    return finish(link, link->options->oscar ? emit_oscar_runtime() : NULL) ? EXIT_SUCCESS
                                                                            : EXIT_FAILURE;
}

static const char *describe_failure(int status, const char *errors)
{
    if (WIFSIGNALED(status) && (WTERMSIG(status) == SIGPROF || WTERMSIG(status) == SIGXCPU))
        return "the analysis ran past its budget";
    if (WIFSIGNALED(status))
        return arena_printf("the analysis crashed or ran out of memory (%s)",
                            strsignal(WTERMSIG(status)));
    const char *error = strstr(errors, "error: ");
    if (!error)
        return "the generated code did not build";
    error += strlen("error: ");
    return arena_printf("the generated code did not build (%.*s)",
                        (int)MIN(strcspn(error, "\n"), 200), error);
}

/* Returns NULL, or why the program is not parallel. */
static const char *try_to_parallelize(struct link *link)
{
    const struct options *options = link->options;
    /* The instrumentation does not see wide vectors. */
    if (options->plan.check_claims)
        options->target->vector_bytes = 0;
    const char *errors_path = options->strict || options->plan.dump ? NULL : work_path("errors");
    int status = process_isolate(parallelize, link, errors_path);
    const char *errors = errors_path ? file_read(errors_path, NULL) : "";
    if (status == 0) {
        fputs(errors, stderr);
        return NULL;
    }
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_REFUSED) {
        fputs(errors, stderr);
        exit(EXIT_FAILURE);
    }
    const char *failure = describe_failure(status, errors);
    if (options->strict) {
        if (g_file_test(link->output, G_FILE_TEST_IS_REGULAR))
            unlink(link->output);
        fail("%s", failure);
    }
    return failure;
}

/* A linker that fails removes its output, so the serial program may have to be made again. */
static bool build_serial(struct link *link, const char *note)
{
    const struct options *options = link->options;
    if (!options_simulate(options) && access(link->output, F_OK) != 0 &&
        !inputs_select(options, link->output))
        return false;
    if ((options_simulate(options) || options->emit_folder) &&
        process_isolate(finish_as_it_is, link, NULL) != 0)
        return false;
    json_t *notes = json_array();
    if (note) {
        g_autofree char *text = g_utf8_make_valid(note, -1);
        json_array_append_new(notes, json_sprintf("The program is built as it is: %s.", text));
    }
    write_report(options, json_pack("{s[] s{s[] s[]} so}", "loops", "tasks", "nodes", "edges",
                                    "notes", notes));
    return true;
}

static struct command *ask_for_macros(const struct options *options)
{
    struct command *command = command_new();
    options_add_words(command->words, options, ROLE_CODE);
    WORDS_ADD(command->words, "-dM", "-E", "-x", "c", "/dev/null");
    command->output_path = work_path("macros");
    command_start(command);
    return command;
}

bool link_program(struct options *options)
{
    struct link link = { options, .output = options->output ? options->output : "a.out" };
    if (options->emit_folder)
        build_claim_folder(options->emit_folder);
    bool is_for_host = !options->target->simulated && !options->hardware;
    struct command *macros = options->parallelize && is_for_host ? ask_for_macros(options) : NULL;
    link.inputs =
        inputs_select(options, options_simulate(options) ? work_path("plain") : link.output);
    if (!link.inputs)
        return false;
    if (macros) {
        command_finish(macros);
        target_fit_host(options->target, file_read(macros->output_path, NULL));
    }
    plans_apply(options);
    if (!options->parallelize)
        return build_serial(&link, NULL);
    if (link.inputs->units->len == 0)
        return build_serial(&link, "none of its objects was compiled from C by weftcc");
    const char *obstacle = options_find(options, defeats_analysis);
    if (obstacle)
        return build_serial(&link, arena_printf("it is linked with %s", obstacle));

    const char *failure = try_to_parallelize(&link);
    if (!failure)
        return true;
    if (!build_serial(&link, failure))
        return false;
    fprintf(stderr, "weftcc: warning: %s is not parallelized: %s\n", link.output, failure);
    return true;
}
