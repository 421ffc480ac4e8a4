/* The time to start and finish one parallel loop: with -fopenmp OpenMP's, and without it Weft's.
 * Every thread takes part: the first piece waits until the last has started. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef _OPENMP
#include <omp.h>
#else
#include "runtime/threads/weft.h"
#endif

enum { ROUNDS = 201, LOOPS = 500 };

static int threads;
static _Alignas(128) int last_started;

static void piece(int loop, int number)
{
    if (number == threads - 1)
        __atomic_store_n(&last_started, loop, __ATOMIC_RELAXED);
    while (number == 0 && __atomic_load_n(&last_started, __ATOMIC_RELAXED) != loop)
        continue;
}

#ifdef _OPENMP

static int count_threads(void)
{
    return omp_get_max_threads();
}

static void run_loop(int loop)
{
#pragma omp parallel for schedule(static)
    for (int number = 0; number < threads; number++)
        piece(loop, number);
}

#else

static int count_threads(void)
{
    return weft_threads();
}

static void run_piece(void *loop, weft_index begin, weft_index end)
{
    (void)end;
    piece(*(int *)loop, (int)begin);
}

static void run_loop(int loop)
{
    weft_parallel(run_piece, &loop, 0, threads, 1, WEFT_STATIC, WEFT_INSIST);
}

#endif

static double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int compare(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

int main(void)
{
    threads = count_threads();
    double loop_ns[ROUNDS];
    for (int round = 0, loop = 1; round < ROUNDS; round++) {
        double start = now_ns();
        for (int i = 0; i < LOOPS; i++)
            run_loop(loop++);
        loop_ns[round] = (now_ns() - start) / LOOPS;
    }
    qsort(loop_ns, ROUNDS, sizeof *loop_ns, compare);
    printf("%.0f ns (median; quartiles %.0f and %.0f), %d threads\n", loop_ns[ROUNDS / 2],
           loop_ns[ROUNDS / 4], loop_ns[ROUNDS * 3 / 4], threads);
    return 0;
}
