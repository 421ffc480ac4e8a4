/*
 * Replaces libc's clocks and random sources with ones that depend only on how often they were read.
 * Time moves on at every reading, so a program can still divide by an interval or wait for one.
 */
#undef _FILE_OFFSET_BITS /* each open and fopen below must keep its own name */
#undef _FORTIFY_SOURCE

#include "agent/tools/preload/preload.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timeb.h>
#include <sys/times.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define EPOCH_S 1000000000
#define TICK_MS 10
#define RANDOM_FILE SANDBOX_OUT "/pin-random"
#define RANDOM_FILE_BYTES (8 << 20)
/* A child's pid is a multiple of this, however many pids the threads before it took. */
#define PID_STEP 256

static _Atomic uint64_t elapsed_ms;
static atomic_uint draws;

static int open_directly(const char *path, int flags, mode_t mode)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

static void leave_trace(const char *path)
{
    close(open_directly(path, O_WRONLY | O_CREAT, 0644));
}

__attribute__((constructor)) static void note_loaded(void)
{
    leave_trace(SANDBOX_OUT "/" PIN_LOADED);
}

static void note_used(void)
{
    static atomic_flag noted = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&noted))
        leave_trace(SANDBOX_OUT "/" PIN_USED);
}

static struct timespec advance(unsigned step_ms, time_t origin)
{
    note_used();
    uint64_t ms = atomic_fetch_add(&elapsed_ms, step_ms) + step_ms;
    return (struct timespec){ origin + (time_t)(ms / 1000), (long)(ms % 1000) * 1000000 };
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    *now =
        advance(TICK_MS, clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ? EPOCH_S : 0);
    return 0;
}

int timespec_get(struct timespec *now, int base)
{
    *now = advance(TICK_MS, EPOCH_S);
    return base;
}

int gettimeofday(struct timeval *restrict now, void *restrict zone)
{
    struct timespec exact = advance(TICK_MS, EPOCH_S);
    TIMESPEC_TO_TIMEVAL(now, &exact);
    if (zone)
        memset(zone, 0, sizeof(struct timezone));
    return 0;
}

int ftime(struct timeb *now)
{
    struct timespec exact = advance(TICK_MS, EPOCH_S);
    *now = (struct timeb){ .time = exact.tv_sec, .millitm = exact.tv_nsec / 1000000 };
    return 0;
}

time_t time(time_t *result)
{
    time_t now = advance(1000, EPOCH_S).tv_sec;
    return result ? (*result = now) : now;
}

static clock_t ticks(int64_t per_second)
{
    struct timespec now = advance(TICK_MS, 0);
    return (clock_t)(now.tv_sec * per_second + now.tv_nsec * per_second / 1000000000);
}

clock_t clock(void)
{
    return ticks(CLOCKS_PER_SEC);
}

clock_t times(struct tms *used)
{
    clock_t now = ticks(sysconf(_SC_CLK_TCK));
    if (used)
        *used = (struct tms){ .tms_utime = now };
    return now;
}

int getrusage(__rusage_who_t who, struct rusage *usage)
{
    (void)who;
    struct timespec now = advance(TICK_MS, 0);
    memset(usage, 0, sizeof *usage);
    TIMESPEC_TO_TIMEVAL(&usage->ru_utime, &now);
    return 0;
}

/* The program itself always gets the same pid, being the first of a new namespace. */
pid_t fork(void)
{
    note_used();
    for (long spent = 0; spent >= 0 && spent % PID_STEP != PID_STEP - 1;) {
        /* No exit signal, so that the program's handlers and waits never see these children. */
        spent = syscall(SYS_clone, 0, 0, 0, 0, 0);
        if (spent == 0)
            _exit(0);
        if (spent > 0)
            waitpid((pid_t)spent, NULL, __WCLONE);
    }
    return ((pid_t(*)(void))dlsym(RTLD_NEXT, "fork"))();
}

static uint32_t scramble(uint32_t value)
{
    for (int round = 0; round < 3; round++)
        value = (value ^ (value >> 15)) * 0x2c1b3c6dU + 0x297a2d39U;
    return value ^ (value >> 16);
}

uint32_t arc4random(void)
{
    note_used();
    return scramble(atomic_fetch_add(&draws, 1));
}

uint32_t arc4random_uniform(uint32_t bound)
{
    return bound ? arc4random() % bound : 0;
}

void arc4random_buf(void *buffer, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((unsigned char *)buffer)[i] = (unsigned char)arc4random();
}

ssize_t getrandom(void *buffer, size_t size, unsigned flags)
{
    (void)flags;
    arc4random_buf(buffer, size);
    return (ssize_t)size;
}

int getentropy(void *buffer, size_t size)
{
    arc4random_buf(buffer, size);
    return 0;
}

/* Turns the random devices into a file of fixed noise. */
static const char *redirect(const char *path)
{
    if (!path || (strcmp(path, "/dev/urandom") != 0 && strcmp(path, "/dev/random") != 0))
        return path;
    note_used();
    int fd = open_directly(RANDOM_FILE, O_WRONLY | O_CREAT | O_EXCL, 0644);
    uint32_t words[1024], index = 0;
    for (size_t done = 0; fd >= 0 && done < RANDOM_FILE_BYTES; done += sizeof words) {
        for (size_t i = 0; i < sizeof words / sizeof *words; i++)
            words[i] = scramble(~index++);
        if (write(fd, words, sizeof words) < 0)
            break;
    }
    if (fd >= 0)
        close(fd);
    return RANDOM_FILE;
}

#define REDIRECT_OPEN(name, extra_flags)                                                           \
    int name(const char *path, int flags, ...)                                                     \
    {                                                                                              \
        va_list arguments;                                                                         \
        va_start(arguments, flags);                                                                \
        bool has_mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;                     \
        mode_t mode = has_mode ? va_arg(arguments, mode_t) : 0;                                    \
        va_end(arguments);                                                                         \
        return open_directly(redirect(path), flags | (extra_flags), mode);                         \
    }

#define REDIRECT_FOPEN(name)                                                                       \
    FILE *name(const char *restrict path, const char *restrict mode)                               \
    {                                                                                              \
        FILE *(*original)(const char *, const char *) = dlsym(RTLD_NEXT, #name);                   \
        return original(redirect(path), mode);                                                     \
    }

REDIRECT_OPEN(open, 0)
REDIRECT_OPEN(open64, O_LARGEFILE)
REDIRECT_FOPEN(fopen)
REDIRECT_FOPEN(fopen64)
