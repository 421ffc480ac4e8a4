#include "agent/sandbox/sandbox.h"

#include "agent/error.h"
#include "agent/files.h"
#include "agent/flag.h"
#include "agent/install.h"
#include "agent/process.h"
#include "agent/sandbox/filter.h"
#include "api/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <unistd.h>

/* Debian reserves these ids and gives them to nobody. Under root, sandboxes take them in turn. */
#define FIRST_USER 65000
#define USER_COUNT 500

/* Room past the disk limit, so that a full folder is seen to be over it. */
#define SPARE_BYTES (4 << 20)
/* How long weft-init may take to start, to end, or to answer after a command's time limit. */
#define PATIENCE_MS 30000

#define FILTER_FD 4

/* Parts of /usr that belong to the machine's owner rather than to the toolchain. */
static const char *const hidden_folders[] = { "/usr/local", "/usr/src" };

static const char *const base_environment[] = {
    "PATH=" SANDBOX_PREFIX "/bin:/usr/bin:/bin",
    "HOME=" SANDBOX_TMP,
    "LANG=C.UTF-8",
    NULL,
};

static void add_machine_view(GStrvBuilder *argv)
{
    g_strv_builder_add_many(argv, "--ro-bind", "/usr", "/usr", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(hidden_folders); i++)
        if (g_file_test(hidden_folders[i], G_FILE_TEST_IS_DIR))
            g_strv_builder_add_many(argv, "--tmpfs", hidden_folders[i], "--remount-ro",
                                    hidden_folders[i], NULL);
    static const char *const merged[] = { "/bin", "/sbin", "/lib", "/lib32", "/lib64" };
    for (size_t i = 0; i < G_N_ELEMENTS(merged); i++) {
        g_autofree char *target = g_strconcat("usr", merged[i], NULL);
        g_strv_builder_add_many(argv, "--symlink", target, merged[i], NULL);
    }
    static const char *const settings[] = { "/etc/alternatives", "/etc/ld.so.cache",
                                            "/etc/debian_version" };
    g_strv_builder_add_many(argv, "--dir", "/etc", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        g_strv_builder_add_many(argv, "--ro-bind-try", settings[i], settings[i], NULL);
}

/* bubblewrap's own /dev would hold terminals, and a /dev/shm outside the disk limit. */
static void add_devices(GStrvBuilder *argv)
{
    static const char *const devices[] = { "/dev/null", "/dev/zero", "/dev/full", "/dev/random",
                                           "/dev/urandom" };
    static const char *const links[][2] = {
        { "/proc/self/fd", "/dev/fd" },       { "/proc/self/fd/0", "/dev/stdin" },
        { "/proc/self/fd/1", "/dev/stdout" }, { "/proc/self/fd/2", "/dev/stderr" },
        { SANDBOX_TMP, "/dev/shm" },          { SANDBOX_TMP, "/tmp" },
    };
    g_strv_builder_add_many(argv, "--proc", "/proc", "--dir", "/dev", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(devices); i++)
        g_strv_builder_add_many(argv, "--dev-bind", devices[i], devices[i], NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(links); i++)
        g_strv_builder_add_many(argv, "--symlink", links[i][0], links[i][1], NULL);
}

static GStrv bubblewrap_command(unsigned user_id, uint64_t capacity_bytes)
{
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    g_autofree char *user = g_strdup_printf("%u", user_id);
    g_strv_builder_add_many(argv, "/usr/bin/bwrap", "--unshare-pid", "--unshare-net",
                            "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try", "--hostname",
                            "weft", "--as-pid-1", "--die-with-parent", "--seccomp",
                            G_STRINGIFY(FILTER_FD), "--cap-drop", "ALL", NULL);
    /* Mapping root to another id would leave it root to the kernel: weft-init changes user. */
    if (geteuid() == 0)
        g_strv_builder_add_many(argv, "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID",
                                "--cap-add", "CAP_KILL", NULL);
    else
        g_strv_builder_add_many(argv, "--unshare-user", "--uid", user, "--gid", user, NULL);

    add_machine_view(argv);
    add_devices(argv);
    /* Only these two parts of the prefix: the rest of it may be somebody's home. */
    g_autofree char *compiler = install_path("bin/weftcc");
    g_autofree char *support = install_path("lib/weft");
    g_autofree char *size = g_strdup_printf("%" PRIu64, capacity_bytes + SPARE_BYTES);
    g_strv_builder_add_many(argv, "--dir", SANDBOX_PREFIX "/bin", "--dir", SANDBOX_PREFIX "/lib",
                            "--ro-bind-try", compiler, SANDBOX_PREFIX "/bin/weftcc", "--ro-bind",
                            support, SANDBOX_SUPPORT, "--perms", "0777", "--size", size, "--tmpfs",
                            SANDBOX_JOB, "--remount-ro", "/", "--chdir", "/",
                            SANDBOX_SUPPORT "/weft-init", user, NULL);
    return g_strv_builder_end(argv);
}

static bool report_death(const struct sandbox *sandbox, const char *what, GError **error)
{
    g_autoptr(GString) messages = file_head(sandbox->messages, 1024);
    return error_set(error, "the sandbox %s: %s", what,
                     messages->len ? g_strchomp(messages->str) : "it gave no reason");
}

static bool sandbox_start(struct sandbox *sandbox, uint64_t capacity_bytes, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_from_errno(error, "cannot make a socket");
    sandbox->socket = ends[0];
    AUTO_FD int theirs = ends[1];
    AUTO_FD int filter = filter_open(error);
    if (filter < 0 || (sandbox->messages = file_from_bytes("", 0, error)) < 0)
        return false;

    g_auto(GStrv) argv = bubblewrap_command(sandbox->user, capacity_bytes);
    int fds[] = { -1, -1, sandbox->messages, [WIRE_SOCKET] = theirs, [FILTER_FD] = filter };
    sandbox->pid =
        process_spawn((const char **)argv, base_environment, fds, G_N_ELEMENTS(fds), error);
    if (sandbox->pid < 0)
        return false;
    fd_close(&theirs);

    char hello;
    if (!flag_wait(sandbox->socket, PATIENCE_MS) ||
        !wire_receive(sandbox->socket, &hello, 1, &sandbox->job, 1))
        return report_death(sandbox, "cannot start", error);
    sandbox->work = folder_open_folder(sandbox->job, "work");
    sandbox->out = folder_open_folder(sandbox->job, "out");
    return (sandbox->work >= 0 && sandbox->out >= 0) ||
           error_from_errno(error, "cannot open the sandbox's folder");
}

struct sandbox *sandbox_open(uint64_t capacity_bytes, GError **error)
{
    static unsigned opened;
    unsigned turn = geteuid() == 0 ? getpid() * 37U + g_atomic_int_add(&opened, 1) : 0;
    g_autoptr(Sandbox) sandbox = g_new(struct sandbox, 1);
    *sandbox = (struct sandbox){ -1, -1, -1, -1, -1, -1, FIRST_USER + turn % USER_COUNT };
    return sandbox_start(sandbox, capacity_bytes, error) ? g_steal_pointer(&sandbox) : NULL;
}

void sandbox_close(struct sandbox *sandbox)
{
    fd_close(&sandbox->socket);
    if (sandbox->pid > 0) {
        /* bubblewrap outlives weft-init, which outlives every process of the job. */
        AUTO_FD int ended = pidfd_open(sandbox->pid, 0);
        if (ended >= 0)
            flag_wait(ended, PATIENCE_MS);
        process_kill(sandbox->pid);
    }
    fd_close(&sandbox->messages);
    fd_close(&sandbox->job);
    fd_close(&sandbox->work);
    fd_close(&sandbox->out);
    g_free(sandbox);
}

/* What root has put into the job's folder would not be the job's to change. */
static bool give_files_to_job(const struct sandbox *sandbox, GError **error)
{
    if (geteuid() != 0)
        return true;
    g_autoptr(GPtrArray) entries = folder_list(sandbox->job, error);
    for (unsigned i = 0; entries && i < entries->len; i++) {
        const struct folder_entry *entry = entries->pdata[i];
        if (entry->status.st_uid != sandbox->user &&
            fchownat(sandbox->job, entry->path, sandbox->user, sandbox->user, AT_SYMLINK_NOFOLLOW) <
                0)
            return error_from_errno(error, "cannot change the owner of %s", entry->path);
    }
    return entries != NULL;
}

static uint32_t append_words(GString *text, const char *const *words)
{
    uint32_t count = 0;
    for (; words && words[count]; count++)
        g_string_append_len(text, words[count], (gssize)strlen(words[count]) + 1);
    return count;
}

static bool send_command(const struct sandbox *sandbox, const struct command *command,
                         const struct capture *capture, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct wire_request request = { .limits = command->limits };
    request.argument_count = append_words(text, command->argv);
    request.variable_count = append_words(text, command->environment);
    request.variable_count += append_words(text, base_environment);

    AUTO_FD int words = file_from_bytes(text->str, text->len, error);
    AUTO_FD int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    int fds[WIRE_FD_COUNT] = { command->input >= 0 ? command->input : nothing, capture->writers[0],
                               capture->writers[1], words };
    if (words < 0)
        return false;
    return wire_send(sandbox->socket, &request, sizeof request, fds, WIRE_FD_COUNT) ||
           report_death(sandbox, "ended early", error);
}

bool sandbox_run(struct sandbox *sandbox, const struct command *command, struct outcome *outcome,
                 GError **error)
{
    __attribute__((cleanup(capture_close))) struct capture capture;
    if (!capture_open(&capture, command, error) || !give_files_to_job(sandbox, error) ||
        !send_command(sandbox, command, &capture, error))
        return false;

    gint64 deadline_us =
        g_get_monotonic_time() + (gint64)(command->limits.time_ms + PATIENCE_MS) * 1000;
    enum capture_end end = capture_pump(&capture, sandbox->socket, deadline_us, error);
    if (end == CAPTURE_OVERFLOW) {
        struct wire_request stop = { 0 };
        wire_send(sandbox->socket, &stop, sizeof stop, NULL, 0);
        end = capture_pump(&capture, sandbox->socket, deadline_us, error);
    }
    if (end == CAPTURE_FAILED)
        return false;
    if (end != CAPTURE_DONE || !wire_receive(sandbox->socket, outcome, sizeof *outcome, NULL, 0))
        return report_death(sandbox, "stopped answering", error);
    if (capture.overflowed && outcome->limit == WITHIN_LIMITS)
        outcome->limit = OVER_OUTPUT;

    /* A job may have taken away its own right to read these. */
    fchmod(sandbox->work, 0755);
    fchmod(sandbox->out, 0755);
    return true;
}

int sandbox_add_input(const struct sandbox *sandbox, int file, GError **error)
{
    unlinkat(sandbox->job, "stdin", 0);
    if (!folder_add_file(sandbox->job, "stdin", file, 0644, error))
        return -1;
    int copy = folder_open_file(sandbox->job, "stdin");
    if (copy < 0)
        error_from_errno(error, "cannot open the input");
    return copy;
}

bool sandbox_exposes(const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    g_autofree char *support = install_path("lib/weft");
    if (!real)
        return false;
    if (text_is_path_within(real, support))
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(hidden_folders); i++)
        if (text_is_path_within(real, hidden_folders[i]))
            return false;
    return text_is_path_within(real, "/usr");
}
