/* Every directive that the translator accepts. Prints what it finds wrong, and then "done". */
#include "../simulated/check.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#define ROWS 4
enum { ROUNDS = 50, PAGE = 65536 };

static int own = 7;
#pragma omp threadprivate(own)
static int table[ROWS][8] = { { 1 }, { 2 }, { 3 }, { 4 } }, column[ROWS];
static struct {
    int words[1000];
} inbox;
static int flag, lined[3];
#pragma oscar onchipshared(table)
#pragma oscar distributedshared vpe(ROWS - 1) /* a comment */                                      \
    (inbox, flag)
#pragma oscar aligncache(lined)

static int rounds[5], count;

/* Core 2 is in both groups. */
static void keep_step(int core, int is_low)
{
    rounds[core]++;
    if (is_low) {
#pragma oscar groupbarrier(2, 1, 0)
        CHECK(rounds[0] >= rounds[1] - 1 && rounds[1] >= rounds[0] - 1);
    } else {
#pragma oscar groupbarrier(2, 3, 4)
        CHECK(rounds[3] >= rounds[4] - 1 && rounds[4] >= rounds[3] - 1);
    }
}

#pragma oscar executions
#pragma oscar execution vpe(0)
static void take_part(int core)
{
    CHECK(core == omp_get_thread_num() && omp_get_num_threads() == 5 && own == 7);
    own = core;
    for (int round = 0; round < ROUNDS; round++) {
        for (volatile int delay = 0; delay < core * 300; delay++)
            continue;
        if (core <= 2)
            keep_step(core, 1);
        if (core >= 2)
            keep_step(core, 0);
        if (round % 2)
#pragma omp critical(outer)
            if (round < 0)
                count = -1;
            else
                do {
                    int before = count;
#pragma omp critical(inner)
                    for (volatile int delay = 0; delay < 20; delay++)
                        continue;
                    count = before + 1;
                } while (0);
    }
#pragma oscar groupbarrier
    CHECK(own == core && count == 5 * ROUNDS / 2);
}

static void move_pages(void)
{
    char *block = aligned_alloc(PAGE, 4 * PAGE);
    memset(block, 5, 4 * PAGE);
#pragma oscar home(block + 1, 2 * PAGE)
#pragma oscar hash(block, 3 * PAGE)
#pragma oscar prefetch(block, 100 * PAGE)
#pragma oscar scratch(block + 3 * PAGE, PAGE)
    CHECK(block[0] == 5 && !memcmp(block, block + 1, 3 * PAGE - 1));
#pragma oscar claim(block + 1, 2 * PAGE)
    CHECK(block[PAGE - 1] == 5 && block[PAGE] == 0 && block[2 * PAGE] == 5);
    free(block);
}

int main(void)
{
    unsigned long long start, end;
    int percent = 0;
#pragma oscar get_current_time(start, 0)
#pragma omp parallel sections
    {
        take_part(0);
#pragma omp section
        {
            int words[1000];
            for (int i = 0; i < 1000; i++)
                words[i] = i;
#pragma oscar dma_transfer
            {
#pragma oscar dma_contiguous_parameter(words, &inbox, sizeof words)
#pragma oscar dma_flag_send(flag, 3)
            }
            take_part(1);
        }
#pragma omp section
        take_part(2);
#pragma omp section
        {
#pragma oscar dma_transfer
            {
#pragma oscar dma_flag_check(flag, 3)
#pragma oscar dma_stride_parameter(table, column, sizeof(int), sizeof *table, sizeof(int), ROWS)
            }
            CHECK(inbox.words[999] == 999 && column[0] == 1 && column[3] == 4);
            take_part(3);
        }
#pragma omp section
        take_part(4);
    }
    /* Fewer threads than sections take them in turn. */
#pragma omp parallel sections num_threads(2)
    {
#pragma omp section
        move_pages();
#pragma omp section
        lined[1] = omp_get_thread_num();
#pragma omp section
        lined[2] = 5 + omp_get_thread_num();
    }
#pragma omp flush
#pragma oscar cache_writeback(lined)
#pragma oscar cache_selfinvalidate(lined)
#pragma oscar complete_memop
#pragma oscar fvcontrol(0, (OSCAR_CPU, 50))
#pragma oscar get_fvstatus(0, OSCAR_CPU, percent)
#pragma oscar get_current_time(end, 0)
    CHECK(lined[1] == 1 && lined[2] == 5 && (size_t)lined % 64 == 0);
    CHECK(percent == 100 && end > start + ROUNDS * 1200);
    puts("#pragma omp in a string is text: done");
    return 0;
}
