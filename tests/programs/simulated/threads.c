/* What the engine supplies in place of the C library. Prints "ok". */
#define _GNU_SOURCE
#include "check.h"

#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/wait.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 64, ROUNDS = 20 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_barrier_t barrier;
static pthread_key_t key;
static sem_t semaphore;
static atomic_int turn, spin_lock, destroyed;
static int locked_sum, spun_sum, written_sum, initializations, arrivals, constructed;
static _Thread_local int own = 5;
static int *owns[THREADS];

/* The simulator's inner names must not collide with a program's. */
int engine = 1, heap_init = 2;

__attribute__((constructor)) static void construct(void)
{
    constructed = atoi(strdup("3"));
}

/* Long enough for a quantum to end in the middle. */
__attribute__((noinline)) static void add_slowly(int *sum)
{
    int before = *sum;
    for (int i = 0; i < 3000; i++)
        __asm__ volatile("" ::: "memory");
    *sum = before + 1;
}

static void initialize(void)
{
    add_slowly(&initializations);
}

static void destroy(void *value)
{
    destroyed += value != NULL;
}

static void *work(void *argument)
{
    int id = (int)(intptr_t)argument, rounding = id % 2 ? FE_UPWARD : FE_DOWNWARD;
    pthread_once(&once, initialize);
    CHECK(initializations == 1 && own == 5);
    own = id;
    owns[id] = &own;
    errno = id;
    fesetround(rounding);
    pthread_setspecific(key, &own);
    for (int round = 0; round < ROUNDS; round++) {
        pthread_mutex_lock(&mutex);
        add_slowly(&locked_sum);
        pthread_mutex_unlock(&mutex);
        pthread_barrier_wait(&barrier);
        CHECK(locked_sum == (round + 1) * THREADS &&
              *owns[(id + 1) % THREADS] == (id + 1) % THREADS);
        pthread_barrier_wait(&barrier);
    }
    while (atomic_exchange(&spin_lock, 1))
        ;
    add_slowly(&spun_sum);
    spin_lock = 0;
    pthread_rwlock_wrlock(&rwlock);
    add_slowly(&written_sum);
    pthread_rwlock_unlock(&rwlock);
    while (turn != THREADS - 1 - id)
        ;
    turn++;
    CHECK(errno == id && own == id && fegetround() == rounding && pthread_getspecific(key) == &own);
    pthread_mutex_lock(&mutex);
    arrivals++;
    pthread_cond_signal(&condition);
    pthread_mutex_unlock(&mutex);
    sem_wait(&semaphore);
    return argument;
}

static void check_posix_threads(void)
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS);
    pthread_key_create(&key, destroy);
    sem_init(&semaphore, 0, 0);
    for (intptr_t id = 0; id < THREADS; id++)
        CHECK(pthread_create(&threads[id], NULL, work, (void *)id) == 0);
    pthread_mutex_lock(&mutex);
    while (arrivals < THREADS)
        pthread_cond_wait(&condition, &mutex);
    pthread_mutex_unlock(&mutex);
    for (int id = 0; id < THREADS; id++)
        sem_post(&semaphore);
    for (intptr_t id = 0; id < THREADS; id++) {
        void *result;
        CHECK(pthread_join(threads[id], &result) == 0 && result == (void *)id);
    }
    CHECK(spun_sum == THREADS && written_sum == THREADS && destroyed == THREADS && own == 5);
}

static void check_clocks(void)
{
    struct timespec start, end;
    clock_gettime(CLOCK_REALTIME, &start);
    sleep(1000);
    end = (struct timespec){ start.tv_sec + 3000, 0 };
    pthread_mutex_lock(&mutex);
    CHECK(pthread_cond_timedwait(&condition, &mutex, &end) == ETIMEDOUT);
    pthread_mutex_unlock(&mutex);
    CHECK(time(NULL) == end.tv_sec);
}

static int negate(void *number)
{
    return -*(int *)number;
}

static void check_fork(void)
{
    pid_t child = fork();
    if (child == 0) {
        thrd_t thread;
        int number = -9;
        CHECK(thrd_create(&thread, negate, &number) == thrd_success);
        thrd_join(thread, &number);
        exit(number);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 9);
}

/* The C library grows a block that the program allocated. */
static void check_shared_blocks(void)
{
    char text[] = "a line that is longer than the buffer that the program offers for it\n";
    size_t size = 4;
    char *line = malloc(size);
    FILE *file = fmemopen(text, sizeof text - 1, "r");
    CHECK(getline(&line, &size, file) > 0 && strcmp(line, text) == 0);
    free(line);
    fclose(file);
}

int main(void)
{
    CHECK(constructed == engine + heap_init);
    check_posix_threads();
    check_clocks();
    check_fork();
    check_shared_blocks();
    puts("ok");
    return 0;
}
