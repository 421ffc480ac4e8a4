#include "runtime/sim/caches.h"

#include "runtime/sim/objects.h"
#include "runtime/sim/tags.h"

#include <string.h>

enum {
    STREAMS = 64,
    STREAM_SHIFT = 6, /* a stream is followed within so many bits of a line's number */
    DIRECTORY_SHIFT = 18,
};

struct core_cache {
    struct tags l1, l2;
    /* What the inline check reads: each L1 set's latest line, then the same if it is writable. */
    uintptr_t *front, *saved_front;
    uint32_t streams[STREAMS]; /* the latest miss in each of some regions */
};

SIM_EXPORT uintptr_t weftsim_front[2 * SIM_MAX_L1_SETS];
extern const char _end[];

static struct {
    unsigned line_shift;
    uint32_t l1_sets;
    uint32_t l2_cycles, memory_cycles, stream_cycles, remote_cycles, store_percent;
} config;

static struct core *core;
static struct core_cache *cache;
static struct cache_requests requests;

/* For each line, the cores that may hold it. Not kept until a second core has run. */
static uint64_t *directory[1 << (32 - DIRECTORY_SHIFT)];
static bool is_shared;

static struct tags new_tags(const char *bytes_name, const char *ways_name)
{
    uint32_t lines = (uint32_t)(machine_setting(bytes_name) >> config.line_shift);
    uint32_t ways = (uint32_t)machine_setting(ways_name);
    uint32_t sets = ways ? lines / ways : 0;
    if (sets == 0 || (sets & (sets - 1)))
        machine_fail("%s and %s must give a power of two of sets", bytes_name, ways_name);
    return (struct tags){ machine_alloc(lines * sizeof(uint32_t)), sets - 1, ways };
}

struct core_cache *caches_new(void)
{
    config.line_shift = (unsigned)__builtin_ctzll(machine_setting("simulator.cache.line_bytes"));
    config.l2_cycles = (uint32_t)machine_setting("simulator.cache.l2_cycles");
    config.memory_cycles = (uint32_t)machine_setting("simulator.cache.memory_cycles");
    config.stream_cycles = (uint32_t)machine_setting("simulator.cache.stream_cycles");
    config.remote_cycles = (uint32_t)machine_setting("simulator.cache.remote_cycles");
    config.store_percent = (uint32_t)machine_setting("simulator.cache.store_percent");

    struct core_cache *made = machine_alloc(sizeof *made);
    made->l1 = new_tags("simulator.cache.l1_bytes", "simulator.cache.l1_ways");
    made->l2 = new_tags("simulator.cache.l2_bytes", "simulator.cache.l2_ways");
    config.l1_sets = made->l1.set_mask + 1;
    made->front = made->saved_front = machine_alloc(2 * config.l1_sets * sizeof *made->front);
    return made;
}

static uint64_t *holders_of(uint32_t line)
{
    uint64_t **chunk = &directory[line >> DIRECTORY_SHIFT];
    if (!*chunk)
        *chunk = machine_alloc(sizeof **chunk << DIRECTORY_SHIFT);
    return *chunk + (line & ((1u << DIRECTORY_SHIFT) - 1));
}

static void enter_in_directory(const struct tags *tags)
{
    for (uint32_t i = 0; i < (tags->set_mask + 1) * tags->ways; i++)
        *holders_of(tags->lines[i]) = (uint64_t)1 << core->index;
}

void caches_select(struct core *next)
{
    if (next == core)
        return;
    size_t front_bytes = 2 * config.l1_sets * sizeof *weftsim_front;
    if (core) {
        if (!is_shared) {
            enter_in_directory(&cache->l1);
            enter_in_directory(&cache->l2);
            is_shared = true;
        }
        cache->front = memcpy(cache->saved_front, weftsim_front, front_bytes);
    }
    core = next;
    cache = next->cache;
    cache->front = memcpy(weftsim_front, cache->saved_front, front_bytes);
}

static void revoke_writing(struct core_cache *holder, uint32_t line)
{
    uintptr_t *writable = &holder->front[config.l1_sets + (line & holder->l1.set_mask)];
    if (*writable == line)
        *writable = 0;
}

static bool drop_line(struct core_cache *holder, uint32_t line)
{
    revoke_writing(holder, line);
    bool in_l1 = tags_drop(&holder->l1, line);
    if (in_l1)
        holder->front[line & holder->l1.set_mask] = *tags_set(&holder->l1, line);
    return tags_drop(&holder->l2, line) || in_l1;
}

/* Joins a line's holders, or replaces them for a write; true if another cache held it. */
static bool claim_line(uint32_t line, bool is_write)
{
    uint64_t *holders = holders_of(line), self = (uint64_t)1 << core->index;
    uint64_t others = *holders & ~self;
    bool is_new = !(*holders & self), was_held = false;
    *holders = is_write ? self : *holders | self;
    if (!others)
        return false;
    if (!is_write) {
        revoke_writing(cache, line);
        /* Only a sole holder can have had the right to write. */
        if (is_new && !(others & (others - 1))) {
            struct core_cache *holder = engine.cores[__builtin_ctzll(others)].cache;
            revoke_writing(holder, line);
            return tags_hold(&holder->l2, line);
        }
        return false;
    }
    for (; others; others &= others - 1)
        was_held |= drop_line(engine.cores[__builtin_ctzll(others)].cache, line);
    return was_held;
}

static inline uint32_t memory_latency(uint32_t line)
{
    uint32_t *latest = &cache->streams[(line >> STREAM_SHIFT) % STREAMS];
    uint32_t *before = &cache->streams[((line - 1) >> STREAM_SHIFT) % STREAMS];
    bool is_stream = *before == line - 1 || *latest == line + 1;
    *latest = line;
    return is_stream ? config.stream_cycles : config.memory_cycles;
}

/* Returns the cycles for which the core stalls. */
static __attribute__((noinline)) uint32_t miss_l1(uintptr_t address, bool is_write, bool is_remote,
                                                  struct sim_line *source)
{
    uint32_t line = (uint32_t)(address >> config.line_shift);
    bool misses_l2 = !tags_use(&cache->l2, line);
    uint32_t stall = is_remote   ? config.remote_cycles
                     : misses_l2 ? memory_latency(line)
                                 : config.l2_cycles;
    if (is_write)
        stall = stall * config.store_percent / 100;
    core->stall_cycles += stall;
    if (source->excluded)
        return stall;

    ++*(is_write    ? is_remote ? &requests.remote_writes : &requests.local_writes
        : is_remote ? &requests.remote_reads
                    : &requests.local_reads);
    struct object *object = objects_find(address);
    source->l1_misses++;
    object->l1_misses++;
    source->l2_misses += misses_l2;
    object->l2_misses += misses_l2;
    source->stall_cycles += stall;
    object->stall_cycles += stall;
    return stall;
}

/* Memory that belongs to libraries lies at addresses that differ from run to run: it always hits.
 */
static inline bool is_modelled(uintptr_t address)
{
    return address - ARENA_HEAP < ARENA_END - ARENA_HEAP || address < (uintptr_t)_end;
}

static inline __attribute__((always_inline)) uint32_t access_line(uintptr_t address, bool is_write,
                                                                  struct sim_line *source)
{
    uint32_t line = (uint32_t)(address >> config.line_shift);
    uint32_t set = line & (config.l1_sets - 1);
    weftsim_front[set] = weftsim_front[config.l1_sets + set] = line;
    bool is_remote = is_shared && claim_line(line, is_write);
    if (tags_use(&cache->l1, line) && !is_remote)
        return 0;
    return miss_l1(address, is_write, is_remote, source);
}

static __attribute__((noinline)) uint64_t access_lines(uintptr_t address, size_t size_bytes,
                                                       bool is_write, struct sim_line *source)
{
    uint64_t stall = 0;
    uintptr_t line_mask = ((uintptr_t)1 << config.line_shift) - 1;
    for (uintptr_t end = address + size_bytes; address < end && is_modelled(address);
         address = (address | line_mask) + 1)
        stall += access_line(address, is_write, source);
    return stall;
}

static inline __attribute__((always_inline)) intptr_t access_slowly(uintptr_t address,
                                                                    size_t size_bytes,
                                                                    bool is_write,
                                                                    struct sim_line *source)
{
    if ((address ^ (address + size_bytes - 1)) >> config.line_shift)
        return (intptr_t)access_lines(address, size_bytes, is_write, source);
    return is_modelled(address) ? (intptr_t)access_line(address, is_write, source) : 0;
}

/* The two slow paths of the inline check return the cycles for which the core stalls. */
SIM_EXPORT intptr_t weftsim_cache_read(uintptr_t address, size_t size_bytes, struct sim_line *line)
{
    return access_slowly(address, size_bytes, false, line);
}

SIM_EXPORT intptr_t weftsim_cache_write(uintptr_t address, size_t size_bytes, struct sim_line *line)
{
    return access_slowly(address, size_bytes, true, line);
}

void caches_touch(uintptr_t address, size_t size_bytes, bool is_write, struct sim_line *line)
{
    if (size_bytes == 0)
        return;
    uintptr_t first = address >> config.line_shift;
    *(is_write ? &line->writes : &line->reads) +=
        ((address + size_bytes - 1) >> config.line_shift) - first + 1;
    engine.deadline += access_lines(address, size_bytes, is_write, line);
}

SIM_EXPORT void weftsim_cache_range(uintptr_t address, size_t size_bytes, uintptr_t is_write,
                                    struct sim_line *line)
{
    caches_touch(address, size_bytes, is_write, line);
}

void caches_invalidate(uintptr_t address, size_t size_bytes)
{
    if (!is_modelled(address) || size_bytes == 0)
        return;
    uint32_t last = (uint32_t)((address + size_bytes - 1) >> config.line_shift);
    for (int i = 0; i < engine.core_count; i++)
        if (engine.cores[i].cache)
            for (uint32_t line = (uint32_t)(address >> config.line_shift); line <= last; line++)
                drop_line(engine.cores[i].cache, line);
}

const struct cache_requests *caches_requests(void)
{
    return &requests;
}
