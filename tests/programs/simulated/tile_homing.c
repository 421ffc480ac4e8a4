/* Each of the tiles works on its own stack, heap block and slice of a static array. */
#include "check.h"

#include <pthread.h>
#include <tmc/cpus.h>
#include <tmc/spin.h>
#include <tmc/sync.h>

enum { TILES = 64, WORDS = 4096, ROUNDS = 4 };

static int slices[TILES][WORDS];
static tmc_spin_barrier_t barrier;
static tmc_sync_mutex_t mutex = TMC_SYNC_MUTEX_INIT;
static cpu_set_t cpus;
static int total, last_arrivals;

__attribute__((noinline)) static int update(int *words)
{
    int sum = 0;
    for (int i = 0; i < WORDS; i++)
        sum += ++words[i];
    return sum;
}

static void *work(void *argument)
{
    int cpu = tmc_cpus_find_nth_cpu(&cpus, (uintptr_t)argument), sum = 0;
    CHECK(tmc_cpus_get_my_cpu() == -1 && tmc_cpus_set_my_cpu(cpu) == 0);
    CHECK(tmc_cpus_get_my_current_cpu() == cpu);
    int frame[WORDS] = { 0 }, *block = calloc(WORDS, sizeof *block);
    if (tmc_spin_barrier_wait(&barrier))
        last_arrivals++;
    for (int round = 0; round < ROUNDS; round++)
        sum += update(frame) + update(block) + update(slices[cpu]);
    tmc_sync_mutex_lock(&mutex);
    total += sum;
    tmc_sync_mutex_unlock(&mutex);
    return NULL;
}

int main(void)
{
    pthread_t threads[TILES];
    tmc_cpus_get_my_affinity(&cpus);
    uintptr_t count = tmc_cpus_count(&cpus);
    tmc_spin_barrier_init(&barrier, count);
#ifndef UNTOUCHED
    for (int tile = 0; tile < TILES; tile++)
        *(volatile int *)slices[tile] = 0;
#endif
    for (uintptr_t i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, (void *)(count - 1 - i));
    for (uintptr_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    CHECK(last_arrivals == 1 && tmc_cpus_set_my_cpu(count) == -1);
    printf("%d\n", total);
    return 0;
}
