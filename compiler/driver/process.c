#include "compiler/driver/process.h"

#include "runtime/threads/cores.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Longer command lines go into a response file. */
enum { COMMAND_BYTES_MAX = 100000 };

static GList *running; /* of struct command */
static const char *folder;
static pid_t folder_owner;
static volatile sig_atomic_t interruption;

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, "weftcc: error: %s\n", message);
    exit(EXIT_FAILURE);
}

const char *support_path(const char *name)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    if (!program)
        fail("cannot find its own files without /proc");
    g_autofree char *path =
        g_canonicalize_filename(arena_printf("../../lib/weft/%s", name), program);
    return arena_printf("%s", path);
}

GPtrArray *words_new(void)
{
    return g_ptr_array_new_null_terminated(8, NULL, TRUE);
}

void words_add_all(GPtrArray *words, const char *const *more)
{
    for (; *more; more++)
        g_ptr_array_add(words, (char *)*more);
}

void words_extend(GPtrArray *words, const GPtrArray *more)
{
    FOR_EACH(char, word, more)
        g_ptr_array_add(words, word);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

static void clean_up(void)
{
    for (GList *each = running; each; each = each->next)
        kill(((struct command *)each->data)->pid, SIGTERM);
    for (GList *each = running; each; each = each->next)
        waitpid(((struct command *)each->data)->pid, NULL, 0);
    if (getpid() == folder_owner)
        nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    if (interruption) {
        signal(interruption, SIG_DFL);
        raise(interruption);
    }
}

/* The process spends its time waiting for others, and ends from there. */
static void note_interruption(int number)
{
    interruption = number;
}

static void handle_interruptions(void (*handler)(int))
{
    static const int signals[] = { SIGHUP, SIGINT, SIGPIPE, SIGTERM };
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        struct sigaction action;
        sigaction(signals[i], NULL, &action);
        if (action.sa_handler != SIG_IGN)
            sigaction(signals[i], &(struct sigaction){ .sa_handler = handler }, NULL);
    }
}

const char *work_folder(void)
{
    if (folder)
        return folder;
    signal(SIGCHLD, SIG_DFL);
    handle_interruptions(note_interruption);
    g_autoptr(GError) error = NULL;
    g_autofree char *made = g_dir_make_tmp("weftcc-XXXXXX", &error);
    if (!made)
        fail("%s", error->message);
    folder = g_canonicalize_filename(made, NULL);
    folder_owner = getpid();
    atexit(clean_up);
    return folder;
}

const char *work_path(const char *name)
{
    char *own = (char *)arena_printf("%s/XXXXXX", work_folder());
    if (!mkdtemp(own))
        fail("cannot make a folder in %s: %s", work_folder(), g_strerror(errno));
    return arena_printf("%s/%s", own, name);
}

const char *file_read(const char *path, size_t *length)
{
    g_autofree char *text = NULL;
    g_autoptr(GError) error = NULL;
    gsize bytes;
    if (!g_file_get_contents(path, &text, &bytes, &error))
        fail("%s", error->message);
    if (length)
        *length = bytes;
    return arena_copy(text, bytes + 1);
}

void file_write(const char *path, const void *data, size_t length)
{
    FILE *file = fopen(path, "we");
    if (!file || fwrite(data, 1, length, file) != length || fclose(file) != 0)
        fail("cannot write %s: %s", path, g_strerror(errno));
}

struct command *command_new(void)
{
    struct command *command = NEW(struct command);
    command->words = words_new();
    WORDS_ADD(command->words, CLANG);
    return command;
}

/* Returns the process that ended. */
static pid_t await_child(int *status)
{
    pid_t ended = -1;
    while (!interruption && (ended = wait(status)) < 0)
        if (errno != EINTR)
            fail("cannot wait for a command: %s", g_strerror(errno));
    for (GList *each = running; each; each = each->next) {
        struct command *command = each->data;
        if (command->pid == ended) {
            command->succeeded = *status == 0;
            running = g_list_delete_link(running, each);
            break;
        }
    }
    if (interruption)
        exit(EXIT_FAILURE);
    return ended;
}

static char *const *arguments_of(const struct command *command)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 1; i < command->words->len; i++) {
        g_autoptr(GString) word = g_string_new(command->words->pdata[i]);
        g_string_replace(word, "\\", "\\\\", 0);
        g_string_replace(word, "\"", "\\\"", 0);
        g_string_append_printf(text, "\"%s\"\n", word->str);
    }
    if (text->len <= COMMAND_BYTES_MAX)
        return (char *const *)command->words->pdata;
    const char *path = work_path("arguments");
    file_write(path, text->str, text->len);
    GPtrArray *words = words_new();
    WORDS_ADD(words, command->words->pdata[0], arena_printf("@%s", path));
    return (char *const *)words->pdata;
}

static void await_free_core(void)
{
    static guint cores;
    if (!cores)
        cores = weft_cores_usable();
    for (int status; g_list_length(running) >= cores;)
        await_child(&status);
}

void command_start(struct command *command)
{
    await_free_core();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    command->errors_path = work_path("errors");
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, command->errors_path,
                                     O_WRONLY | O_CREAT, 0600);
    if (command->output_path)
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, command->output_path,
                                         O_WRONLY | O_CREAT, 0600);
    if (command->folder)
        posix_spawn_file_actions_addchdir_np(&actions, command->folder);
    char *const *arguments = arguments_of(command);
    int error = posix_spawnp(&command->pid, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        fail("cannot run %s: %s", arguments[0], g_strerror(error));
    running = g_list_prepend(running, command);
}

bool command_finish(struct command *command)
{
    for (int status; g_list_find(running, command);)
        await_child(&status);
    return command->succeeded;
}

bool command_run(struct command *command)
{
    command_start(command);
    return command_finish(command);
}

const char *command_errors(const struct command *command)
{
    return file_read(command->errors_path, NULL);
}

bool command_finish_or_tell(struct command *command)
{
    if (!command_finish(command))
        fputs(command_errors(command), stderr);
    return command->succeeded;
}

bool command_run_and_tell(struct command *command)
{
    command_run(command);
    fputs(command_errors(command), stderr);
    return command->succeeded;
}

void command_exec(struct command *command)
{
    if (folder)
        exit(command_run_and_tell(command) ? EXIT_SUCCESS : EXIT_FAILURE);
    char *const *arguments = (char *const *)command->words->pdata;
    execvp(arguments[0], arguments);
    fail("cannot run %s: %s", arguments[0], g_strerror(errno));
}

static void start_copy(struct command *child, int (*work)(void *data), void *data)
{
    work_folder();
    fflush(NULL);
    child->pid = fork();
    if (child->pid < 0)
        fail("cannot start a process: %s", g_strerror(errno));
    if (child->pid == 0) {
        running = NULL;
        handle_interruptions(SIG_DFL);
        if (child->errors_path)
            dup2(open(child->errors_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600), STDERR_FILENO);
        int result = work(data);
        clean_up();
        fflush(NULL);
        _exit(result);
    }
    running = g_list_prepend(running, child);
}

struct command *command_fork(int (*work)(void *data), void *data)
{
    await_free_core();
    struct command *command = NEW(struct command);
    command->errors_path = work_path("errors");
    start_copy(command, work, data);
    return command;
}

int process_isolate(int (*work)(void *data), void *data, const char *errors_path)
{
    struct command child = { .errors_path = errors_path };
    start_copy(&child, work, data);
    int status;
    while (await_child(&status) != child.pid)
        continue;
    return status;
}
