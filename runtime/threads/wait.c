#include "wait.h"

#include "weft.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

bool weft_crowded;

#if defined WEFT_SIMULATED

/* The simulator would charge for every turn. */
bool weft_spin(struct spinner *spinner)
{
    (void)spinner;
    return false;
}

#else

bool weft_spin(struct spinner *spinner)
{
    /* Some tenths of a millisecond: several times what it costs to sleep and be woken. */
    enum { SPIN_CYCLES = 1 << 20, TURNS_BETWEEN_LOOKS = 64, TURNS_BEFORE_YIELDING = 512 };
    bool looks = ++spinner->turns % TURNS_BETWEEN_LOOKS == 0;
#if HAS_CYCLE_COUNTER
    __builtin_ia32_pause();
    uint64_t now = looks ? cycles_now() : 0;
#else
    uint64_t now = spinner->turns * UINT64_C(8);
#endif
    if (!looks)
        return true;
    if (spinner->turns >= TURNS_BEFORE_YIELDING)
        sched_yield();
    if (!spinner->deadline)
        spinner->deadline = now + SPIN_CYCLES;
    if (now < spinner->deadline && !__atomic_load_n(&weft_crowded, __ATOMIC_RELAXED))
        return true;
    spinner->turns--; /* so that the next call gives up too */
    return false;
}

#endif

static void futex(const uint32_t *word, int operation, uint32_t value)
{
    int error = errno;
    syscall(SYS_futex, word, operation, value, NULL, NULL, 0);
    errno = error;
}

void weft_sleep(const uint32_t *word, uint32_t seen)
{
    futex(word, FUTEX_WAIT_PRIVATE, seen);
}

void weft_wake(const uint32_t *word)
{
    futex(word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

/* Threads that wait for a counter sleep at one of these, chosen by its address. */
static struct bench {
    _Alignas(64) uint32_t changes;
    uint32_t occupied; /* set by a sleeper, and cleared by whoever wakes it */
} benches[64];

static struct bench *bench_of(const weft_counter *counter)
{
    uint32_t hash = (uint32_t)((uintptr_t)counter / sizeof *counter) * UINT32_C(2654435761);
    return &benches[hash >> 26];
}

void weft_post(weft_counter *counter, weft_counter value)
{
    __atomic_store_n(counter, value, __ATOMIC_SEQ_CST);
    struct bench *bench = bench_of(counter);
    if (__atomic_load_n(&bench->occupied, __ATOMIC_SEQ_CST) &&
        __atomic_exchange_n(&bench->occupied, 0, __ATOMIC_SEQ_CST)) {
        __atomic_fetch_add(&bench->changes, 1, __ATOMIC_SEQ_CST);
        weft_wake(&bench->changes);
    }
}

void weft_await(weft_counter *counter, weft_counter value)
{
    struct spinner spinner = { 0 };
    while (__atomic_load_n(counter, __ATOMIC_ACQUIRE) < value) {
        if (weft_spin(&spinner))
            continue;
        struct bench *bench = bench_of(counter);
        uint32_t seen = __atomic_load_n(&bench->changes, __ATOMIC_SEQ_CST);
        __atomic_store_n(&bench->occupied, 1, __ATOMIC_SEQ_CST);
        if (__atomic_load_n(counter, __ATOMIC_SEQ_CST) < value)
            weft_sleep(&bench->changes, seen);
    }
}

/* A lock holds -1 while it is taken. */
void weft_lock(weft_counter *lock)
{
    while (__atomic_exchange_n(lock, -1, __ATOMIC_ACQUIRE) != 0)
        weft_await(lock, 0);
}

void weft_unlock(weft_counter *lock)
{
    weft_post(lock, 0);
}
