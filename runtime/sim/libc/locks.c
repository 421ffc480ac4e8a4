/*
 * Mutexes, conditions, barriers, semaphores and futexes. Each keeps its state in the program's own
 * object, where all zeros is the state that the static initializers give.
 */
#include "runtime/sim/libc/locks.h"

#include "runtime/sim/caches.h"
#include "runtime/sim/libc/clocks.h"
#include "runtime/sim/run.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

enum { ATOMIC_CYCLES = 20, MUTEX_TYPE_MASK = 3 };

/* Every operation is an atomic update of its object. */
static void begin_operation(const volatile void *object)
{
    engine_charge(ATOMIC_CYCLES);
    caches_touch((uintptr_t)object, sizeof(int), true, run_known_line(weftsim_line));
    engine_sync();
}

/* A thread that spins, unlike one that sleeps, needs no waking by the kernel. */
static int wake(const volatile void *object, int count, bool spins)
{
    static long long wake_cycles = -1;
    if (wake_cycles < 0)
        wake_cycles = machine_setting("simulator.wake_cycles");
    return engine_wake(object, count, spins ? 0 : (uint64_t)wake_cycles);
}

static bool wait_for(const volatile void *object, const char *name, uint64_t until)
{
    return engine_wait(object, ACTIVITY_SYNC_WAIT, name, until);
}

/* A thread's stack is its own among live threads, and stays the same across fork. */
static int owner_id(void)
{
    return (int)((uintptr_t)engine.current->coroutine.stack / PAGE_BYTES);
}

/* An `until` of 0 only tries. */
static int lock_mutex(pthread_mutex_t *mutex, uint64_t until)
{
    begin_operation(mutex);
    int type = mutex->__data.__kind & MUTEX_TYPE_MASK;
    if (mutex->__data.__count && mutex->__data.__owner == owner_id()) {
        if (type == PTHREAD_MUTEX_RECURSIVE)
            return mutex->__data.__count++, 0;
        if (type == PTHREAD_MUTEX_ERRORCHECK && until)
            return EDEADLK;
    }
    while (mutex->__data.__count) {
        if (!until)
            return EBUSY;
        if (!wait_for(mutex, "a mutex", until))
            return ETIMEDOUT;
    }
    mutex->__data.__count = 1;
    mutex->__data.__owner = owner_id();
    return 0;
}

static int unlock_mutex(pthread_mutex_t *mutex)
{
    begin_operation(mutex);
    int type = mutex->__data.__kind & MUTEX_TYPE_MASK;
    bool is_checked = type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK;
    if (!mutex->__data.__count || (is_checked && mutex->__data.__owner != owner_id()))
        return is_checked ? EPERM : 0;
    if (--mutex->__data.__count == 0)
        wake(mutex, 1, false);
    return 0;
}

SIM_REPLACES int weftsim_pthread_mutex_lock(pthread_mutex_t *mutex)
{
    return lock_mutex(mutex, FOREVER);
}

SIM_REPLACES int weftsim_pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    return lock_mutex(mutex, 0);
}

SIM_REPLACES int weftsim_pthread_mutex_timedlock(pthread_mutex_t *mutex,
                                                 const struct timespec *when)
{
    return lock_mutex(mutex, clocks_time_at(CLOCK_REALTIME, when));
}

SIM_REPLACES int weftsim_pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    return unlock_mutex(mutex);
}

/* A condition holds only the clock of its timeouts. */
SIM_REPLACES int weftsim_pthread_cond_init(clockid_t *condition,
                                           const pthread_condattr_t *attributes)
{
    *condition = CLOCK_REALTIME;
    return attributes ? pthread_condattr_getclock(attributes, condition) : 0;
}

SIM_REPLACES int weftsim_pthread_cond_destroy(clockid_t *condition)
{
    (void)condition;
    return 0;
}

SIM_REPLACES int weftsim_pthread_cond_timedwait(clockid_t *condition, pthread_mutex_t *mutex,
                                                const struct timespec *when)
{
    int error = unlock_mutex(mutex);
    if (error)
        return error;
    bool was_woken = wait_for(condition, "a condition", clocks_time_at(*condition, when));
    lock_mutex(mutex, FOREVER);
    return was_woken ? 0 : ETIMEDOUT;
}

SIM_REPLACES int weftsim_pthread_cond_wait(clockid_t *condition, pthread_mutex_t *mutex)
{
    return weftsim_pthread_cond_timedwait(condition, mutex, NULL);
}

SIM_REPLACES int weftsim_pthread_cond_signal(clockid_t *condition)
{
    begin_operation(condition);
    wake(condition, 1, false);
    return 0;
}

SIM_REPLACES int weftsim_pthread_cond_broadcast(clockid_t *condition)
{
    begin_operation(condition);
    wake(condition, INT_MAX, false);
    return 0;
}

SIM_REPLACES int weftsim_pthread_barrier_init(struct barrier *barrier, const void *attributes,
                                              unsigned parties)
{
    (void)attributes;
    *barrier = (struct barrier){ .parties = parties };
    return parties ? 0 : EINVAL;
}

SIM_REPLACES int weftsim_pthread_barrier_destroy(struct barrier *barrier)
{
    return barrier->arrived ? EBUSY : 0;
}

bool locks_pass_barrier(struct barrier *barrier, bool spins)
{
    begin_operation(barrier);
    if (++barrier->arrived < barrier->parties) {
        wait_for(barrier, "a barrier", FOREVER);
        return false;
    }
    barrier->arrived = 0;
    wake(barrier, INT_MAX, spins);
    return true;
}

SIM_REPLACES int weftsim_pthread_barrier_wait(struct barrier *barrier)
{
    return locks_pass_barrier(barrier, false) ? PTHREAD_BARRIER_SERIAL_THREAD : 0;
}

int locks_take(int *holders, bool is_writer, bool waits)
{
    begin_operation(holders);
    while (is_writer ? *holders != 0 : *holders < 0) {
        if (!waits)
            return EBUSY;
        wait_for(holders, "a lock", FOREVER);
    }
    *holders += is_writer ? -1 : 1;
    return 0;
}

SIM_REPLACES int weftsim_pthread_rwlock_init(int *holders, const void *attributes)
{
    (void)attributes;
    return *holders = 0;
}

SIM_REPLACES int weftsim_pthread_rwlock_rdlock(int *holders)
{
    return locks_take(holders, false, true);
}

SIM_REPLACES int weftsim_pthread_rwlock_tryrdlock(int *holders)
{
    return locks_take(holders, false, false);
}

SIM_REPLACES int weftsim_pthread_rwlock_wrlock(int *holders)
{
    return locks_take(holders, true, true);
}

SIM_REPLACES int weftsim_pthread_rwlock_trywrlock(int *holders)
{
    return locks_take(holders, true, false);
}

int locks_release(int *holders, bool spins)
{
    begin_operation(holders);
    *holders = *holders > 0 ? *holders - 1 : 0;
    if (*holders == 0)
        wake(holders, INT_MAX, spins);
    return 0;
}

SIM_REPLACES int weftsim_pthread_rwlock_unlock(int *holders)
{
    return locks_release(holders, false);
}

SIM_REPLACES int weftsim_pthread_spin_init(int *holders, int is_shared)
{
    (void)is_shared;
    return *holders = 0;
}

SIM_REPLACES int weftsim_pthread_spin_lock(int *holders)
{
    return locks_take(holders, true, true);
}

SIM_REPLACES int weftsim_pthread_spin_trylock(int *holders)
{
    return locks_take(holders, true, false);
}

SIM_REPLACES int weftsim_pthread_spin_unlock(int *holders)
{
    return locks_release(holders, true);
}

static int take_semaphore(int *value, uint64_t until)
{
    begin_operation(value);
    while (*value == 0) {
        if (!until)
            return fail_with(EAGAIN);
        if (!wait_for(value, "a semaphore", until))
            return fail_with(ETIMEDOUT);
    }
    --*value;
    return 0;
}

SIM_REPLACES int weftsim_sem_init(int *value, int is_shared, unsigned initial)
{
    /* The engine cannot wake a thread of another process. */
    if (is_shared)
        return fail_with(ENOSYS);
    *value = (int)initial;
    return 0;
}

SIM_REPLACES int weftsim_sem_wait(int *value)
{
    return take_semaphore(value, FOREVER);
}

SIM_REPLACES int weftsim_sem_trywait(int *value)
{
    return take_semaphore(value, 0);
}

SIM_REPLACES int weftsim_sem_timedwait(int *value, const struct timespec *when)
{
    return take_semaphore(value, clocks_time_at(CLOCK_REALTIME, when));
}

SIM_REPLACES int weftsim_sem_post(int *value)
{
    begin_operation(value);
    ++*value;
    wake(value, 1, false);
    return 0;
}

SIM_REPLACES int weftsim_sem_getvalue(int *value, int *result)
{
    begin_operation(value);
    *result = *value;
    return 0;
}

static long futex(const int *word, int operation, int value, const struct timespec *timeout)
{
    int command = operation & FUTEX_CMD_MASK;
    clockid_t clock = operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    engine_charge(ATOMIC_CYCLES);
    engine_sync();
    if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET)
        return wake(word, value, false);
    if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET)
        return fail_with(ENOSYS);
    if (*word != value)
        return fail_with(EAGAIN);
    uint64_t until =
        command == FUTEX_WAIT ? clocks_time_after(timeout) : clocks_time_at(clock, timeout);
    return wait_for(word, "a futex", until) ? 0 : fail_with(ETIMEDOUT);
}

SIM_REPLACES long weftsim_syscall(long number, ...)
{
    long a[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        a[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number == SYS_futex)
        return futex((const int *)a[0], (int)a[1], (int)a[2], (const struct timespec *)a[3]);
    return syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

static int c11_result(int error)
{
    return error == 0           ? thrd_success
           : error == EBUSY     ? thrd_busy
           : error == ETIMEDOUT ? thrd_timedout
                                : thrd_error;
}

SIM_REPLACES int weftsim_mtx_lock(pthread_mutex_t *mutex)
{
    return c11_result(lock_mutex(mutex, FOREVER));
}

SIM_REPLACES int weftsim_mtx_trylock(pthread_mutex_t *mutex)
{
    return c11_result(lock_mutex(mutex, 0));
}

SIM_REPLACES int weftsim_mtx_timedlock(pthread_mutex_t *mutex, const struct timespec *when)
{
    return c11_result(weftsim_pthread_mutex_timedlock(mutex, when));
}

SIM_REPLACES int weftsim_mtx_unlock(pthread_mutex_t *mutex)
{
    return c11_result(unlock_mutex(mutex));
}

SIM_REPLACES int weftsim_cnd_wait(clockid_t *condition, pthread_mutex_t *mutex)
{
    return c11_result(weftsim_pthread_cond_wait(condition, mutex));
}

SIM_REPLACES int weftsim_cnd_timedwait(clockid_t *condition, pthread_mutex_t *mutex,
                                       const struct timespec *when)
{
    return c11_result(weftsim_pthread_cond_timedwait(condition, mutex, when));
}

SIM_REPLACES int weftsim_cnd_signal(clockid_t *condition)
{
    return weftsim_pthread_cond_signal(condition);
}

SIM_REPLACES int weftsim_cnd_broadcast(clockid_t *condition)
{
    return weftsim_pthread_cond_broadcast(condition);
}
