/* The pool of threads behind weft_parallel.
 *
 * Each worker has a seat: one cache line through which the caller offers it a share of a loop and
 * it reports back. The caller runs share 0, and then takes back and runs each share that no worker
 * has started, so a worker that is asleep, or has lost its core to another process, delays nothing.
 *
 * The cores are split into one group for each thread. Workers are bound to theirs. The caller is
 * the user's thread and is never bound; when it strays into a worker's group, the two swap. */
#include "pool.h"
#include "cores.h"
#include "grains.h"
#include "history.h"
#include "pages.h"
#include "wait.h"
#include "weft.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LOAD(place, order) __atomic_load_n(&(place), __ATOMIC_##order)
#define STORE(place, value, order) __atomic_store_n(&(place), value, __ATOMIC_##order)

enum {
    THREADS_MAX = CPU_SETSIZE,
    /* Less work than this is not worth handing to spinning workers. */
    SHARE_WORK = WORK(13),
    /* Pieces that are taken in turn mostly wait for one another, too. */
    DYNAMIC_SHARE_WORK = WORK(15),
    /* Sleeping ones are woken, or started, once this much has been done without them. */
    WAKE_WORK = WORK(19),
    INSISTENT_LOOPS = 100,
    TURNS_BETWEEN_PROBES = 200,
};

enum seat_state { SEAT_IDLE, SEAT_OFFERED, SEAT_RUNNING, SEAT_DISMISSED };

struct seat {
    _Alignas(128) uint32_t state;
    union {
        struct loop loop;       /* while offered */
        struct outcome outcome; /* once run */
    };
    /* Seldom written, and so in a line of their own. */
    _Alignas(64) uint32_t worker_sleeps;
    uint32_t caller_sleeps;
    bool has_worker;
    int group;
    pthread_t worker;
};

static struct {
    _Alignas(128) size_t next_grain; /* the first that no thread has claimed */
    _Alignas(128) bool taken;        /* its holder owns all that follows */
    bool started, bound;
    int threads, callers, insisted;
    int caller_core, caller_group;
    int unshared_cycles;
    uint64_t last_offer;
    int64_t credit; /* rises while loops take a good part of the time */
    cpu_set_t allowed;
    pthread_key_t caller_key;
} pool;

static struct seat seats[THREADS_MAX];

_Thread_local int weft_seat, weft_holds;
_Thread_local __typeof__(weft_nested_loop) weft_nested_loop;
__attribute__((weak)) int weft_default_threads;

static int choose_threads(void)
{
    const char *text = getenv("WEFT_THREADS");
    char *end = NULL;
    long threads = text ? strtol(text, &end, 10) : 0;
    if (threads < 1 || *end)
        threads = weft_default_threads ? weft_default_threads : weft_cores_usable();
    return threads < THREADS_MAX ? (int)threads : THREADS_MAX;
}

int weft_threads(void)
{
    static int known;
    if (!LOAD(known, RELAXED)) {
        int error = errno, unknown = 0;
        __atomic_compare_exchange_n(&known, &unknown, choose_threads(), false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
        errno = error;
    }
    return LOAD(known, RELAXED);
}

int weft_thread_index(void)
{
    return weft_seat;
}

static void run_share(const struct loop *loop, size_t share, struct outcome *outcome)
{
    size_t grains = count_grains(loop);
    if (loop->schedule == WEFT_STATIC) {
        run_static_share(loop, grains, share, outcome);
        return;
    }
    for (size_t first = LOAD(pool.next_grain, RELAXED); first < grains;) {
        /* A quarter of a thread's part of the rest: the first iterations may be the dearest. */
        size_t count = loop->schedule == WEFT_GUIDED ? (grains - first) / loop->shares / 4 + 1 : 1;
        if (__atomic_compare_exchange_n(&pool.next_grain, &first, first + count, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
            run_piece(loop, grains, first, count, outcome);
            first = LOAD(pool.next_grain, RELAXED);
        }
    }
}

/* Workers */

/* Returns the seat's next state. Whoever changes it must then wake a thread that `sleeps`. */
static uint32_t await_change(struct seat *seat, uint32_t from, uint32_t *sleeps,
                             struct spinner spinner)
{
    uint32_t state;
    while ((state = LOAD(seat->state, ACQUIRE)) == from) {
        if (weft_spin(&spinner))
            continue;
        STORE(*sleeps, true, SEQ_CST);
        if (LOAD(seat->state, SEQ_CST) == from)
            weft_sleep(sleeps, true);
        STORE(*sleeps, false, RELAXED);
        spinner = (struct spinner){ 0 };
    }
    return state;
}

static void wake_sleeper(uint32_t *sleeps)
{
    if (LOAD(*sleeps, SEQ_CST) && __atomic_exchange_n(sleeps, false, __ATOMIC_SEQ_CST))
        weft_wake(sleeps);
}

static bool accept_offer(struct seat *seat, uint32_t next_state)
{
    uint32_t offered = SEAT_OFFERED;
    return __atomic_compare_exchange_n(&seat->state, &offered, next_state, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_ACQUIRE);
}

static void *work(void *argument)
{
    struct seat *seat = argument;
    weft_seat = (int)(seat - seats);
    while (await_change(seat, SEAT_IDLE, &seat->worker_sleeps, (struct spinner){ 0 }) !=
           SEAT_DISMISSED) {
        if (!accept_offer(seat, SEAT_RUNNING))
            continue;
        struct loop loop = seat->loop;
        struct outcome outcome = { 0 };
        float_modes_set(loop.modes);
        run_share(&loop, seat - seats, &outcome);
        outcome.float_flags = float_flags_get();
        seat->outcome = outcome;
        STORE(seat->state, SEAT_IDLE, SEQ_CST);
        wake_sleeper(&seat->caller_sleeps);
    }
    return NULL;
}

/* The group of a core, or -1. With `cores` not NULL, also gives the cores of group `wanted`. */
static int find_group(int core, int wanted, cpu_set_t *cores)
{
    int count = CPU_COUNT(&pool.allowed), found = -1;
    for (int each = 0, rank = 0; rank < count; each++) {
        if (!CPU_ISSET(each, &pool.allowed))
            continue;
        int group = rank++ * pool.threads / count;
        if (each == core)
            found = group;
        if (cores && group == wanted)
            CPU_SET(each, cores);
    }
    return found;
}

static cpu_set_t cores_of_group(int group)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    find_group(-1, group, &cores);
    return cores;
}

static void bind_worker(struct seat *seat, int group)
{
    cpu_set_t cores = cores_of_group(group);
    if (seat->has_worker)
        pthread_setaffinity_np(seat->worker, sizeof cores, &cores);
}

static void follow_caller(void)
{
    int core = sched_getcpu();
    if (core == pool.caller_core)
        return;
    pool.caller_core = core;
    int group = find_group(core, -1, NULL);
    for (struct seat *seat = &seats[1]; seat < &seats[pool.threads]; seat++) {
        if (seat->group != group)
            continue;
        seat->group = pool.caller_group;
        pool.caller_group = group;
        bind_worker(seat, seat->group);
        return;
    }
}

/* A piece may hold any array that the main thread's stack could. */
static size_t stack_bytes(void)
{
    const size_t most = sizeof(void *) == 8 ? (size_t)4 << 30 : 64 << 20;
    struct rlimit limit;
    getrlimit(RLIMIT_STACK, &limit);
    return limit.rlim_cur < most ? limit.rlim_cur : most;
}

/* A worker takes only the signals that its own instructions and writes cause. */
static void block_outside_signals(sigset_t *before)
{
    static const int own[] = { SIGSEGV, SIGBUS,  SIGFPE,  SIGILL, SIGTRAP,
                               SIGSYS,  SIGABRT, SIGPIPE, SIGXFSZ };
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        sigdelset(&blocked, own[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, before);
}

static void start_worker(struct seat *seat)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes());
    if (pool.bound) {
        cpu_set_t cores = cores_of_group(seat->group);
        pthread_attr_setaffinity_np(&attributes, sizeof cores, &cores);
    }
    seat->has_worker = pthread_create(&seat->worker, &attributes, work, seat) == 0;
    pthread_attr_destroy(&attributes);
}

static void start_pool(void)
{
    int cores = weft_cores_allowed(&pool.allowed);
    pool.threads = weft_threads();
    STORE(weft_crowded, pool.threads > cores, RELAXED);
#ifndef WEFT_SIMULATED
    pool.bound = pool.threads <= cores;
#endif
    for (int i = 1; i < pool.threads; i++)
        seats[i] = (struct seat){ .group = i };
    pool.caller_core = -1;
    pool.caller_group = 0;
    if (pool.bound)
        follow_caller();

    if (weft_advise_statics)
        weft_advise_statics();

    sigset_t signals;
    block_outside_signals(&signals);
    for (int i = 1; i < pool.threads; i++)
        start_worker(&seats[i]);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    pool.started = true;
}

/* Callers */

static bool take_pool(void)
{
    return !LOAD(pool.taken, RELAXED) && !__atomic_exchange_n(&pool.taken, true, __ATOMIC_ACQUIRE);
}

int weft_is_sharing(void)
{
    return LOAD(pool.taken, RELAXED);
}

/* A process whose own threads have all ended must not live on in its workers. */
static void caller_ends(void *unused)
{
    (void)unused;
    if (__atomic_sub_fetch(&pool.callers, 1, __ATOMIC_SEQ_CST) > 0 || !take_pool())
        return;
    for (struct seat *seat = &seats[1]; pool.started && seat < &seats[pool.threads]; seat++) {
        STORE(seat->state, SEAT_DISMISSED, SEQ_CST);
        wake_sleeper(&seat->worker_sleeps);
        if (seat->has_worker)
            pthread_join(seat->worker, NULL);
    }
    pool.started = false;
    STORE(pool.taken, false, RELEASE);
}

static _Thread_local bool is_caller;

static void forget_workers(void)
{
    pool.started = pool.taken = false;
    pool.callers = is_caller;
}

static void enrol_caller(void)
{
    static bool prepared, has_key;
    if (!prepared) {
        has_key = pthread_key_create(&pool.caller_key, caller_ends) == 0;
        pthread_atfork(NULL, NULL, forget_workers);
        prepared = true;
    }
    if (has_key)
        pthread_setspecific(pool.caller_key, &pool);
    __atomic_add_fetch(&pool.callers, 1, __ATOMIC_SEQ_CST);
    is_caller = true;
}

/* Between long stretches of serial code, a short loop finds its data in the caller's cache, and
 * fetching a share's results back costs more than the share saved. */
static bool is_isolated(int work)
{
    enum { SHORT_WORK = WORK(17), MEMORY_CYCLES = 1 << 20, LEAST_PART = 3 };
    if (!HAS_CYCLE_COUNTER)
        return false;
    uint64_t now = cycles_now(), since = now - pool.last_offer;
    int64_t credit = pool.credit - (int64_t)(since < MEMORY_CYCLES ? since : MEMORY_CYCLES);
    credit +=
        work < SHORT_WORK ? LEAST_PART * (int64_t)cycles_of(work) : 3 * (int64_t)MEMORY_CYCLES;
    pool.credit = credit < -MEMORY_CYCLES  ? -MEMORY_CYCLES
                  : credit > MEMORY_CYCLES ? MEMORY_CYCLES
                                           : credit;
    pool.last_offer = now;
    return pool.credit < 0;
}

static bool is_worth_waking(int work)
{
    if (weft_holds || is_isolated(work))
        return false;
#ifndef WEFT_SIMULATED
    if (work < WAKE_WORK && (!pool.started || LOAD(seats[1].worker_sleeps, RELAXED))) {
        pool.unshared_cycles += cycles_of(work);
        if (pool.unshared_cycles < 1 << WAKE_WORK / WORK(1))
            return false;
    }
#endif
    (void)work;
    pool.unshared_cycles = 0;
    return true;
}

static void offer_shares(const struct loop *loop)
{
    if (loop->schedule != WEFT_STATIC)
        STORE(pool.next_grain, 0, RELAXED);
    for (int i = 1; i < loop->shares; i++) {
        seats[i].loop = *loop;
        STORE(seats[i].state, SEAT_OFFERED, RELEASE);
    }
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    for (int i = 1; i < loop->shares; i++)
        wake_sleeper(&seats[i].worker_sleeps);
}

static void await_starts(const struct loop *loop)
{
    for (int i = 1; i < loop->shares; i++)
        while (seats[i].has_worker && LOAD(seats[i].state, RELAXED) == SEAT_OFFERED)
            sched_yield();
}

/* A number that changes while the thread has a core. */
static long running_time(pthread_t thread)
{
    clockid_t clock;
    struct timespec used = { 0 };
    if (pthread_getcpuclockid(thread, &clock) == 0)
        syscall(SYS_clock_gettime, clock, &used);
    return used.tv_nsec;
}

/* Spins while the worker makes progress. False once it has finished, or it is time to sleep. */
static bool has_lost_core(struct seat *seat, struct spinner *spinner)
{
    for (long before = -1; LOAD(seat->state, RELAXED) == SEAT_RUNNING && weft_spin(spinner);) {
        if (spinner->turns % TURNS_BETWEEN_PROBES != 0)
            continue;
        long now = running_time(seat->worker);
        if (now == before)
            return true;
        before = now;
    }
    return false;
}

/* A worker that has lost its core to another process finishes on the caller's. */
static void await_share(struct seat *seat)
{
    struct spinner spinner = { 0 };
    bool lends = pool.bound && has_lost_core(seat, &spinner);
    if (lends)
        bind_worker(seat, pool.caller_group);
    await_change(seat, SEAT_RUNNING, &seat->caller_sleeps, spinner);
    if (lends)
        bind_worker(seat, seat->group);
}

/* Returns the cycles that the caller's own share took. */
static uint64_t run_shared(struct loop *loop, bool insists)
{
    struct outcome outcome = { 0 };
    int error_before = errno;
    if (!is_caller)
        enrol_caller();
    if (!pool.started)
        start_pool();
    else if (pool.bound)
        follow_caller();

    loop->modes = float_modes_get();
    offer_shares(loop);
    /* A worker's piece may wait for the caller's, but it does start. */
    if (insists && pool.insisted < INSISTENT_LOOPS) {
        pool.insisted++;
        await_starts(loop);
    }
    uint64_t start = cycles_now();
    run_share(loop, 0, &outcome);
    uint64_t own_cycles = cycles_now() - start;
    for (int i = 1; i < loop->shares; i++) {
        struct seat *seat = &seats[i];
        if (LOAD(seat->state, RELAXED) == SEAT_OFFERED && accept_offer(seat, SEAT_IDLE)) {
            seat->outcome = (struct outcome){ 0 };
            run_share(loop, i, &outcome);
        }
    }
    for (struct seat *seat = &seats[1]; seat < &seats[loop->shares]; seat++) {
        await_share(seat);
        keep_later_error(&outcome, seat->outcome.error, seat->outcome.error_piece);
        outcome.float_flags |= seat->outcome.float_flags;
    }
    float_flags_raise(outcome.float_flags);
    errno = outcome.error ? outcome.error : error_before;
    return own_cycles;
}

/* The same, but never 0; or 0 if the loop is still to be run. */
static uint64_t try_to_share(struct loop *loop, int work, bool insists)
{
    size_t grains = count_grains(loop), threads = weft_threads();
    loop->shares = grains < threads ? grains : threads;
    if (loop->shares > 1 && weft_nested_loop) {
        uint64_t start = cycles_now();
        bool has_run = weft_nested_loop(loop->piece, loop->context, loop->lower, loop->upper,
                                        loop->grain, loop->schedule, work);
        return has_run ? cycles_now() - start + 1 : 0;
    }
    if (loop->shares == 1 || !take_pool())
        return 0;
    uint64_t cycles = is_worth_waking(work) ? run_shared(loop, insists) + 1 : 0;
    STORE(pool.taken, false, RELEASE);
    return cycles;
}

bool weft_gather(weft_piece *piece, void *context, bool insists)
{
    struct loop loop = { .piece = piece, .context = context, .upper = weft_threads(), .grain = 1 };
    return try_to_share(&loop, WAKE_WORK, insists);
}

/* Runs a loop of uneven iterations bit by bit, and shares the rest if it turns out to be long. */
static void run_warily(struct loop *loop, uint64_t start)
{
    size_t step = loop->schedule == WEFT_DYNAMIC ? 1 : count_grains(loop) / 16 + 1;
    while (loop->lower < loop->upper) {
        int spent = work_of((double)(uint32_t)(cycles_now() - start));
        if (spent >= WAKE_WORK && try_to_share(loop, spent, false))
            return;
        weft_index end = grain_start(loop, count_grains(loop), step);
        loop->piece(loop->context, loop->lower, end);
        loop->lower = end;
    }
}

static void run_as_forecast(struct loop *loop, const struct forecast *forecast, bool shares)
{
    uint64_t own_cycles = shares ? try_to_share(loop, forecast->work, false) : 0;
    if (!history_wants_time(forecast)) {
        if (!own_cycles)
            run_alone(loop);
    } else if (own_cycles) {
        history_note(forecast, own_cycles * loop->shares);
    } else {
        uint64_t start = cycles_now();
        if (forecast->history->runs == 1 && loop->schedule != WEFT_STATIC)
            run_warily(loop, start);
        else
            run_alone(loop);
        history_note(forecast, cycles_now() - start);
    }
}

static void run_by_history(struct loop *loop, const struct forecast *forecast)
{
    int least = loop->schedule == WEFT_DYNAMIC ? DYNAMIC_SHARE_WORK : SHARE_WORK;
    enum trial trial = forecast->work >= least ? history_next_trial(forecast) : TRIAL_KEEP;
    bool is_timed = trial == TRIAL_SHARE_TIMED || trial == TRIAL_KEEP_TIMED;
    uint64_t start = is_timed ? cycles_now() : 0;
    run_as_forecast(loop, forecast, trial == TRIAL_SHARE || trial == TRIAL_SHARE_TIMED);
    if (is_timed)
        history_note_trial(forecast, trial, cycles_now() - start);
}

void weft_parallel(weft_piece *piece, void *context, weft_index lower, weft_index upper,
                   weft_index grain, enum weft_schedule schedule, double cycles)
{
    if (lower >= upper)
        return;
    struct loop loop = { .piece = piece,
                         .context = context,
                         .lower = lower,
                         .upper = upper,
                         .grain = grain > 0 ? grain : 1,
                         .schedule = schedule };
    if (cycles != WEFT_INSIST) {
        struct forecast forecast = history_forecast(piece, cycles, (size_t)upper - (size_t)lower);
        run_by_history(&loop, &forecast);
    } else if (!try_to_share(&loop, WAKE_WORK, true)) {
        run_alone(&loop);
    }
}
