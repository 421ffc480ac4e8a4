/* Tilera's TMC calls. */
#include "runtime/sim/libc/locks.h"
#include "runtime/sim/libc/memory.h"
#include "runtime/sim/run.h"
#include "runtime/sim/tile/homes.h"
#include "runtime/sim/tile/tile.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <tmc/simulated.h>

enum { HUGE_PAGE_BYTES = 16 << 20 };

SIM_EXPORT tmc_alloc_t *tmc_alloc_init(tmc_alloc_t *alloc)
{
    *alloc = (tmc_alloc_t)TMC_ALLOC_INIT;
    return alloc;
}

SIM_EXPORT tmc_alloc_t *tmc_alloc_set_home(tmc_alloc_t *alloc, int home)
{
    alloc->home = home;
    return alloc;
}

SIM_EXPORT tmc_alloc_t *tmc_alloc_set_huge(tmc_alloc_t *alloc)
{
    alloc->is_huge = true;
    return alloc;
}

/* Threads share everything, and the simulator has no other processes. */
SIM_EXPORT tmc_alloc_t *tmc_alloc_set_shared(tmc_alloc_t *alloc)
{
    return alloc;
}

static unsigned home_for(int request)
{
    switch (request) {
    case TMC_ALLOC_HOME_HASH:
        return HOME_HASHED;
    case TMC_ALLOC_HOME_NONE:
        return HOME_NONE;
    }
    return (unsigned)(request < 0 ? engine.current->core->index : request);
}

/* Only the simulator chooses where new memory lies, so `start` is for replacing pages in use. */
SIM_EXPORT void *tmc_alloc_map_at(const tmc_alloc_t *alloc, void *start, size_t size_bytes)
{
    size_t page_bytes = alloc->is_huge ? HUGE_PAGE_BYTES : TILE_PAGE_BYTES;
    if (size_bytes == 0 || size_bytes > PTRDIFF_MAX || alloc->home >= TILES ||
        alloc->home < TMC_ALLOC_HOME_DEFAULT || alloc->home == TMC_ALLOC_HOME_INCOHERENT ||
        (uintptr_t)start % page_bytes || (start && !(alloc->mmap_flags & MAP_FIXED))) {
        errno = EINVAL;
        return NULL;
    }
    size_bytes = align_up(size_bytes, page_bytes);
    if (start)
        engine_charge((uint64_t)machine_setting_or("simulator.tile.remap_cycles", 0));
    void *pages = start ? start : memory_allocate_aligned(page_bytes, size_bytes, "tmc_alloc_map");
    if (!pages)
        return NULL;
    if (alloc->home != TMC_ALLOC_HOME_DEFAULT)
        homes_set((uintptr_t)pages, size_bytes, home_for(alloc->home));
    return memset(pages, 0, size_bytes);
}

SIM_EXPORT void *tmc_alloc_map(const tmc_alloc_t *alloc, size_t size_bytes)
{
    return tmc_alloc_map_at(alloc, NULL, size_bytes);
}

SIM_EXPORT int tmc_alloc_unmap(void *pages, size_t size_bytes)
{
    (void)size_bytes;
    free(pages);
    return 0;
}

SIM_EXPORT int tmc_cpus_get_my_affinity(cpu_set_t *set)
{
    CPU_ZERO(set);
    for (int i = engine_count_usable_cores(); i-- > 0;)
        if (engine_allows_core(i))
            CPU_SET(i, set);
    return 0;
}

SIM_EXPORT unsigned tmc_cpus_count(const cpu_set_t *set)
{
    return (unsigned)CPU_COUNT(set);
}

SIM_EXPORT int tmc_cpus_find_nth_cpu(const cpu_set_t *set, unsigned n)
{
    for (int i = 0; i < TILES; i++)
        if (CPU_ISSET(i, set) && n-- == 0)
            return i;
    return fail_with(EINVAL);
}

SIM_EXPORT int tmc_cpus_set_my_cpu(int cpu)
{
    if (cpu < 0 || cpu >= engine_count_usable_cores())
        return fail_with(EINVAL);
    engine_pin(&engine.cores[cpu]);
    return 0;
}

SIM_EXPORT int tmc_cpus_get_my_cpu(void)
{
    return engine.current->pinned_to ? engine.current->pinned_to->index : -1;
}

SIM_EXPORT int tmc_cpus_get_my_current_cpu(void)
{
    return engine.current->core->index;
}

SIM_EXPORT unsigned tmc_cpus_grid_width(void)
{
    return GRID_WIDTH;
}

SIM_EXPORT unsigned tmc_cpus_grid_height(void)
{
    return TILES / GRID_WIDTH;
}

SIM_EXPORT void tmc_sync_barrier_init(tmc_sync_barrier_t *barrier, unsigned parties)
{
    *(struct barrier *)barrier = (struct barrier){ .parties = parties };
}

SIM_EXPORT int tmc_sync_barrier_wait(tmc_sync_barrier_t *barrier)
{
    return locks_pass_barrier((struct barrier *)barrier, false);
}

SIM_EXPORT int tmc_spin_barrier_wait(tmc_spin_barrier_t *barrier)
{
    return locks_pass_barrier((struct barrier *)barrier, true);
}

SIM_EXPORT void tmc_sync_mutex_init(tmc_sync_mutex_t *mutex)
{
    mutex->holders = 0;
}

SIM_EXPORT void tmc_sync_mutex_lock(tmc_sync_mutex_t *mutex)
{
    locks_take(&mutex->holders, true, true);
}

SIM_EXPORT int tmc_sync_mutex_trylock(tmc_sync_mutex_t *mutex)
{
    return locks_take(&mutex->holders, true, false) ? fail_with(EBUSY) : 0;
}

SIM_EXPORT void tmc_sync_mutex_unlock(tmc_sync_mutex_t *mutex)
{
    locks_release(&mutex->holders, false);
}

SIM_EXPORT void tmc_spin_mutex_unlock(tmc_spin_mutex_t *mutex)
{
    locks_release(&mutex->holders, true);
}

SIM_EXPORT __attribute__((weak)) uint64_t get_cycle_count(void)
{
    return engine_now();
}

SIM_EXPORT uint64_t tmc_perf_get_cpu_speed(void)
{
    return (uint64_t)machine_setting("simulator.clock_mhz") * 1000000;
}

SIM_EXPORT void tmc_task_die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

/* Each tile has two pairs of counters, and for each pair a register that names their events. */
enum { PAIRS = 2, COUNT_OFFSET = 0x05, CONTROL_OFFSET = 0x07 };
enum { EVENT_CYCLE = 0x01, EVENT_LOCAL_READ = 0x28, EVENT_REMOTE_READ = 0x2b };

static struct counter {
    unsigned event;
    uint32_t offset;
} counters[TILES][PAIRS][2];

static uint32_t count_events(unsigned event)
{
    bool is_remote = event >= EVENT_REMOTE_READ;
    unsigned is_write = event - (is_remote ? EVENT_REMOTE_READ : EVENT_LOCAL_READ);
    if (event > EVENT_CYCLE && is_write > 1)
        run_fault(weftsim_line, "the event %#x is not simulated", event);
    if (event <= EVENT_CYCLE)
        return event ? (uint32_t)engine_now() : 0;
    return (uint32_t)tile_count_requests((unsigned)engine.current->core->index, is_remote,
                                         is_write);
}

/* Leaves in `number` the register's place in its pair: a counter's, or 2 for the control. */
static struct counter *find_pair(unsigned *number)
{
    static const unsigned bases[PAIRS] = { 0x4200, 0x6000 };
    for (int pair = 0; pair < PAIRS; pair++) {
        if (*number >= bases[pair] + COUNT_OFFSET && *number <= bases[pair] + CONTROL_OFFSET) {
            *number -= bases[pair] + COUNT_OFFSET;
            return counters[engine.current->core->index][pair];
        }
    }
    run_fault(weftsim_line, "the special register %#x is not simulated", *number);
}

SIM_EXPORT unsigned tmc_read_register(unsigned number)
{
    const struct counter *pair = find_pair(&number);
    return number < 2 ? count_events(pair[number].event) + pair[number].offset
                      : pair[0].event | pair[1].event << 16;
}

SIM_EXPORT void tmc_write_register(unsigned number, unsigned value)
{
    struct counter *pair = find_pair(&number);
    for (unsigned i = 0; i < 2; i++) {
        uint32_t count = number == i ? value : count_events(pair[i].event) + pair[i].offset;
        if (number == 2)
            pair[i].event = value >> 16 * i & 0xffff;
        pair[i].offset = count - count_events(pair[i].event);
    }
}
