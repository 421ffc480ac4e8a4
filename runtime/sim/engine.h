/*
 * Runs threads as coroutines on simulated cores, in order of simulated time.
 *
 * Each thread has its own clock, which instrumented code advances. A thread runs until its quantum
 * is over or it calls engine_sync; anything that other cores can observe follows such a call, so
 * those things happen in time order. Ties go to timers, then to the lowest core.
 */
#pragma once

#include "runtime/sim/agenda.h"
#include "runtime/sim/coroutine.h"
#include "runtime/sim/machine.h"

enum { MAX_CORES = 64, MAX_WATCHES = 8 };
#define FOREVER UINT64_MAX

enum activity {
    ACTIVITY_IDLE,
    ACTIVITY_RUNNING,
    ACTIVITY_DMA_WAIT,
    ACTIVITY_SYNC_WAIT,
    ACTIVITIES
};

struct core {
    int index;
    const char *kind;
    struct core_cache *cache; /* NULL for a core that runs from a local store */
    bool moves_data;          /* it has transfers as well as a cache */
    uint64_t time;            /* up to which `cycles` is filled in */
    uint64_t cycles[ACTIVITIES];
    uint64_t stall_cycles;  /* the part of running that waited for a cache miss */
    enum activity activity; /* since `time` */
    int residents, runnable;
};

struct watch {
    const volatile void *address;
    size_t size_bytes;
    uint64_t value;
};

struct thread {
    struct event ready; /* its time is the thread's clock while it does not run */
    struct event timeout;
    struct coroutine coroutine;
    struct core *core, *pinned_to;
    struct thread *next, *previous; /* among all live threads */

    void (*body)(void *);
    void *argument;
    /* Called when the thread gets and loses the host's processor. */
    void (*enter)(void *argument), (*leave)(void *argument);
    struct sim_line *line;
    int saved_errno;

    const volatile void *awaited;
    const char *awaited_name;
    struct thread *next_waiter;
    bool timed_out;
    struct watch watches[MAX_WATCHES]; /* what this turn of a spin loop has read */
    int watch_count;                   /* more than MAX_WATCHES: the loop must keep running */
};

struct engine {
    struct core cores[MAX_CORES];
    int core_count;
    struct thread *current;
    uint64_t deadline; /* of the running thread's quantum */
    bool has_forked;
};

extern struct engine engine;

/* Instrumented code counts this down and calls weftsim_yield when it is negative. */
extern SIM_EXPORT intptr_t weftsim_cycles_left;
/* The line of the latest call out of instrumented code. */
extern SIM_EXPORT struct sim_line *weftsim_line;

static inline uint64_t engine_now(void)
{
    return engine.deadline - (uint64_t)(int64_t)weftsim_cycles_left;
}

struct core *engine_add_core(const char *kind, struct core_cache *cache);

/* Makes the caller the first thread, on core 0. */
void engine_start(void);

/* Moves the first thread to its simulated stack, and calls `body` there. */
_Noreturn void engine_run(void (*body)(void *));

/*
 * A thread that starts after `delay` cycles, on `wanted` or, if that has a thread, on another of
 * its kind. It is freed when `body` returns or calls engine_exit. NULL when no stack is left.
 */
struct thread *engine_spawn(struct core *wanted, size_t stack_bytes, uint64_t delay,
                            void (*body)(void *), void *argument);
_Noreturn void engine_exit(void);

/* Moves the running thread to `core`, and keeps it there. */
void engine_pin(struct core *core);
/* Whether the current thread may run on a usable core. */
bool engine_allows_core(int index);

/* The cores that threads run on come first. */
int engine_count_usable_cores(void);

/* Advances the running thread's clock, at the expense of the calling line. */
void engine_charge(uint64_t cycles);

/* Lets everything that is earlier than the running thread happen. */
void engine_sync(void);

/*
 * Blocks until engine_wake names `key`, or until the time `until`; false if that came first.
 * `name` finishes the sentence "thread 1 waits for" in the report of a deadlock.
 */
bool engine_wait(const volatile void *key, enum activity activity, const char *name,
                 uint64_t until);

/* Wakes up to `count` waiters, oldest first, and returns how many. */
int engine_wake(const volatile void *key, int count, uint64_t delay);

/* Notes a read that a spin loop's exit may depend on. */
SIM_EXPORT void weftsim_watch(const volatile void *address, size_t size_bytes);

/* This turn of a spin loop had an effect, so the next one may differ. */
static inline void engine_keep_spinning(void)
{
    engine.current->watch_count = MAX_WATCHES + 1;
}

/* Wakes the spinning threads whose watched memory has changed. */
SIM_EXPORT void weftsim_written(void);

/* Calls `timer->fire` at `time`; engine_now gives that time meanwhile. */
void engine_set_timer(struct event *timer, uint64_t time);

/* Whether a signal or another process could change what the program sees. */
bool engine_expects_outside_event(void);

/* Brings every core's account up to the end of the run, and returns that time. */
uint64_t engine_close_accounts(void);
