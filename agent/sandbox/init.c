/*
 * weft-init: process 1 of a sandbox. It runs the agent's commands one at a time, times them, holds
 * their whole tree of processes to the limits, and kills what is left.
 *
 * A job cannot signal, trace or inspect it. If it fails it exits, and the kernel then kills every
 * process in the sandbox, so no failure here leaves a job running unwatched.
 */
#include "agent/sandbox/usage.h"
#include "agent/sandbox/wire.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define STACK_BYTES (8 << 20)
#define OPEN_FILES 1024
#define SAMPLE_MIN_MS 5
#define SAMPLE_MAX_MS 50
/* A generous guess at how fast a program can touch new memory; it sets the time between samples. */
#define FAULT_BYTES_PER_MS (8 << 20)
/* Between SIGTERM and SIGKILL: time for a simulator to write the profile that it has so far. */
#define GRACE_MS 1000
/* The same past limits other than time and output, while the job may still be growing: time to
 * flush its output. */
#define BRIEF_GRACE_MS 50

struct child {
    pid_t pid;
    bool ended;
    int status;
    double start_ms, end_ms;
};

static int child_signals;

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void lower_limit(int resource, rlim_t value)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) < 0)
        err(126, "getrlimit");
    limit.rlim_cur = limit.rlim_max = value < limit.rlim_max ? value : limit.rlim_max;
    if (setrlimit(resource, &limit) < 0)
        err(126, "setrlimit");
}

/* As in a shell, a program may raise this for itself. */
static void set_default_stack(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_STACK, &limit);
    limit.rlim_cur = STACK_BYTES < limit.rlim_max ? STACK_BYTES : limit.rlim_max;
    setrlimit(RLIMIT_STACK, &limit);
}

/* Returns argv, NULL, the environment, NULL. */
static char **read_words(int fd, const struct wire_request *request)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        err(126, "fstat");
    char *text = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    size_t count = (size_t)request->argument_count + 1 + request->variable_count;
    char **words = calloc(count + 1, sizeof *words);
    if (text == MAP_FAILED || !words)
        err(126, "cannot read the command");
    for (size_t i = 0; i < count; i++) {
        if (i != request->argument_count) {
            words[i] = text;
            text += strlen(text) + 1;
        }
    }
    return words;
}

static _Noreturn void become_command(const struct wire_request *request, const int *fds,
                                     const struct usage *before)
{
    for (int fd = WIRE_STDIN; fd <= WIRE_STDERR; fd++)
        if (dup2(fds[fd], fd) < 0)
            err(126, "dup2");
    char **words = read_words(fds[WIRE_WORDS], request);
    closefrom(STDERR_FILENO + 1);

    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    /* The kernel's caps lie just past ours, so that a sample can tell that ours was passed. */
    lower_limit(RLIMIT_NPROC, request->limits.processes + request->limits.processes / 8 + 4);
    lower_limit(RLIMIT_FSIZE, before->disk_bytes + request->limits.disk_bytes);
    set_default_stack();
    lower_limit(RLIMIT_NOFILE, OPEN_FILES);
    lower_limit(RLIMIT_CORE, 0);
    if (chdir(SANDBOX_WORK) < 0)
        err(126, "chdir");
    environ = words + request->argument_count + 1;
    execvp(words[0], words);
    err(127, "cannot run %s", words[0]);
}

static void reap(struct child *child, int options)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, options | __WALL)) > 0;) {
        if (pid == child->pid) {
            child->end_ms = now_ms();
            child->ended = true;
            child->status = status;
        }
    }
}

/* Sleeps until a process ends or the time is up. Returns false if the agent wants a stop. */
static bool wait_for_event(struct child *child, double wait_ms)
{
    struct pollfd watched[] = { { .fd = WIRE_SOCKET, .events = POLLIN },
                                { .fd = child_signals, .events = POLLIN } };
    struct signalfd_siginfo signal;
    if (poll(watched, 2, wait_ms > 0 ? (int)wait_ms + 1 : 0) < 0 ||
        (watched[1].revents && read(child_signals, &signal, sizeof signal) < 0))
        err(1, "cannot wait");
    reap(child, WNOHANG);
    return !watched[0].revents;
}

static enum limit limit_passed(const struct limits *limits, const struct usage *before,
                               const struct usage *now)
{
    if (now->processes > limits->processes)
        return OVER_PROCESSES;
    if (now->memory_bytes > limits->memory_bytes)
        return OVER_MEMORY;
    if (now->disk_bytes > before->disk_bytes + limits->disk_bytes)
        return OVER_DISK;
    if (now->files > before->files + limits->files)
        return OVER_FILES;
    return WITHIN_LIMITS;
}

/* Returns when the command has ended or must be killed. */
static void watch(struct child *child, const struct limits *limits, const struct usage *before,
                  struct outcome *outcome)
{
    double deadline_ms = child->start_ms + (double)limits->time_ms;
    struct usage usage = { 0 };
    while (!child->ended) {
        uint64_t safe_ms = usage.memory_bytes < limits->memory_bytes
                               ? (limits->memory_bytes - usage.memory_bytes) / FAULT_BYTES_PER_MS
                               : 0;
        double wait_ms = safe_ms < SAMPLE_MIN_MS   ? SAMPLE_MIN_MS
                         : safe_ms > SAMPLE_MAX_MS ? SAMPLE_MAX_MS
                                                   : (double)safe_ms;
        double left_ms = deadline_ms - now_ms();
        struct wire_request stop;
        bool overflowed = !wait_for_event(child, left_ms < wait_ms ? left_ms : wait_ms);
        if (overflowed && !wire_receive(WIRE_SOCKET, &stop, sizeof stop, NULL, 0))
            return;

        if (!usage_sample(limits->memory_bytes, &usage))
            err(1, "cannot measure the job");
        if (usage.memory_bytes > outcome->peak_memory_bytes)
            outcome->peak_memory_bytes = usage.memory_bytes;
        enum limit passed = overflowed ? OVER_OUTPUT : limit_passed(limits, before, &usage);
        if (passed == WITHIN_LIMITS && !child->ended && now_ms() >= deadline_ms)
            passed = OVER_TIME;
        if (passed == WITHIN_LIMITS)
            continue;
        if (outcome->limit != WITHIN_LIMITS &&
            (now_ms() >= deadline_ms || passed != outcome->limit))
            return;
        if (outcome->limit == WITHIN_LIMITS) {
            outcome->limit = passed;
            bool can_wait = passed == OVER_TIME || passed == OVER_OUTPUT;
            deadline_ms = now_ms() + (can_wait ? GRACE_MS : BRIEF_GRACE_MS);
            kill(-1, SIGTERM);
        }
    }
}

static struct outcome run(const struct wire_request *request, const int *fds)
{
    struct usage before;
    if (!usage_sample(UINT64_MAX, &before))
        err(1, "cannot measure the job");
    struct child child = { .start_ms = now_ms(), .pid = fork() };
    if (child.pid < 0)
        err(1, "fork");
    if (child.pid == 0)
        become_command(request, fds, &before);

    struct outcome outcome;
    memset(&outcome, 0, sizeof outcome);
    watch(&child, &request->limits, &before, &outcome);
    kill(-1, SIGKILL);
    reap(&child, 0);

    outcome.seconds = (child.end_ms - child.start_ms) / 1e3;
    outcome.exit_code = WIFEXITED(child.status) ? WEXITSTATUS(child.status) : -1;
    outcome.signal = WIFSIGNALED(child.status) ? WTERMSIG(child.status) : 0;
    if (outcome.limit == WITHIN_LIMITS && outcome.signal == SIGXFSZ)
        outcome.limit = OVER_DISK;

    /* A peak between two samples still counts, or the verdict would depend on luck. */
    struct rusage children;
    static uint64_t earlier_peak_bytes;
    getrusage(RUSAGE_CHILDREN, &children);
    uint64_t peak_bytes = (uint64_t)children.ru_maxrss << 10;
    if (peak_bytes > earlier_peak_bytes && peak_bytes > outcome.peak_memory_bytes)
        outcome.peak_memory_bytes = peak_bytes;
    earlier_peak_bytes = peak_bytes;
    if (outcome.limit == WITHIN_LIMITS && outcome.peak_memory_bytes > request->limits.memory_bytes)
        outcome.limit = OVER_MEMORY;
    return outcome;
}

static void drop_privileges(uid_t user)
{
    /* When memory runs out on the machine, jobs go first. */
    int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (score < 0 || write(score, "1000", 4) < 0)
        err(1, "cannot set oom_score_adj");
    close(score);

    if (geteuid() == 0 && (setgroups(0, NULL) < 0 || setresgid(user, user, user) < 0 ||
                           setresuid(user, user, user) < 0))
        err(1, "cannot become user %u", user);
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        err(1, "prctl");
}

int main(int argc, char **argv)
{
    if (argc != 2 || getpid() != 1)
        errx(2, "only the Weft agent starts this, inside a sandbox");
    drop_privileges(strtoul(argv[1], NULL, 10));

    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    child_signals = signalfd(-1, &signals, SFD_CLOEXEC);
    umask(022);
    int job = open(SANDBOX_JOB, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (child_signals < 0 || job < 0 || mkdir(SANDBOX_WORK, 0755) < 0 ||
        mkdir(SANDBOX_OUT, 0755) < 0 || mkdir(SANDBOX_TMP, 0755) < 0 ||
        !wire_send(WIRE_SOCKET, "", 1, &job, 1))
        err(1, "cannot set up the job's folder");

    struct wire_request request;
    int fds[WIRE_FD_COUNT];
    while (wire_receive(WIRE_SOCKET, &request, sizeof request, fds, WIRE_FD_COUNT)) {
        if (request.argument_count == 0)
            continue;
        struct outcome outcome = run(&request, fds);
        for (int i = 0; i < WIRE_FD_COUNT; i++)
            close(fds[i]);
        if (!wire_send(WIRE_SOCKET, &outcome, sizeof outcome, NULL, 0))
            break;
    }
    return 0;
}
