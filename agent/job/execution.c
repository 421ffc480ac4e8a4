#include "agent/job/execution.h"

#include "agent/boards/remote.h"
#include "agent/error.h"
#include "agent/files.h"
#include "agent/job/build.h"
#include "agent/job/documents.h"
#include "agent/tools/preload/preload.h"
#include "api/bounds.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#define PROGRAM "program"
#define REMOTE_OUT "../out"
#define DISK_BYTES GIB
#define FILES_MAX 10000
#define PROCESSES_BESIDE_CORES 256
/* A profile run may take this much beyond twice the job's memory, and beyond its budget of time. */
#define PROFILE_EXTRA_BYTES (256 * MIB)
#define PROFILE_EXTRA_MS 5000

static bool writes_profile(const struct task *task, enum purpose purpose)
{
    return purpose == PURPOSE_PROFILE || board_is_simulator(task->board);
}

static bool keeps_profile(const struct task *task, enum purpose purpose)
{
    return task->spec->profile && writes_profile(task, purpose) &&
           (purpose == PURPOSE_MAIN || purpose == PURPOSE_PROFILE);
}

static double profile_budget_s(const struct task *task)
{
    /* A real board's run cannot stop early and still write its profile. */
    return board_is_real(task->board) ? task->spec->timeout_s
                                      : MIN(task->spec->timeout_s, task->board->profile_budget_s);
}

static gint64 trace_limit(const struct task *task, enum purpose purpose)
{
    return task->board->foreign && keeps_profile(task, purpose) ? task->spec->trace_limit : 0;
}

static struct limits choose_limits(const struct task *task, enum purpose purpose)
{
    struct limits limits = {
        .time_ms = (uint64_t)(task->spec->timeout_s * 1000),
        .output_bytes = LIMIT_OUTPUT_BYTES,
        .memory_bytes = task->spec->memory_mb * MIB,
        .processes = PROCESSES_BESIDE_CORES + (task->cores > 16 ? task->cores : 0),
        .disk_bytes = DISK_BYTES + trace_limit(task, purpose) * TRACE_RECORD_BYTES,
        .files = FILES_MAX,
    };
    if (purpose == PURPOSE_PROFILE) {
        limits.time_ms = (uint64_t)(profile_budget_s(task) * 1000) + PROFILE_EXTRA_MS;
        limits.memory_bytes = 2 * limits.memory_bytes + PROFILE_EXTRA_BYTES;
    }
    return limits;
}

static void G_GNUC_PRINTF(2, 3) add_variable(GStrvBuilder *environment, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *variable = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_strv_builder_add(environment, variable);
}

static GStrv choose_environment(const struct task *task, enum purpose purpose)
{
    g_autoptr(GStrvBuilder) environment = g_strv_builder_new();
    const char *out = board_is_real(task->board) ? REMOTE_OUT : SANDBOX_OUT;
    add_variable(environment, "WEFT_THREADS=%u", task->cores);
    if (!g_str_equal(task->spec->homing, "auto"))
        add_variable(environment, "LD_CACHE_HASH=%s", task->spec->homing);
    if (!g_str_equal(task->spec->dispatch, "rch"))
        add_variable(environment, "WEFT_DISPATCH=%s", task->spec->dispatch);
    if (writes_profile(task, purpose)) {
        add_variable(environment, "WEFT_PROFILE=%s/" EXECUTION_PROFILE, out);
        add_variable(environment, "WEFT_TRACE_LIMIT=%" G_GINT64_FORMAT, trace_limit(task, purpose));
    }
    if (trace_limit(task, purpose) > 0)
        add_variable(environment, "WEFT_DMA_TRACE=%s/" EXECUTION_TRACE, out);
    if (keeps_profile(task, purpose))
        add_variable(environment, "WEFT_TIMELINE=%s/" EXECUTION_TIMELINE, out);
    if (keeps_profile(task, purpose) && task->spec->profile_only)
        add_variable(environment, "WEFT_PROFILE_ONLY=%s", task->spec->profile_only);
    if (purpose == PURPOSE_PROFILE)
        add_variable(environment, "WEFT_PROFILE_BUDGET_S=%g", profile_budget_s(task));
    /* Of the real boards, only a TILEPro64 writes these. */
    if (board_is_real(task->board) && task->spec->profile && purpose == PURPOSE_MAIN)
        add_variable(environment, "WEFT_COUNTERS=%s/" EXECUTION_COUNTERS, out);
    if (board_is_real(task->board))
        return g_strv_builder_end(environment);
    if (purpose == PURPOSE_PINNED)
        g_strv_builder_add_many(environment, PRELOAD_SEARCH_PATH, PRELOAD_PINNED, PIN_SIMULATOR,
                                NULL);
    else
        g_strv_builder_add_many(environment, PRELOAD_SEARCH_PATH, PRELOAD_USUAL, NULL);
    return g_strv_builder_end(environment);
}

static bool place_files(struct task *task, const GPtrArray *files, int folder, GError **error)
{
    for (unsigned i = 0; i < files->len; i++) {
        const struct spec_file *file = files->pdata[i];
        if (!task_place_file(task, file->sha256, folder, file->name, 0644, error))
            return false;
    }
    return true;
}

/* The files that a run finds in its folder: the inputs, and the OpenCL sources that they leave room
 * for. */
static GPtrArray *given_files(const struct task *task)
{
    GPtrArray *files = task_built_files(task, BUILT_KERNELS);
    const GPtrArray *inputs = task->spec->inputs;
    for (unsigned kernel = files->len; kernel-- > 0;) {
        const struct spec_file *file = files->pdata[kernel];
        bool is_taken = false;
        for (unsigned i = 0; i < inputs->len; i++)
            is_taken |= g_str_equal(((struct spec_file *)inputs->pdata[i])->name, file->name);
        if (is_taken)
            g_ptr_array_remove_index_fast(files, kernel);
    }
    for (unsigned i = 0; i < inputs->len; i++)
        g_ptr_array_add(files, g_memdup2(inputs->pdata[i], sizeof(struct spec_file)));
    return files;
}

/* Returns a sandbox that holds the program and its input, and sets *input if there is stdin. */
static struct sandbox *prepare(struct task *task, const char *program, const struct limits *limits,
                               int *input, uint64_t *input_bytes, GError **error)
{
    const struct spec *spec = task->spec;
    AUTO_FD int binary =
        cache_open(task->cache, task_built_file(task, program), task->cancel, error);
    g_autofree char *prefix = g_strconcat(program, BUILT_LIBRARIES, NULL);
    g_autoptr(GPtrArray) libraries = task_built_files(task, prefix);
    g_autoptr(GPtrArray) given = given_files(task);
    uint64_t library_bytes;
    if (binary < 0 || !task_measure_files(task, libraries, &library_bytes, error) ||
        !task_measure_files(task, given, input_bytes, error))
        return NULL;
    AUTO_FD int text = -1;
    if (spec->stdin_sha256 &&
        (text = cache_open(task->cache, spec->stdin_sha256, task->cancel, error)) < 0)
        return NULL;

    g_autoptr(Sandbox) sandbox = spare_take(task->spare,
                                            file_size(binary) + library_bytes + *input_bytes +
                                                file_size(text) + limits->disk_bytes,
                                            error);
    if (!sandbox || !folder_add_file(sandbox->out, PROGRAM, binary, 0755, error) ||
        (text >= 0 && (*input = sandbox_add_input(sandbox, text, error)) < 0))
        return NULL;
    if (!place_files(task, libraries, sandbox->out, error) ||
        !place_files(task, given, sandbox->work, error))
        return NULL;
    return g_steal_pointer(&sandbox);
}

static bool launch(struct task *task, enum purpose purpose, struct sandbox **sandbox, int input,
                   struct execution *execution, GError **error)
{
    const struct board *board = task->board;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    if (!board_is_real(board))
        g_strv_builder_add(words, SANDBOX_OUT "/" PROGRAM);
    else
        g_strv_builder_add_many(words, "sh", "-c", board->run_command, REMOTE_OUT "/" PROGRAM,
                                NULL);
    g_strv_builder_addv(words, (const char **)task->spec->args);
    g_auto(GStrv) argv = g_strv_builder_end(words);
    g_auto(GStrv) environment = choose_environment(task, purpose);
    struct command command = { .argv = (const char **)argv,
                               .environment = (const char **)environment,
                               .limits = execution->limits,
                               .input = input,
                               .outputs = { execution->outputs[0], execution->outputs[1] },
                               .cancel = task->cancel };
    if (!board_is_real(board))
        return sandbox_run(*sandbox, &command, &execution->outcome, error);

    if (!remote_run(&board->runner, board->name, task->cache, sandbox, &command,
                    &execution->outcome, error))
        return false;
    int status = execution->outcome.exit_code;
    if (status < 0 || !board->fault_statuses[status])
        return true;
    g_autoptr(GString) said = file_tail(execution->outputs[1], 500);
    g_set_error(error, AGENT_ERROR, AGENT_ERROR_MACHINE, "the run command exited with %d: %s",
                status, g_strchomp(said->str));
    return false;
}

static bool is_untouched_input(struct task *task, const GPtrArray *given, int folder,
                               const char *path)
{
    for (unsigned i = 0; i < given->len; i++) {
        const struct spec_file *input = given->pdata[i];
        if (!g_str_equal(input->name, path))
            continue;
        AUTO_FD int original = cache_open(task->cache, input->sha256, task->cancel, NULL);
        AUTO_FD int file = folder_open_file(folder, path);
        return original >= 0 && file >= 0 && file_equal(original, file);
    }
    return false;
}

static void pass_limit(struct execution *execution, enum limit limit)
{
    if (execution->outcome.limit == WITHIN_LIMITS)
        execution->outcome.limit = limit;
}

static void list_written(struct task *task, struct execution *execution, uint64_t input_bytes)
{
    g_autoptr(GPtrArray) entries = folder_list(execution->work, NULL);
    if (!entries) {
        pass_limit(execution, OVER_DEPTH);
        return;
    }
    /* Holes and hard links take no room until the files are compared and sent. */
    uint64_t bytes = 0;
    for (unsigned i = 0; i < entries->len; i++)
        bytes += ((struct folder_entry *)entries->pdata[i])->status.st_size;
    if (bytes > input_bytes + execution->limits.disk_bytes)
        pass_limit(execution, OVER_DISK);
    if (execution->outcome.limit == OVER_DISK || bytes > input_bytes + execution->limits.disk_bytes)
        return;

    g_autoptr(GPtrArray) given = given_files(task);
    for (unsigned i = 0; i < entries->len; i++) {
        struct folder_entry *entry = entries->pdata[i];
        if (!S_ISREG(entry->status.st_mode))
            continue;
        if (is_untouched_input(task, given, execution->work, entry->path))
            unlinkat(execution->work, entry->path, 0); /* the folder is in memory */
        else
            g_ptr_array_add(execution->written, g_steal_pointer(&entry->path));
    }
}

static bool has_file(int folder, const char *name)
{
    AUTO_FD int file = folder_open_file(folder, name);
    return file >= 0;
}

static bool execute(struct task *task, const char *program, enum purpose purpose,
                    struct execution *execution, GError **error)
{
    AUTO_FD int input = -1;
    uint64_t input_bytes;
    g_autoptr(Sandbox) sandbox =
        prepare(task, program, &execution->limits, &input, &input_bytes, error);
    if (!sandbox)
        return false;

    bool here = !board_is_real(task->board);
    bool timed = !writes_profile(task, purpose) && purpose != PURPOSE_PINNED;
    enum cpus_use use = timed ? CPUS_EXCLUSIVE : CPUS_SHARED;
    if (here && !cpus_acquire(task->cpus, use, task->cancel, error))
        return false;
    bool ran = launch(task, purpose, &sandbox, input, execution, error);
    if (here)
        cpus_release(task->cpus, use);
    if (!ran)
        return false;

    execution->work = g_steal_fd(&sandbox->work);
    execution->out = g_steal_fd(&sandbox->out);
    spare_retire(task->spare, g_steal_pointer(&sandbox));
    list_written(task, execution, input_bytes);
    execution->pinned = has_file(execution->out, PIN_LOADED);
    execution->read_pinned = has_file(execution->out, PIN_USED);
    g_autoptr(GError) problem = NULL;
    if (writes_profile(task, purpose))
        execution->profile =
            document_read(DOCUMENT_PROFILE, execution->out, EXECUTION_PROFILE, &problem);
    execution->profile_problem = problem ? g_strdup(problem->message) : NULL;
    return true;
}

struct execution *execution_run(struct task *task, const char *program, enum purpose purpose,
                                GError **error)
{
    g_autoptr(Execution) execution = g_new(struct execution, 1);
    *execution = (struct execution){ .limits = choose_limits(task, purpose),
                                     .outputs = { -1, -1 },
                                     .work = -1,
                                     .out = -1,
                                     .written = g_ptr_array_new_with_free_func(g_free) };
    for (int i = 0; i < 2; i++) {
        bool relayed = purpose == PURPOSE_MAIN && task->live[i] >= 0;
        execution->outputs[i] = relayed ? fcntl(task->live[i], F_DUPFD_CLOEXEC, 0) : -1;
        if (execution->outputs[i] < 0 &&
            (execution->outputs[i] = cache_scratch(task->cache, error)) < 0)
            return NULL;
    }
    return execute(task, program, purpose, execution, error) ? g_steal_pointer(&execution) : NULL;
}

void execution_free(struct execution *execution)
{
    fd_close(&execution->outputs[0]);
    fd_close(&execution->outputs[1]);
    fd_close(&execution->work);
    fd_close(&execution->out);
    g_ptr_array_unref(execution->written);
    json_decref(execution->profile);
    g_free(execution->profile_problem);
    g_free(execution);
}

char *execution_signal_name(const struct execution *execution)
{
    int signal = execution->outcome.signal;
    if (signal == 0)
        return NULL;
    return sigabbrev_np(signal) ? g_strconcat("SIG", sigabbrev_np(signal), NULL)
                                : g_strdup_printf("signal %d", signal);
}

char *execution_describe_end(const struct execution *execution)
{
    if (execution->outcome.limit != WITHIN_LIMITS)
        return limit_describe(execution->outcome.limit, &execution->limits);
    g_autofree char *signal = execution_signal_name(execution);
    if (signal)
        return g_strdup_printf("was killed by %s (%s)", signal,
                               g_strsignal(execution->outcome.signal));
    return g_strdup_printf("exited with status %d", execution->outcome.exit_code);
}

double execution_seconds(const struct task *task, const struct execution *execution)
{
    if (!board_is_simulator(task->board))
        return round(execution->outcome.seconds * 1e6) / 1e6;
    return execution->profile ? json_number_value(json_object_get(execution->profile, "seconds"))
                              : -1;
}
