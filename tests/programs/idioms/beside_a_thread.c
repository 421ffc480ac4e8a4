/* Another thread counts in one field of the records, while a loop that strays adds to the other. */
#include "common.h"

#include <pthread.h>

enum { ROWS = 200, BINS = 64, ITEMS = 3000 };

static struct {
    double sum;
    long ticks;
} cells[(ROWS + 2) * BINS];
static int places[ROWS][ITEMS], has_ended;

static void *tick(void *count)
{
    while (!__atomic_load_n(&has_ended, __ATOMIC_RELAXED)) {
        __atomic_fetch_add(&cells[5].ticks, 1, __ATOMIC_RELAXED);
        ++*(long *)count;
    }
    return NULL;
}

static void add(void)
{
    for (int row = 0; row < ROWS; row++) /* serial */
        for (int i = 0; i < ITEMS; i++)
            cells[row * BINS + places[row][i]].sum += 1.0 / (i + 1);
}

int main(void)
{
    int most = size(2 * BINS - 1);
    for (int row = 0; row < ROWS; row++)
        for (int i = 0; i < ITEMS; i++)
            places[row][i] = (row * 7919U + i) * 2654435761U % (row == ROWS - 2 ? most : BINS);
    long count = 0;
    pthread_t thread;
    pthread_create(&thread, NULL, tick, &count);
    while (!__atomic_load_n(&cells[5].ticks, __ATOMIC_RELAXED))
        ;
    add();
    __atomic_store_n(&has_ended, 1, __ATOMIC_RELAXED);
    pthread_join(thread, NULL);
    printf("%ld lost, %a\n", count - cells[5].ticks, cells[(ROWS - 1) * BINS].sum);
}
