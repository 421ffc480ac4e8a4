#include "runtime/sim/engine.h"

#include "runtime/sim/caches.h"
#include "runtime/sim/run.h"
#include "runtime/sim/timeline.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

enum { WAIT_BUCKETS = 251, DEADLOCK_THREADS_SHOWN = 8 };

struct engine engine;
intptr_t weftsim_cycles_left;
struct sim_line *weftsim_line;
SIM_EXPORT intptr_t weftsim_tls_offset;

static struct agenda agenda;
static struct thread *threads, *ended, *spinners;
static struct thread *waiters[WAIT_BUCKETS];
static uint64_t turns;
static intptr_t quantum_cycles;

/* How many more quanta a turn may take, and what its core had stalled when the latest began. */
static int calm_quanta, calm_quanta_left;
static uint64_t earlier_stall_cycles;

/* A constructor may switch threads before main, so the first frame is kept from the start. */
static void *first_frame;

static void set_clock(uint64_t time)
{
    engine.deadline = time + (uint64_t)quantum_cycles;
    weftsim_cycles_left = quantum_cycles;
}

static void account(struct core *core, uint64_t until, enum activity next)
{
    if (until > core->time) {
        core->cycles[core->activity] += until - core->time;
        timeline_add_activity(core, until);
        core->time = until;
    }
    core->activity = next;
}

/* Threads of one core take turns; the rank of a timer is below that of any thread. */
static uint64_t next_rank(const struct core *core)
{
    return (uint64_t)(core->index + 1) << 56 | turns;
}

static void make_ready(struct thread *thread, uint64_t time)
{
    thread->ready.time = max_u64(thread->ready.time, time);
    thread->ready.rank = next_rank(thread->core);
    turns++;
    agenda_place(&agenda, &thread->ready);
}

static void move_to_core(struct thread *thread, struct core *core)
{
    if (thread->core)
        thread->core->residents--;
    thread->core = core;
    core->residents++;
    if (weftsim_model->place)
        weftsim_model->place((uintptr_t)thread->coroutine.stack, thread->coroutine.stack_bytes,
                             true, core);
}

/* The core of this kind with the fewest threads that want it now, and then the fewest at all. */
static struct core *least_loaded_core(const char *kind)
{
    struct core *best = NULL;
    for (struct core *core = engine.cores; core < engine.cores + engine.core_count; core++)
        if (core->kind == kind &&
            (!best || core->runnable < best->runnable ||
             (core->runnable == best->runnable && core->residents < best->residents)))
            best = core;
    return best;
}

static void unblock(struct thread *thread, uint64_t delay)
{
    if (thread->pinned_to) {
        if (thread->pinned_to != thread->core)
            move_to_core(thread, thread->pinned_to);
    } else if (thread->core->runnable > 0) {
        struct core *other = least_loaded_core(thread->core->kind);
        if (other->runnable == 0)
            move_to_core(thread, other);
    }
    thread->core->runnable++;
    thread->awaited_name = NULL;
    agenda_remove(&agenda, &thread->timeout);
    make_ready(thread, engine_now() + delay);
}

static _Noreturn void report_deadlock(void)
{
    char text[1024];
    size_t length = 0;
    int shown = 0;
    const struct thread *blamed = threads;
    for (const struct thread *thread = threads; thread; thread = thread->next) {
        if (!thread->core->cache && blamed->core->cache)
            blamed = thread;
        if (shown++ >= DEADLOCK_THREADS_SHOWN || length >= sizeof text)
            continue;
        const struct sim_line *line = run_known_line(thread->line);
        length += (size_t)snprintf(text + length, sizeof text - length,
                                   "%s%s core %d waits for %s at %s:%u", length ? "; " : "",
                                   thread->core->kind, thread->core->index, thread->awaited_name,
                                   line->file, (unsigned)line->number);
    }
    run_fault(blamed->line, "deadlock: %s", text);
}

static struct thread *next_thread(void)
{
    for (;;) {
        if (spinners)
            weftsim_written();
        struct event *event = agenda_first(&agenda);
        if (!event) {
            if (!spinners || !engine_expects_outside_event())
                report_deadlock();
            usleep(1000);
        } else if (event->fire) {
            agenda_remove(&agenda, event);
            set_clock(event->time);
            event->fire(event);
        } else {
            struct thread *thread = (struct thread *)event;
            if (event->time >= thread->core->time) {
                agenda_remove(&agenda, event);
                return thread;
            }
            event->time = thread->core->time;
            agenda_place(&agenda, event);
        }
    }
}

static void install(struct thread *thread)
{
    engine.current = thread;
    calm_quanta_left = calm_quanta;
    earlier_stall_cycles = thread->core->stall_cycles;
    weftsim_tls_offset = thread->coroutine.tls_offset;
    if (thread->core->cache)
        caches_select(thread->core);
    if (thread->enter)
        thread->enter(thread->argument);
}

/* Gives up the host's processor. The core is left to `activity` unless another thread takes it. */
static void reschedule(enum activity activity)
{
    struct thread *self = engine.current;
    self->ready.time = engine_now();
    self->line = weftsim_line;
    self->saved_errno = errno;
    account(self->core, self->ready.time, activity);
    if (activity == ACTIVITY_RUNNING)
        make_ready(self, self->ready.time);
    else
        self->core->runnable--;
    if (self->leave)
        self->leave(self->argument);

    struct thread *next = next_thread();
    account(next->core, next->ready.time, ACTIVITY_RUNNING);
    set_clock(next->ready.time);
    install(next);
    weftsim_line = next->line;
    errno = next->saved_errno;
    if (next != self)
        coroutine_switch(&self->coroutine.stack_pointer, next->coroutine.stack_pointer);
}

void engine_sync(void)
{
    const struct event *first = agenda_first(&agenda);
    struct event self = { .time = engine_now(), .rank = next_rank(engine.current->core) };
    if (first && event_precedes(first, &self))
        reschedule(ACTIVITY_RUNNING);
    else if (weftsim_cycles_left < 0)
        set_clock(self.time);
}

SIM_EXPORT void weftsim_sync(void)
{
    engine_sync();
}

/* Short turns keep the order of requests in queues true. A thread that hardly waits for memory has
 * few there, and goes on, which saves the host a change of thread. */
static bool stays_calm(void)
{
    enum { CALM_PARTS = 6 };
    uint64_t stalled = engine.current->core->stall_cycles - earlier_stall_cycles;
    earlier_stall_cycles += stalled;
    if (calm_quanta_left == 0 || stalled * CALM_PARTS > (uint64_t)quantum_cycles)
        return false;
    calm_quanta_left--;
    return true;
}

SIM_EXPORT void weftsim_yield(void)
{
    if (stays_calm()) {
        set_clock(engine_now());
        return;
    }
    if (spinners)
        weftsim_written();
    engine_sync();
}

void engine_charge(uint64_t cycles)
{
    if (weftsim_line)
        weftsim_line->cycles += cycles;
    if (cycles < (uint64_t)quantum_cycles && weftsim_cycles_left >= 0) {
        weftsim_cycles_left -= (intptr_t)cycles;
    } else {
        engine.deadline = engine_now() + cycles - 1;
        weftsim_cycles_left = -1;
    }
}

static struct thread **bucket_of(const volatile void *key)
{
    return &waiters[(uintptr_t)key % WAIT_BUCKETS];
}

static void time_out(struct event *timer)
{
    struct thread *thread = (struct thread *)((char *)timer - offsetof(struct thread, timeout));
    struct thread **link = bucket_of(thread->awaited);
    while (*link != thread)
        link = &(*link)->next_waiter;
    *link = thread->next_waiter;
    thread->timed_out = true;
    unblock(thread, 0);
}

static void block_on(struct thread **list, enum activity activity, const char *name)
{
    while (*list)
        list = &(*list)->next_waiter;
    *list = engine.current;
    engine.current->next_waiter = NULL;
    engine.current->awaited_name = name;
    reschedule(activity);
}

bool engine_wait(const volatile void *key, enum activity activity, const char *name, uint64_t until)
{
    struct thread *self = engine.current;
    self->awaited = key;
    self->timed_out = false;
    if (until != FOREVER)
        engine_set_timer(&self->timeout, max_u64(until, engine_now()));
    block_on(bucket_of(key), activity, name);
    return !self->timed_out;
}

int engine_wake(const volatile void *key, int count, uint64_t delay)
{
    int woken = 0;
    for (struct thread **link = bucket_of(key), *thread; (thread = *link) && woken < count;) {
        if (thread->awaited == key) {
            *link = thread->next_waiter;
            unblock(thread, delay);
            woken++;
        } else {
            link = &thread->next_waiter;
        }
    }
    return woken;
}

static uint64_t watched_value(const struct watch *watch)
{
    uint64_t value = 0;
    if (watch->size_bytes == sizeof(uint32_t))
        memcpy(&value, (const void *)watch->address, sizeof(uint32_t));
    else
        memcpy(&value, (const void *)watch->address, watch->size_bytes);
    return value;
}

static bool watches_changed(const struct thread *thread)
{
    for (int i = 0; i < thread->watch_count; i++)
        if (watched_value(&thread->watches[i]) != thread->watches[i].value)
            return true;
    return false;
}

void weftsim_watch(const volatile void *address, size_t size_bytes)
{
    struct thread *self = engine.current;
    if (self->watch_count >= MAX_WATCHES || size_bytes > sizeof(uint64_t)) {
        engine_keep_spinning();
        return;
    }
    struct watch *watch = &self->watches[self->watch_count++];
    *watch = (struct watch){ .address = address, .size_bytes = size_bytes };
    watch->value = watched_value(watch);
}

SIM_EXPORT void weftsim_spin_begin(void)
{
    engine.current->watch_count = 0;
}

/* A turn of a loop that has no other effect would repeat until something that it read changes. */
SIM_EXPORT void weftsim_spin_again(void)
{
    const struct thread *self = engine.current;
    if (self->watch_count > 0 && self->watch_count <= MAX_WATCHES && !watches_changed(self))
        block_on(&spinners, ACTIVITY_SYNC_WAIT, "a value that it polls to change");
}

void weftsim_written(void)
{
    for (struct thread **link = &spinners, *thread; (thread = *link);) {
        if (watches_changed(thread)) {
            *link = thread->next_waiter;
            unblock(thread, 0);
        } else {
            link = &thread->next_waiter;
        }
    }
}

void engine_set_timer(struct event *timer, uint64_t time)
{
    timer->time = time;
    timer->rank = turns++;
    agenda_place(&agenda, timer);
}

bool engine_expects_outside_event(void)
{
    struct itimerval alarm;
    getitimer(ITIMER_REAL, &alarm);
    return engine.has_forked || timerisset(&alarm.it_value);
}

static _Noreturn void thread_entry(void)
{
    engine.current->body(engine.current->argument);
    engine_exit();
}

struct thread *engine_spawn(struct core *wanted, size_t stack_bytes, uint64_t delay,
                            void (*body)(void *), void *argument)
{
    struct thread *thread = machine_alloc(sizeof *thread);
    if (!coroutine_create(&thread->coroutine, stack_bytes, thread_entry)) {
        free(thread);
        return NULL;
    }
    thread->body = body;
    thread->argument = argument;
    thread->timeout.fire = time_out;
    thread->next = threads;
    if (threads)
        threads->previous = thread;
    threads = thread;
    move_to_core(thread, wanted->residents ? least_loaded_core(wanted->kind) : wanted);
    thread->core->runnable++;
    make_ready(thread, engine_now() + delay);
    return thread;
}

void engine_pin(struct core *core)
{
    struct thread *self = engine.current;
    self->pinned_to = core;
    /* A thread changes cores when it wakes. */
    if (core != self->core)
        engine_wait(self, ACTIVITY_IDLE, "another core", engine_now());
}

bool engine_allows_core(int index)
{
    return !engine.current->pinned_to || engine.current->pinned_to->index == index;
}

int engine_count_usable_cores(void)
{
    int count = 0;
    for (int i = 0; i < engine.core_count; i++)
        count += engine.cores[i].kind == engine.cores[0].kind;
    return count;
}

void engine_exit(void)
{
    struct thread *self = engine.current;
    if (!self->next && !self->previous)
        exit(0);
    *(self->previous ? &self->previous->next : &threads) = self->next;
    if (self->next)
        self->next->previous = self->previous;
    self->core->residents--;
    coroutine_release(&self->coroutine);
    /* The switch still writes to this thread, so the next one to end frees it. */
    free(ended);
    ended = self;
    reschedule(ACTIVITY_IDLE);
    abort();
}

struct core *engine_add_core(const char *kind, struct core_cache *cache)
{
    if (engine.core_count == MAX_CORES)
        machine_fail("at most %d cores can be simulated", MAX_CORES);
    struct core *core = &engine.cores[engine.core_count];
    *core = (struct core){ .index = engine.core_count++, .kind = kind, .cache = cache };
    return core;
}

static void note_fork(void)
{
    engine.has_forked = true;
}

static void keep_only_current_thread(void)
{
    note_fork();
    while (agenda.count)
        agenda_remove(&agenda, agenda_first(&agenda));
    memset(waiters, 0, sizeof waiters);
    spinners = NULL;
    threads = engine.current;
    threads->next = threads->previous = NULL;
    for (struct core *core = engine.cores; core < engine.cores + engine.core_count; core++)
        core->residents = core->runnable = core == threads->core;
}

void engine_start(void)
{
    quantum_cycles = (intptr_t)machine_setting("simulator.quantum_cycles");
    calm_quanta = (int)machine_setting_or("simulator.calm_quanta", 0);
    set_clock(0);
    struct thread *first = engine_spawn(&engine.cores[0], MAIN_STACK_BYTES, 0, NULL, NULL);
    if (!first)
        machine_fail("cannot map the program's stack");
    agenda_remove(&agenda, &first->ready);
    first->core->activity = ACTIVITY_RUNNING;
    first_frame = first->coroutine.stack_pointer;
    install(first);
    pthread_atfork(NULL, note_fork, keep_only_current_thread);
}

void engine_run(void (*body)(void *))
{
    void *abandoned;
    engine.current->body = body;
    coroutine_switch(&abandoned, first_frame);
    abort();
}

uint64_t engine_close_accounts(void)
{
    uint64_t end = engine_now();
    for (int i = 0; i < engine.core_count; i++)
        end = max_u64(end, engine.cores[i].time);
    if (engine.current->core->activity == ACTIVITY_RUNNING)
        account(engine.current->core, engine_now(), ACTIVITY_IDLE);
    for (int i = 0; i < engine.core_count; i++)
        account(&engine.cores[i], end, ACTIVITY_IDLE);
    return end;
}
