/* Prints the cycles of one dependent load from each level of the TILEPro64's memory. */
#include <arch/cycle.h>
#include <stdio.h>
#include <tmc/alloc.h>
#include <tmc/cpus.h>

#define TWICE(step) step step
#define SIXTEEN_TIMES(step) TWICE(TWICE(TWICE(TWICE(step))))

static void *volatile last;

static uint64_t walk(void **link, size_t hops)
{
    uint64_t start = get_cycle_count();
    for (size_t hop = 0; hop < hops; hop += 16) {
        SIXTEEN_TIMES(link = *link;)
    }
    last = link;
    return (get_cycle_count() - start + hops / 2) / hops;
}

static void measure(const char *name, int home, size_t size_bytes, size_t stride_bytes)
{
    tmc_alloc_t alloc = TMC_ALLOC_INIT;
    char *ring = tmc_alloc_map(tmc_alloc_set_home(&alloc, home), size_bytes);
    for (size_t at = 0; at < size_bytes; at += stride_bytes)
        *(void **)(ring + at) = ring + (at + stride_bytes) % size_bytes;
    /* Stores fill only the home's L2, so a first walk fetches every line from there. */
    uint64_t cycles = walk((void **)ring, size_bytes / stride_bytes);
    if (home == TMC_ALLOC_HOME_HERE)
        cycles = walk((void **)ring, 16384);
    printf("%s %d\n", name, (int)cycles);
}

int main(void)
{
    tmc_cpus_set_my_cpu(0);
    measure("l1", TMC_ALLOC_HOME_HERE, 4 << 10, 16);
    measure("l2", TMC_ALLOC_HOME_HERE, 32 << 10, 64);
    measure("neighbour", 1, 32 << 10, 64);
    measure("far_corner", 63, 32 << 10, 64);
    measure("memory", TMC_ALLOC_HOME_HERE, 512 << 10, 64);
    return 0;
}
