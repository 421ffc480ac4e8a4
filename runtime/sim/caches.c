#include "runtime/sim/caches.h"

#include "runtime/sim/objects.h"

#include <string.h>

enum {
    HOST_LINE_BYTES = 64,
    STREAM_SHIFT = 6, /* a stream is followed within so many bits of a line's number */
    DIRECTORY_SHIFT = 18,
    DIRECTORY_MASK = (1 << DIRECTORY_SHIFT) - 1,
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
static uint64_t self;             /* its bit in a set of cores */
static uintptr_t *writable_front; /* the second half of weftsim_front */

/* The slow paths of the inline check, which return the cycles for which the core stalls. They are
 * the quickest that suit the machine as it is now. */
typedef IN_REGISTERS intptr_t slow_path(uintptr_t address, struct sim_line *place);
SIM_EXPORT slow_path *weftsim_cache_read, *weftsim_cache_write;
static void choose_paths(void);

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
    writable_front = weftsim_front + config.l1_sets;
    made->front = made->saved_front = machine_alloc(2 * config.l1_sets * sizeof *made->front);
    return made;
}

uint64_t *caches_holders(uint32_t line)
{
    uint64_t **chunk = &directory[line >> DIRECTORY_SHIFT];
    if (!*chunk)
        *chunk = machine_alloc(sizeof **chunk << DIRECTORY_SHIFT);
    return *chunk + (line & DIRECTORY_MASK);
}

static void enter_in_directory(const struct tags *tags)
{
    for (uint32_t i = 0; i < (tags->set_mask + 1) * tags->stride; i++)
        *caches_holders(tags->lines[i]) = self;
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
    self = (uint64_t)1 << next->index;
    choose_paths();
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
    uint64_t *holders = caches_holders(line);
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
#define NOINLINE __attribute__((noinline))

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
    return address < (uintptr_t)_end || address - ARENA_HEAP < ARENA_END - ARENA_HEAP;
}

static ALWAYS_INLINE enum miss_source memory_source(uint32_t line)
{
    return continues_stream(line) ? MISS_STREAM : MISS_MEMORY;
}

static ALWAYS_INLINE intptr_t count_miss(uintptr_t address, bool is_write, enum miss_source source,
                                         struct sim_line *place)
{
    uintptr_t stall = config.stall_cycles[is_write][source];
    core->stall_cycles += stall;
    place->misses.counts[is_write][source]++;
    __builtin_assume(address < ARENA_END);
    if (__builtin_expect(!place->excluded, true))
        objects_find(address)->misses.counts[is_write][source]++;
    return (intptr_t)stall;
}

static ALWAYS_INLINE void show_latest(uint32_t line, uint32_t writable)
{
    uint32_t set = line & l1.set_mask;
    weftsim_front[set] = line;
    writable_front[set] = writable;
}

/* Any access to coherent caches, with no short cuts. */
static NOINLINE IN_REGISTERS intptr_t access_fully(uintptr_t address, bool is_write,
                                                   struct sim_line *place)
{
    uint32_t line = (uint32_t)(address >> config.line_shift);
    show_latest(line, line);
    bool is_remote = is_shared && claim_line(line, is_write);
    if (tags_use(&l1, line) && !is_remote)
        return 0;
    enum miss_source source = tags_use(&l2, line) ? MISS_L2 : memory_source(line);
    return count_miss(address, is_write, is_remote ? MISS_REMOTE : source, place);
}

/* One that changes only this core's narrow caches. `writable` is 0 if others hold the line too. */
static ALWAYS_INLINE intptr_t access_own(uintptr_t address, uint32_t line, uint32_t writable,
                                         bool is_write, struct sim_line *place)
{
    show_latest(line, writable);
    if (tags_use_narrow(&l1, line))
        return 0;
    if (tags_use_narrow(&l2, line))
        return count_miss(address, is_write, MISS_L2, place);
    return count_miss(address, is_write, memory_source(line), place);
}

static ALWAYS_INLINE intptr_t access_alone(uintptr_t address, bool is_write, struct sim_line *place)
{
    uint32_t line = (uint32_t)(address >> config.line_shift);
    return access_own(address, line, line, is_write, place);
}

static ALWAYS_INLINE intptr_t access_shared(uintptr_t address, bool is_write,
                                            struct sim_line *place)
{
    uint32_t line = (uint32_t)(address >> config.line_shift);
    const uint64_t *chunk = directory[line >> DIRECTORY_SHIFT];
    uint64_t holders = chunk ? chunk[line & DIRECTORY_MASK] : 0;
    if (is_write ? holders != self : !(holders & self))
        return access_fully(address, is_write, place);
    return access_own(address, line, holders == self ? line : 0, is_write, place);
}

#define DEFINE_PATH(name, access, is_write)                                                        \
    static IN_REGISTERS intptr_t name(uintptr_t address, struct sim_line *place)                   \
    {                                                                                              \
        return is_modelled(address) ? (intptr_t)(access)(address, is_write, place) : 0;            \
    }
#define DEFINE_PATHS(name, access)                                                                 \
    DEFINE_PATH(name##_read, access, false)                                                        \
    DEFINE_PATH(name##_write, access, true)                                                        \
    static slow_path *const name[2] = { name##_read, name##_write }

DEFINE_PATHS(model_paths, weftsim_model->access);
DEFINE_PATHS(wide_paths, access_fully);
DEFINE_PATHS(shared_paths, access_shared);
DEFINE_PATHS(lone_paths, access_alone);

static void choose_paths(void)
{
    slow_path *const *paths = is_shared ? shared_paths : lone_paths;
    if (weftsim_model->access)
        paths = model_paths;
    else if (!tags_are_narrow(&l1) || !tags_are_narrow(&l2))
        paths = wide_paths;
    weftsim_cache_read = paths[false];
    weftsim_cache_write = paths[true];
}

static ALWAYS_INLINE intptr_t access_slowly(uintptr_t address, bool is_write,
                                            struct sim_line *place)
{
    return (is_write ? weftsim_cache_write : weftsim_cache_read)(address, place);
}

static ALWAYS_INLINE bool is_latest(uintptr_t line, bool is_write)
{
    return (is_write ? writable_front : weftsim_front)[line & l1.set_mask] == line;
}

/* The clock advances from line to line, for a model with queues. */
static ALWAYS_INLINE void access_lines(uintptr_t address, uintptr_t end, bool is_write,
                                       struct sim_line *place)
{
    uintptr_t line = address >> config.line_shift;
    for (; address < end && is_modelled(address); address = ++line << config.line_shift)
        if (!is_latest(line, is_write))
            engine.deadline += (uintptr_t)access_slowly(address, is_write, place);
}

static NOINLINE IN_REGISTERS intptr_t access_both(uintptr_t first, uintptr_t last,
                                                  struct sim_line *place, bool is_write)
{
    uintptr_t line = last >> config.line_shift;
    intptr_t stall = access_slowly(first, is_write, place);
    if (is_latest(line, is_write))
        return stall;
    engine.deadline += (uintptr_t)stall;
    intptr_t more = access_slowly(line << config.line_shift, is_write, place);
    engine.deadline -= (uintptr_t)stall;
    return stall + more;
}

static ALWAYS_INLINE intptr_t access_across(uintptr_t first, uintptr_t last, bool is_write,
                                            struct sim_line *place)
{
    /* Of an access that straddles two lines, the first is usually the latest of its set. */
    uintptr_t line = first >> config.line_shift;
    if (line == last >> config.line_shift || is_latest(line, is_write))
        return access_slowly(last, is_write, place);
    return access_both(first, last, place, is_write);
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
    access_lines(address, address + size_bytes, is_write, line);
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
