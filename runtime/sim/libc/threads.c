/* POSIX and C11 threads, their keys, and what they ask about processors. */
#include "runtime/sim/engine.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>
#include <unistd.h>

enum {
    DEFAULT_STACK_BYTES = 8 << 20,
    /* Instrumented frames are larger, and the simulator runs on the same stack. */
    STACK_MARGIN_BYTES = 256 << 10,
    MAX_KEYS = 128,
    YIELD_CYCLES = 500,
};

/* What a pthread_t points to. */
struct posix_thread {
    void *(*start)(void *);
    int (*start_c11)(void *);
    void *argument, *result;
    bool has_ended, is_detached;
    void *values[MAX_KEYS];
};

static struct posix_thread first_thread;

static struct {
    bool is_taken;
    void (*destructor)(void *);
} keys[MAX_KEYS];

static void run_thread(void *argument);

static struct posix_thread *current_thread(void)
{
    return engine.current->body == run_thread ? engine.current->argument : &first_thread;
}

static _Noreturn void end_thread(void *result)
{
    struct posix_thread *self = current_thread();
    for (int round = 0; round < PTHREAD_DESTRUCTOR_ITERATIONS; round++) {
        for (int key = 0; key < MAX_KEYS; key++) {
            void *value = self->values[key];
            self->values[key] = NULL;
            if (value && keys[key].destructor)
                keys[key].destructor(value);
        }
    }
    engine_sync();
    self->result = result;
    self->has_ended = true;
    engine_wake(self, INT_MAX, (uint64_t)machine_setting("simulator.wake_cycles"));
    if (self->is_detached && self != &first_thread)
        free(self);
    engine_exit();
}

static void run_thread(void *argument)
{
    const struct posix_thread *self = argument;
    end_thread(self->start ? self->start(self->argument)
                           : (void *)(intptr_t)self->start_c11(self->argument));
}

/* The one core that the attributes allow, or else the caller's. */
static struct core *first_core(const pthread_attr_t *attributes)
{
    cpu_set_t allowed;
    if (attributes && pthread_attr_getaffinity_np(attributes, sizeof allowed, &allowed) == 0 &&
        CPU_COUNT(&allowed) == 1)
        for (int i = engine_count_usable_cores(); i-- > 0;)
            if (CPU_ISSET(i, &allowed))
                return &engine.cores[i];
    return engine.current->core;
}

static int start_thread(pthread_t *id, struct posix_thread how, size_t stack_bytes,
                        struct core *core)
{
    struct posix_thread *thread = machine_alloc(sizeof *thread);
    *thread = how;
    engine_charge((uint64_t)machine_setting("simulator.thread_start_cycles"));
    engine_sync();
    if (!engine_spawn(core, stack_bytes + STACK_MARGIN_BYTES, 0, run_thread, thread)) {
        free(thread);
        return EAGAIN;
    }
    *id = (pthread_t)thread;
    return 0;
}

SIM_REPLACES int weftsim_pthread_create(pthread_t *id, const pthread_attr_t *attributes,
                                        void *(*start)(void *), void *argument)
{
    size_t stack_bytes = DEFAULT_STACK_BYTES;
    int state = PTHREAD_CREATE_JOINABLE;
    if (attributes) {
        pthread_attr_getstacksize(attributes, &stack_bytes);
        pthread_attr_getdetachstate(attributes, &state);
    }
    struct posix_thread how = { .start = start,
                                .argument = argument,
                                .is_detached = state == PTHREAD_CREATE_DETACHED };
    return start_thread(id, how, stack_bytes, first_core(attributes));
}

SIM_REPLACES int weftsim_pthread_join(pthread_t id, void **result)
{
    struct posix_thread *thread = (struct posix_thread *)id;
    if (thread == current_thread())
        return EDEADLK;
    engine_sync();
    while (!thread->has_ended)
        engine_wait(thread, ACTIVITY_SYNC_WAIT, "a thread to end", FOREVER);
    if (result)
        *result = thread->result;
    if (thread != &first_thread)
        free(thread);
    return 0;
}

SIM_REPLACES int weftsim_pthread_detach(pthread_t id)
{
    struct posix_thread *thread = (struct posix_thread *)id;
    thread->is_detached = true;
    if (thread->has_ended && thread != &first_thread)
        free(thread);
    return 0;
}

SIM_REPLACES _Noreturn void weftsim_pthread_exit(void *result)
{
    end_thread(result);
}

SIM_REPLACES pthread_t weftsim_pthread_self(void)
{
    return (pthread_t)current_thread();
}

SIM_REPLACES int weftsim_pthread_once(pthread_once_t *state, void (*function)(void))
{
    enum { NOT_STARTED, STARTED, FINISHED };
    if (*state == FINISHED)
        return 0;
    engine_sync();
    if (*state == NOT_STARTED) {
        *state = STARTED;
        function();
        *state = FINISHED;
        engine_wake(state, INT_MAX, 0);
    }
    while (*state != FINISHED)
        engine_wait(state, ACTIVITY_SYNC_WAIT, "pthread_once", FOREVER);
    return 0;
}

SIM_REPLACES int weftsim_pthread_key_create(pthread_key_t *key, void (*destructor)(void *))
{
    /* Keys are not reused, so no thread holds an old value under a new one. */
    for (pthread_key_t i = 0; i < MAX_KEYS; i++) {
        if (!keys[i].is_taken) {
            keys[i].is_taken = true;
            keys[i].destructor = destructor;
            *key = i;
            return 0;
        }
    }
    return EAGAIN;
}

SIM_REPLACES int weftsim_pthread_key_delete(pthread_key_t key)
{
    if (key >= MAX_KEYS)
        return EINVAL;
    keys[key].destructor = NULL;
    return 0;
}

SIM_REPLACES void *weftsim_pthread_getspecific(pthread_key_t key)
{
    return key < MAX_KEYS ? current_thread()->values[key] : NULL;
}

SIM_REPLACES int weftsim_pthread_setspecific(pthread_key_t key, const void *value)
{
    if (key >= MAX_KEYS)
        return EINVAL;
    current_thread()->values[key] = (void *)value;
    return 0;
}

SIM_REPLACES int weftsim_get_nprocs(void)
{
    return engine_count_usable_cores();
}

SIM_REPLACES long weftsim_sysconf(int name)
{
    bool counts_cores = name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF;
    return counts_cores ? weftsim_get_nprocs() : sysconf(name);
}

SIM_REPLACES int weftsim_sched_getcpu(void)
{
    return engine.current->core->index;
}

/* A thread learns only of its own pinning. */
SIM_REPLACES int weftsim_sched_getaffinity(pid_t process, size_t size_bytes, cpu_set_t *set)
{
    CPU_ZERO_S(size_bytes, set);
    for (int i = weftsim_get_nprocs(); i-- > 0;)
        if (process != 0 || engine_allows_core(i))
            CPU_SET_S(i, size_bytes, set);
    return 0;
}

SIM_REPLACES int weftsim_pthread_getaffinity_np(pthread_t id, size_t size_bytes, cpu_set_t *set)
{
    return weftsim_sched_getaffinity(id == weftsim_pthread_self() ? 0 : getpid(), size_bytes, set);
}

/* Only a thread's own request for one core is followed; otherwise the engine chooses. */
SIM_REPLACES int weftsim_sched_setaffinity(pid_t process, size_t size_bytes, const cpu_set_t *set)
{
    if (process != 0)
        return 0;
    if (CPU_COUNT_S(size_bytes, set) != 1) {
        engine.current->pinned_to = NULL;
        return 0;
    }
    for (int i = engine_count_usable_cores(); i-- > 0;) {
        if (CPU_ISSET_S(i, size_bytes, set)) {
            engine_pin(&engine.cores[i]);
            return 0;
        }
    }
    return fail_with(EINVAL);
}

SIM_REPLACES int weftsim_pthread_setaffinity_np(pthread_t id, size_t size_bytes,
                                                const cpu_set_t *set)
{
    return id == weftsim_pthread_self() && weftsim_sched_setaffinity(0, size_bytes, set) ? errno
                                                                                         : 0;
}

SIM_REPLACES int weftsim_pthread_setname_np(pthread_t id, const char *name)
{
    (void)id, (void)name;
    return 0;
}

SIM_REPLACES int weftsim_sched_yield(void)
{
    engine_charge(YIELD_CYCLES);
    engine_sync();
    return 0;
}

SIM_REPLACES int weftsim_thrd_create(thrd_t *id, thrd_start_t start, void *argument)
{
    struct posix_thread how = { .start_c11 = start, .argument = argument };
    return start_thread(id, how, DEFAULT_STACK_BYTES, first_core(NULL)) ? thrd_nomem : thrd_success;
}

SIM_REPLACES int weftsim_thrd_join(thrd_t id, int *status)
{
    void *result;
    if (weftsim_pthread_join(id, &result))
        return thrd_error;
    if (status)
        *status = (int)(intptr_t)result;
    return thrd_success;
}

SIM_REPLACES int weftsim_thrd_detach(thrd_t id)
{
    return weftsim_pthread_detach(id);
}

SIM_REPLACES _Noreturn void weftsim_thrd_exit(int status)
{
    end_thread((void *)(intptr_t)status);
}

SIM_REPLACES thrd_t weftsim_thrd_current(void)
{
    return weftsim_pthread_self();
}

SIM_REPLACES void weftsim_thrd_yield(void)
{
    weftsim_sched_yield();
}

SIM_REPLACES void weftsim_call_once(once_flag *flag, void (*function)(void))
{
    weftsim_pthread_once(&flag->__data, function);
}

SIM_REPLACES int weftsim_tss_create(tss_t *key, tss_dtor_t destructor)
{
    return weftsim_pthread_key_create(key, destructor) ? thrd_error : thrd_success;
}

SIM_REPLACES void weftsim_tss_delete(tss_t key)
{
    weftsim_pthread_key_delete(key);
}

SIM_REPLACES void *weftsim_tss_get(tss_t key)
{
    return weftsim_pthread_getspecific(key);
}

SIM_REPLACES int weftsim_tss_set(tss_t key, void *value)
{
    return weftsim_pthread_setspecific(key, value) ? thrd_error : thrd_success;
}
