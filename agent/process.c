#include "agent/process.h"

#include "agent/error.h"
#include "agent/files.h"
#include "agent/flag.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* Large enough that a program which prints a lot seldom waits for the agent. */
#define PIPE_BYTES (1 << 20)
#define TERM_GRACE_MS 2000

pid_t process_spawn(const char *const *argv, const char *const *environment, const int *fds,
                    int fd_count, GError **error)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    /* Go by way of spare numbers, since one of `fds` may be another's destination. */
    int spare = fd_count;
    for (int i = 0; i < fd_count; i++)
        spare = MAX(spare, fds[i] + 1);
    for (int i = 0; i < fd_count; i++) {
        if (fds[i] < 0)
            posix_spawn_file_actions_addopen(&actions, spare + i, "/dev/null", O_RDWR, 0);
        else
            posix_spawn_file_actions_adddup2(&actions, fds[i], spare + i);
    }
    for (int i = 0; i < fd_count; i++)
        posix_spawn_file_actions_adddup2(&actions, spare + i, i);
    posix_spawn_file_actions_addclosefrom_np(&actions, fd_count);

    posix_spawnattr_t attributes;
    sigset_t signals;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    pid_t pid;
    int failure = posix_spawnp(&pid, argv[0], &actions, &attributes, (char *const *)argv,
                               (char *const *)environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (failure) {
        error_set(error, "cannot start %s: %s", argv[0], g_strerror(failure));
        return -1;
    }
    return pid;
}

int process_kill(pid_t pid)
{
    int status = 0;
    kill(-pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return status;
}

bool capture_open(struct capture *capture, const struct command *command, GError **error)
{
    *capture = (struct capture){ .command = command, .readers = { -1, -1 }, .writers = { -1, -1 } };
    bool interleaved = command->outputs[0] == command->outputs[1];
    for (int i = 0; i < (interleaved ? 1 : 2); i++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) < 0) {
            capture_close(capture);
            return error_from_errno(error, "cannot make a pipe");
        }
        /* So that the job's user may open /dev/stdout. */
        fchmod(ends[1], 0622);
        fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
        capture->readers[i] = ends[0];
        capture->writers[i] = ends[1];
    }
    if (interleaved)
        capture->writers[1] = fcntl(capture->writers[0], F_DUPFD_CLOEXEC, 0);
    return true;
}

void capture_close(struct capture *capture)
{
    for (int i = 0; i < 2; i++) {
        fd_close(&capture->readers[i]);
        fd_close(&capture->writers[i]);
    }
}

static bool capture_read(struct capture *capture, int stream, GError **error)
{
    char buffer[1 << 16];
    ssize_t size = read(capture->readers[stream], buffer, sizeof buffer);
    if (size <= 0)
        return true;
    uint64_t kept =
        MIN((uint64_t)size, capture->command->limits.output_bytes - capture->bytes[stream]);
    capture->bytes[stream] += kept;
    capture->overflowed |= kept < (uint64_t)size;
    return file_write(capture->command->outputs[stream], buffer, kept, error);
}

enum capture_end capture_pump(struct capture *capture, int done, gint64 deadline_us, GError **error)
{
    enum { DONE = 2, CANCEL = 3 };
    struct pollfd watched[] = {
        { .fd = capture->readers[0], .events = POLLIN },
        { .fd = capture->readers[1], .events = POLLIN },
        [DONE] = { .fd = done, .events = POLLIN },
        [CANCEL] = { .fd = capture->command->cancel, .events = POLLIN },
    };
    bool overflowed_before = capture->overflowed;
    for (bool done_before = false;; done_before = watched[DONE].revents != 0) {
        gint64 left_ms = (deadline_us - g_get_monotonic_time()) / 1000;
        int wait_ms = (int)CLAMP(left_ms + 1, 0, G_MAXINT);
        if (TEMP_FAILURE_RETRY(poll(watched, G_N_ELEMENTS(watched), wait_ms)) < 0) {
            error_from_errno(error, "cannot wait for a command");
            return CAPTURE_FAILED;
        }
        if (watched[CANCEL].revents) {
            error_canceled(error);
            return CAPTURE_FAILED;
        }
        for (int i = 0; i < 2; i++)
            if (watched[i].revents && !capture_read(capture, i, error))
                return CAPTURE_FAILED;
        if (capture->overflowed && !overflowed_before)
            return CAPTURE_OVERFLOW;
        /* The pipes are empty for good only if they were polled after the command had ended. */
        if (done_before && !watched[0].revents && !watched[1].revents)
            return CAPTURE_DONE;
        if (left_ms < 0 && !watched[DONE].revents)
            return CAPTURE_DEADLINE;
    }
}

bool process_run(const struct command *command, struct outcome *outcome, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (command->environment)
        g_strv_builder_addv(builder, (const char **)command->environment);
    g_strv_builder_addv(builder, (const char **)environ);
    g_auto(GStrv) environment = g_strv_builder_end(builder);

    __attribute__((cleanup(capture_close))) struct capture capture;
    if (!capture_open(&capture, command, error))
        return false;
    gint64 start_us = g_get_monotonic_time();
    int fds[] = { command->input, capture.writers[0], capture.writers[1] };
    pid_t pid = process_spawn(command->argv, (const char **)environment, fds, 3, error);
    if (pid < 0)
        return false;

    AUTO_FD int ended = pidfd_open(pid, 0);
    enum capture_end end = CAPTURE_FAILED;
    if (ended < 0)
        error_from_errno(error, "cannot watch %s", command->argv[0]);
    else
        end =
            capture_pump(&capture, ended, start_us + (gint64)command->limits.time_ms * 1000, error);
    /* srun needs a moment to withdraw its request. */
    if (end != CAPTURE_DONE && kill(pid, SIGTERM) == 0)
        flag_wait(ended, TERM_GRACE_MS);
    int status = process_kill(pid);
    *outcome = (struct outcome){
        .limit = end == CAPTURE_OVERFLOW   ? OVER_OUTPUT
                 : end == CAPTURE_DEADLINE ? OVER_TIME
                                           : WITHIN_LIMITS,
        .exit_code = end == CAPTURE_DONE && WIFEXITED(status) ? WEXITSTATUS(status) : -1,
        .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
        .seconds = (double)(g_get_monotonic_time() - start_us) / G_USEC_PER_SEC,
    };
    return end != CAPTURE_FAILED;
}
