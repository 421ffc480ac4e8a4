/*
 * When a program crashes or is stopped, writes out what it has printed but libc still holds. On a
 * terminal its author would have seen those lines, and they say where it got to. Unlike a terminal
 * or line buffering, this costs nothing while the program runs.
 */
#include <signal.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <unistd.h>

static pid_t owner;

static void flush_and_die(int signal)
{
    /* A forked child holds a copy of its parent's buffer. fflush could wait on a lock for ever. */
    static char flushed;
    if (getpid() == owner && stdout->_mode <= 0 &&
        !__atomic_test_and_set(&flushed, __ATOMIC_SEQ_CST))
        (void)!write(fileno_unlocked(stdout), stdout->_IO_write_base, __fpending(stdout));
    raise(signal);
}

__attribute__((constructor)) static void catch_fatal_signals(void)
{
    static const int fatal[] = { SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTERM, SIGTRAP };
    static char room_after_overflow[1 << 16];
    stack_t stack = { .ss_sp = room_after_overflow, .ss_size = sizeof room_after_overflow };
    struct sigaction action = { .sa_handler = flush_and_die,
                                .sa_flags = SA_RESETHAND | SA_ONSTACK };
    owner = getpid();
    sigaltstack(&stack, NULL);
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        struct sigaction before;
        if (sigaction(fatal[i], &action, &before) == 0 && before.sa_handler != SIG_DFL)
            sigaction(fatal[i], &before, NULL);
    }
}
