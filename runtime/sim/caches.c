#include "runtime/sim/caches.h"

#include "runtime/sim/objects.h"

#include <string.h>

enum {
    HOST_LINE_BYTES = 64,
    STREAM_SHIFT = 6, /* a stream is followed within so many bits of a line's number */
    DIRECTORY_SHIFT = 18,
};

uintptr_t weftsim_front[2 * SIM_MAX_L1_SETS];
extern const char _end[];

static struct {
    unsigned line_shift;
    uint32_t l1_sets;
    uint32_t stall_cycles[2][MISS_SOURCES];
} config;

/* The running core, and its caches. */
static struct core *core;
static struct core_cache *cache;
static struct tags l1, l2;
/* Whether the accesses of one thread to narrow caches are all there is to model. */
static bool is_simple;

/* For each line, the cores that may hold it. Not kept until a second core has run. */
static uint64_t *directory[1 << (32 - DIRECTORY_SHIFT)];
static bool is_shared;

static struct tags new_tags(const char *bytes_name, const char *ways_name, const char *line_name)
{
    uint32_t lines =
        (uint32_t)(machine_setting(bytes_name) >> __builtin_ctzll(machine_setting(line_name)));
    uint32_t ways = (uint32_t)machine_setting(ways_name);
    uint32_t sets = ways ? lines / ways : 0;
    if (sets == 0 || (sets & (sets - 1)))
        machine_fail("%s and %s must give a power of two of sets", bytes_name, ways_name);
    struct tags tags = tags_make(sets, ways);
    tags.orders = machine_alloc(sets * sizeof *tags.orders);
    void *memory = machine_alloc(sets * tags.stride * sizeof *tags.lines + HOST_LINE_BYTES);
    tags.lines = (uint32_t *)align_up((uintptr_t)memory, HOST_LINE_BYTES);
    return tags;
}

struct core_cache *caches_new(const char *l2_line_setting)
{
    config.line_shift = (unsigned)__builtin_ctzll(machine_setting("simulator.cache.line_bytes"));
    static const char *const names[] = { "simulator.cache.l2_cycles",
                                         "simulator.cache.stream_cycles",
                                         "simulator.cache.memory_cycles",
                                         "simulator.cache.remote_cycles" };
    for (int source = 0; source <= MISS_REMOTE && !weftsim_model->access; source++) {
        long long cycles = machine_setting(names[source]);
        config.stall_cycles[false][source] = (uint32_t)cycles;
        config.stall_cycles[true][source] =
            (uint32_t)(cycles * machine_setting("simulator.cache.store_percent") / 100);
    }

    struct core_cache *made = machine_alloc(sizeof *made);
    made->l1 = new_tags("simulator.cache.l1_bytes", "simulator.cache.l1_ways",
                        "simulator.cache.line_bytes");
    if (l2_line_setting)
        made->l2 = new_tags("simulator.cache.l2_bytes", "simulator.cache.l2_ways", l2_line_setting);
    config.l1_sets = made->l1.set_mask + 1;
    made->front = made->saved_front = machine_alloc(2 * config.l1_sets * sizeof *made->front);
    return made;
}

uint64_t *caches_holders(uint32_t line)
{
    uint64_t **chunk = &directory[line >> DIRECTORY_SHIFT];
    if (!*chunk)
        *chunk = machine_alloc(sizeof **chunk << DIRECTORY_SHIFT);
    return *chunk + (line & ((1u << DIRECTORY_SHIFT) - 1));
}

static void enter_in_directory(const struct tags *tags)
{
    for (uint32_t i = 0; i < (tags->set_mask + 1) * tags->stride; i++)
        *caches_holders(tags->lines[i]) = (uint64_t)1 << core->index;
}

void caches_select(struct core *next)
{
    if (next == core)
        return;
    size_t front_bytes = 2 * config.l1_sets * sizeof *weftsim_front;
    if (core) {
        if (!is_shared && !weftsim_model->access) {
            enter_in_directory(&cache->l1);
            enter_in_directory(&cache->l2);
            is_shared = true;
        }
        cache->front = memcpy(cache->saved_front, weftsim_front, front_bytes);
    }
    core = next;
    cache = next->cache;
    l1 = cache->l1;
    l2 = cache->l2;
    is_simple =
        !is_shared && !weftsim_model->access && tags_are_narrow(&l1) && tags_are_narrow(&l2);
    cache->front = memcpy(weftsim_front, cache->saved_front, front_bytes);
    if (weftsim_model->select)
        weftsim_model->select(next);
}

static void revoke_writing(struct core_cache *holder, uint32_t line)
{
    uintptr_t *writable = &holder->front[config.l1_sets + (line & holder->l1.set_mask)];
    if (*writable == line)
        *writable = 0;
}

static bool drop_from_l1(struct core_cache *holder, uint32_t line)
{
    revoke_writing(holder, line);
    uintptr_t *latest = &holder->front[line & holder->l1.set_mask];
    if (*latest == line)
        *latest = 0;
    return tags_drop(&holder->l1, line);
}

static bool drop_line(struct core_cache *holder, uint32_t line)
{
    bool was_in_l1 = drop_from_l1(holder, line);
    return tags_drop(&holder->l2, line) || was_in_l1;
}

/* A line in an L2 that the cores share is nobody's own, so only the holder's L1 counts. */
static bool shares_l2(const struct core_cache *holder)
{
    return holder->l2.lines == l2.lines;
}

/* Joins a line's holders, or replaces them for a write; true if another cache held it. */
static bool claim_line(uint32_t line, bool is_write)
{
    uint64_t *holders = caches_holders(line), self = (uint64_t)1 << core->index;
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
            return tags_find(shares_l2(holder) ? &holder->l1 : &holder->l2, line) >= 0;
        }
        return false;
    }
    for (; others; others &= others - 1) {
        struct core_cache *holder = engine.cores[__builtin_ctzll(others)].cache;
        was_held |= shares_l2(holder) ? drop_from_l1(holder, line) : drop_line(holder, line);
    }
    return was_held;
}

#define ALWAYS_INLINE inline __attribute__((always_inline))

static ALWAYS_INLINE bool continues_stream(uint32_t line)
{
    uint32_t *latest = &cache->streams[(line >> STREAM_SHIFT) % STREAMS];
    uint32_t *before = &cache->streams[((line - 1) >> STREAM_SHIFT) % STREAMS];
    bool is_stream = (*before == line - 1) | (*latest == line + 1);
    *latest = line;
    return is_stream;
}

/* Libraries' memory lies at addresses that differ from run to run, so it always hits. */
static ALWAYS_INLINE bool is_modelled(uintptr_t address)
{
    return address < ARENA_HEAP ? address < (uintptr_t)_end : address < ARENA_END;
}

/* Returns the cycles for which the core stalls. `simple` is a constant, and implies is_simple. */
static ALWAYS_INLINE uint32_t miss_l1(uintptr_t address, bool is_write, bool is_remote,
                                      struct sim_line *place, bool simple)
{
    uint32_t line = (uint32_t)(address >> config.line_shift);
    enum miss_source source = MISS_L2;
    if (!(simple ? tags_use_narrow(&l2, line) : tags_use(&l2, line)))
        source = continues_stream(line) ? MISS_STREAM : MISS_MEMORY;
    if (is_remote)
        source = MISS_REMOTE;
    place->misses.counts[is_write][source]++;
    if (!place->excluded)
        objects_find(address)->misses.counts[is_write][source]++;
    core->stall_cycles += config.stall_cycles[is_write][source];
    return config.stall_cycles[is_write][source];
}

/* Kept out of line so that a hit in another way of L1 has no registers to save. */
static __attribute__((noinline)) IN_REGISTERS intptr_t miss_simply(uintptr_t address, bool is_write,
                                                                   struct sim_line *place)
{
    tags_fill(&l1, (uint32_t)(address >> config.line_shift));
    return (intptr_t)miss_l1(address, is_write, false, place, true);
}

static ALWAYS_INLINE void show_latest(uint32_t line)
{
    uint32_t set = line & l1.set_mask;
    weftsim_front[set] = weftsim_front[config.l1_sets + set] = line;
}

static ALWAYS_INLINE uint32_t access_line(uintptr_t address, bool is_write, struct sim_line *place)
{
    if (weftsim_model->access)
        return weftsim_model->access(address, is_write, place);
    uint32_t line = (uint32_t)(address >> config.line_shift);
    show_latest(line);
    bool is_remote = is_shared && claim_line(line, is_write);
    if (tags_use(&l1, line) && !is_remote)
        return 0;
    return miss_l1(address, is_write, is_remote, place, false);
}

static __attribute__((noinline)) IN_REGISTERS intptr_t access_shared(uintptr_t address,
                                                                     bool is_write,
                                                                     struct sim_line *place)
{
    return (intptr_t)access_line(address, is_write, place);
}

static __attribute__((noinline)) uint64_t access_lines(uintptr_t address, size_t size_bytes,
                                                       bool is_write, struct sim_line *place)
{
    /* The clock advances meanwhile, for a model with queues; the caller decides who pays. */
    uint64_t deadline = engine.deadline;
    const uintptr_t *front = weftsim_front + (is_write ? config.l1_sets : 0);
    uintptr_t line = address >> config.line_shift;
    for (uintptr_t end = address + size_bytes; address < end && is_modelled(address);
         address = ++line << config.line_shift)
        if (front[line & l1.set_mask] != line)
            engine.deadline += access_line(address, is_write, place);
    uint64_t stall = engine.deadline - deadline;
    engine.deadline = deadline;
    return stall;
}

static ALWAYS_INLINE intptr_t access_slowly(uintptr_t address, bool is_write,
                                            struct sim_line *place)
{
    if (!is_modelled(address))
        return 0;
    if (!is_simple)
        return weftsim_model->access ? (intptr_t)weftsim_model->access(address, is_write, place)
                                     : access_shared(address, is_write, place);
    uint32_t line = (uint32_t)(address >> config.line_shift);
    show_latest(line);
    return tags_hit(&l1, line) ? 0 : miss_simply(address, is_write, place);
}

static ALWAYS_INLINE intptr_t access_across(uintptr_t first, uintptr_t last, bool is_write,
                                            struct sim_line *place)
{
    /* Of an access that straddles two lines, the first is usually the latest of its set. */
    uintptr_t line = first >> config.line_shift;
    if (line == last >> config.line_shift ||
        weftsim_front[(is_write ? config.l1_sets : 0) + (line & l1.set_mask)] == line)
        return access_slowly(last, is_write, place);
    return (intptr_t)access_lines(first, last - first + 1, is_write, place);
}

/* The slow paths of the inline check return the cycles for which the core stalls. */
SIM_EXPORT IN_REGISTERS intptr_t weftsim_cache_read(uintptr_t address, struct sim_line *line)
{
    return access_slowly(address, false, line);
}

SIM_EXPORT IN_REGISTERS intptr_t weftsim_cache_write(uintptr_t address, struct sim_line *line)
{
    return access_slowly(address, true, line);
}

/* These two take the first and the last byte of an access that may straddle two lines. */
SIM_EXPORT IN_REGISTERS intptr_t weftsim_cache_read_across(uintptr_t first, uintptr_t last,
                                                           struct sim_line *line)
{
    return access_across(first, last, false, line);
}

SIM_EXPORT IN_REGISTERS intptr_t weftsim_cache_write_across(uintptr_t first, uintptr_t last,
                                                            struct sim_line *line)
{
    return access_across(first, last, true, line);
}

void caches_touch(uintptr_t address, size_t size_bytes, bool is_write, struct sim_line *line)
{
    if (size_bytes == 0)
        return;
    uintptr_t first = address >> config.line_shift;
    *(is_write ? &line->writes : &line->reads) +=
        ((address + size_bytes - 1) >> config.line_shift) - first + 1;
    uint64_t stall = access_lines(address, size_bytes, is_write, line);
    engine.deadline += stall;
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

struct miss_totals caches_total(const struct sim_misses *misses)
{
    struct miss_totals totals = { .stall_cycles = misses->variable_stall_cycles };
    for (int is_write = 0; is_write < 2; is_write++) {
        for (int source = 0; source < MISS_SOURCES; source++) {
            uint64_t count = misses->counts[is_write][source];
            totals.l1 += count;
            totals.l2 += source == MISS_L2 || source == MISS_REMOTE_COPY ? 0 : count;
            (source < MISS_REMOTE ? totals.local : totals.remote)[is_write] += count;
            totals.stall_cycles += count * config.stall_cycles[is_write][source];
        }
    }
    return totals;
}

void caches_add_misses(struct sim_misses *to, const struct sim_misses *more)
{
    to->variable_stall_cycles += more->variable_stall_cycles;
    for (int is_write = 0; is_write < 2; is_write++)
        for (int source = 0; source < MISS_SOURCES; source++)
            to->counts[is_write][source] += more->counts[is_write][source];
}
