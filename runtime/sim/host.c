/* The host: identical cores behind coherent caches. */
#include "runtime/sim/caches.h"

#include <sched.h>
#include <stdlib.h>

static long long count_cores(void)
{
    const char *threads = getenv("WEFT_THREADS");
    long long count = threads ? strtoll(threads, NULL, 10) : 0;
    if (count <= 0)
        count = machine_setting("cores");
    cpu_set_t usable;
    if (count <= 0)
        count = sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable) : MAX_CORES;
    return count < MAX_CORES ? count : MAX_CORES;
}

static void add_cores(void)
{
    static const char kind[] = "cpu";
    for (long long left = count_cores(); left > 0; left--)
        engine_add_core(kind, caches_new("simulator.cache.line_bytes"));
}

SIM_EXPORT const struct model weftsim_model_host = { .add_cores = add_cores };
