/*
 * The TILEPro64's caches. L1 is write-through and filled by reads. Each line has a home tile, whose
 * L2 holds the current copy and knows which other tiles have one; their writes go through to it.
 */
#include "runtime/sim/tile/tile.h"

#include "runtime/sim/caches.h"
#include "runtime/sim/objects.h"
#include "runtime/sim/output.h"
#include "runtime/sim/profile.h"
#include "runtime/sim/run.h"
#include "runtime/sim/tile/homes.h"
#include "runtime/sim/tile/mesh.h"
#include "runtime/sim/tile/ways.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline)) IN_REGISTERS

enum { MAX_PREFETCHES = 8 };

static struct {
    uint32_t l2_cycles, store_percent, prefetches;
} config;

/* An L2 tag has this bit in the line's home. */
#define AT_HOME 0x80000000u

static struct tile {
    l2_set l2[L2_SETS];
    uint32_t l1_others[L1_SETS];
    struct core *core;
    struct sim_misses requests;
    /* The latest prefetches, in a ring. */
    uint64_t prefetch_end, arrivals[MAX_PREFETCHES];
    uint32_t prefetched[MAX_PREFETCHES], next_prefetch;
} tiles[TILES];

static struct tile *running;
static unsigned running_index;

/*
 * The latest request for one set of any L2. Nothing has changed in that set of any tile since, so
 * more such requests for the line need no search, and change no state. Most come from the same
 * source line, too, and those are only tallied until the next request takes this one's place.
 */
static struct repeat {
    _Alignas(64) uint32_t line;
    uint8_t home;
    uint8_t tiles[2]; /* that may repeat a read, and a write; TILES if none may */
    struct tally {
        struct sim_line *place;
        struct object *object;
        uint32_t count;
    } tallies[2];
} repeats[L2_SETS];

/* The requests that each tile has served for others. */
static uint64_t *served_by_object[MAX_OBJECTS];

static void add_cores(void)
{
    static const char tile[] = "tile", spare[] = "spare";
    static const struct sim_setting geometry[] = {
        { "simulator.cache.line_bytes", 1 << L1_LINE_SHIFT },
        { "simulator.cache.l1_ways", L1_WAYS },
        { "simulator.cache.l1_bytes", L1_WAYS * L1_SETS << L1_LINE_SHIFT },
        { "simulator.tile.l2_line_bytes", 1 << HOME_LINE_SHIFT },
        { "simulator.cache.l2_ways", L2_WAYS },
        { "simulator.cache.l2_bytes", L2_WAYS * L2_SETS << HOME_LINE_SHIFT },
    };
    for (size_t i = 0; i < sizeof geometry / sizeof *geometry; i++)
        if (machine_setting(geometry[i].name) != geometry[i].value)
            machine_fail("the tile model needs %s=%lld", geometry[i].name, geometry[i].value);
    long long usable = machine_setting("cores");
    if (usable > TILES)
        machine_fail("the tile model has at most %d cores", TILES);
    config.l2_cycles = (uint32_t)machine_setting("simulator.tile.l2_cycles");
    config.store_percent = (uint32_t)machine_setting("simulator.tile.store_percent");
    config.prefetches = (uint32_t)min_u64(
        (uint64_t)machine_setting_or("simulator.tile.prefetches", 0), MAX_PREFETCHES);
    /* A tile that runs no thread is still a home. */
    for (int i = 0; i < TILES; i++)
        tiles[i].core = engine_add_core(i < usable ? tile : spare, caches_new(NULL));
    homes_start();
    mesh_start();
}

static void select_core(const struct core *core)
{
    running_index = (unsigned)core->index;
    running = &tiles[running_index];
}

static l2_set *set_of(unsigned tile, uint32_t line)
{
    return &tiles[tile].l2[line % L2_SETS];
}

static void drop_from_l1(struct tile *tile, uint32_t line)
{
    l1_drop(tile->core->cache->front, tile->l1_others, line);
}

/* The home keeps its own. */
static ALWAYS_INLINE void drop_copies(uint32_t line, uint64_t holders)
{
    for (; holders; holders &= holders - 1) {
        unsigned tile = (unsigned)__builtin_ctzll(holders);
        l2_drop(set_of(tile, line), line);
        drop_from_l1(&tiles[tile], line);
    }
}

/* A home that gives up a line takes back the copies, since it could no longer track them. */
static void recall(uint32_t line)
{
    uint64_t *holders = caches_holders(line);
    drop_copies(line, *holders);
    *holders = 0;
}

static ALWAYS_INLINE void fill_l2(unsigned tile, uint32_t tag)
{
    uint32_t evicted = l2_fill(set_of(tile, tag), tag);
    if (evicted & AT_HOME)
        recall(evicted & ~AT_HOME);
}

static uint64_t served_by(unsigned home)
{
    uint64_t count = 0;
    for (unsigned i = 0; i < object_count; i++)
        count += served_by_object[i] ? served_by_object[i][home] : 0;
    return count;
}

struct request {
    unsigned tile, home;
    uint32_t line;
    bool is_write;
    enum miss_source source;
    uint32_t stall_cycles;
};

static ALWAYS_INLINE void charge(unsigned tile, uint64_t stall_cycles, struct sim_line *place,
                                 struct object *object)
{
    tiles[tile].core->stall_cycles += stall_cycles;
    place->misses.variable_stall_cycles += stall_cycles;
    if (!place->excluded)
        object->misses.variable_stall_cycles += stall_cycles;
}

static ALWAYS_INLINE void count(const struct request *request, uint32_t times,
                                struct sim_line *place, struct object *object)
{
    if (request->stall_cycles)
        charge(request->tile, (uint64_t)times * request->stall_cycles, place, object);
    place->misses.counts[request->is_write][request->source] += times;
    if (place->excluded)
        return;
    object->misses.counts[request->is_write][request->source] += times;
    tiles[request->tile].requests.counts[request->is_write][request->source] += times;
    if (request->home < TILES &&
        (request->source == MISS_REMOTE || request->source == MISS_REMOTE_MEMORY)) {
        uint64_t **counts = &served_by_object[object - objects];
        if (!*counts)
            *counts = machine_alloc(TILES * sizeof **counts);
        (*counts)[request->home] += times;
    }
}

/* For a line that the tile's own L2 holds, or a write that finds it at home. Queues are left out.
 */
static ALWAYS_INLINE struct request repeated(const struct repeat *repeat, bool is_write)
{
    unsigned tile = repeat->tiles[is_write];
    enum miss_source remote = is_write ? MISS_REMOTE : MISS_REMOTE_COPY;
    return (struct request){ .tile = tile,
                             .home = repeat->home,
                             .line = repeat->line,
                             .is_write = is_write,
                             .source = repeat->home == tile ? MISS_L2 : remote,
                             .stall_cycles = is_write ? 0 : config.l2_cycles };
}

static ALWAYS_INLINE void settle_tally(struct repeat *repeat, bool is_write)
{
    struct tally *tally = &repeat->tallies[is_write];
    if (tally->count) {
        struct request request = repeated(repeat, is_write);
        count(&request, tally->count, tally->place, tally->object);
    }
    *tally = (struct tally){ 0 };
}

static ALWAYS_INLINE void settle(struct repeat *repeat)
{
    settle_tally(repeat, false);
    settle_tally(repeat, true);
}

static void settle_all(void)
{
    for (struct repeat *repeat = repeats; repeat < repeats + L2_SETS; repeat++)
        settle(repeat);
}

static ALWAYS_INLINE void ask_memory(struct request *request)
{
    uint32_t cycles = mesh_ask_memory(request->line, engine_now() + request->stall_cycles);
    request->stall_cycles += request->is_write ? cycles * config.store_percent / 100 : cycles;
    request->source = request->home == request->tile ? MISS_MEMORY : MISS_REMOTE_MEMORY;
}

static ALWAYS_INLINE void serve(struct request *request)
{
    unsigned tile = request->tile, home = request->home;
    uint32_t line = request->line;
    bool is_local = home == tile, is_write = request->is_write;
    bool is_held = l2_hit(set_of(tile, line), is_local ? line | AT_HOME : line), is_found = is_held;
    if (is_local || (is_held && !is_write)) {
        request->source = is_local ? MISS_L2 : MISS_REMOTE_COPY;
        request->stall_cycles = is_write ? 0 : config.l2_cycles;
    } else {
        request->source = MISS_REMOTE;
        request->stall_cycles = mesh_ask_home(tile, home, is_write, engine_now());
        is_found = l2_hit(set_of(home, line), line | AT_HOME);
    }
    if (!is_found) {
        ask_memory(request);
        fill_l2(home, line | AT_HOME);
        homes_note_cached(line);
    }
    if (!is_held && !is_local && !is_write)
        fill_l2(tile, line);

    uint64_t *holders = caches_holders(line), self = (uint64_t)1 << tile;
    if (!is_write) {
        *holders |= self;
    } else if (*holders & ~self) {
        drop_copies(line, *holders & ~self);
        *holders &= self;
    }
    bool has_copy = !is_write || (is_held && *holders);
    bool is_latest_at_home = request->source != MISS_REMOTE_COPY;
    struct repeat *repeat = &repeats[line % L2_SETS];
    settle(repeat);
    repeat->line = line;
    repeat->home = (uint8_t)home;
    repeat->tiles[false] = has_copy ? (uint8_t)tile : TILES;
    repeat->tiles[true] = is_latest_at_home && !(*holders & ~self) ? (uint8_t)tile : TILES;
}

static ALWAYS_INLINE void await_prefetch(struct request *request)
{
    uint64_t now = engine_now();
    if (request->is_write || running->prefetch_end <= now)
        return;
    for (uint32_t i = 0; i < config.prefetches; i++)
        if (running->prefetched[i] == request->line &&
            running->arrivals[i] > now + request->stall_cycles)
            request->stall_cycles = (uint32_t)(running->arrivals[i] - now);
}

/* It counts as a read, which stalls only until an earlier prefetch makes room. */
SIM_EXPORT void tmc_prefetch_line(const void *address)
{
    uint32_t line = (uint32_t)((uintptr_t)address >> HOME_LINE_SHIFT);
    struct request request = { .tile = running_index, .home = homes_find(line), .line = line };
    struct object *object = objects_find((uintptr_t)address);
    if (!config.prefetches || !line || request.home >= TILES || object == &objects[OBJECT_OTHER] ||
        l2_holds(set_of(request.tile, line), request.home == request.tile ? line | AT_HOME : line))
        return;
    uint32_t slot = running->next_prefetch = (running->next_prefetch + 1) % config.prefetches;
    uint32_t waited = (uint32_t)(max_u64(running->arrivals[slot], engine_now()) - engine_now());
    engine.deadline += waited;
    serve(&request);
    running->prefetched[slot] = line;
    running->arrivals[slot] = engine_now() + request.stall_cycles;
    running->prefetch_end = max_u64(running->prefetch_end, running->arrivals[slot]);
    request.stall_cycles = waited;
    count(&request, 1, run_known_line(weftsim_line), object);
}

static ALWAYS_INLINE uint32_t pass_l1(uintptr_t address, bool is_write, struct sim_line *place)
{
    uint32_t line = (uint32_t)(address >> HOME_LINE_SHIFT);
    struct request request = { .tile = running_index, .line = line, .is_write = is_write };
    struct repeat *repeat = &repeats[line % L2_SETS];
    struct object *object = objects_find(address);
    if (repeat->line == line && repeat->tiles[is_write] == request.tile) {
        request = repeated(repeat, is_write);
        if (request.source == MISS_REMOTE)
            request.stall_cycles = mesh_ask_home(request.tile, request.home, true, engine_now());
    } else if ((request.home = homes_touch(line, request.tile)) != HOME_NONE) {
        serve(&request);
    } else {
        drop_from_l1(running, line);
        request.stall_cycles = is_write ? 0 : config.l2_cycles;
        ask_memory(&request);
        count(&request, 1, place, object);
        return request.stall_cycles;
    }
    await_prefetch(&request);
    count(&request, 1, place, object);
    /* Any prefetch of the line has now arrived, so a tallied read never waits for one. */
    struct tally *tally = &repeat->tallies[is_write];
    if (!tally->place && repeat->tiles[is_write] == request.tile &&
        objects_is_whole(address, 1 << HOME_LINE_SHIFT))
        *tally = (struct tally){ place, object, 0 };
    return request.stall_cycles;
}

/* These are out of line so that a hit in L1, or a tallied request, has no registers to save. */
static OUT_OF_LINE uint32_t write_through(uintptr_t address, struct sim_line *place)
{
    return pass_l1(address, true, place);
}

static OUT_OF_LINE uint32_t read_past_l1(uintptr_t address, struct sim_line *place)
{
    return pass_l1(address, false, place);
}

static OUT_OF_LINE uint32_t queue_write(const struct repeat *repeat)
{
    uint32_t stall_cycles = mesh_ask_home(running_index, repeat->home, true, engine_now());
    if (stall_cycles)
        charge(running_index, stall_cycles, repeat->tallies[true].place,
               repeat->tallies[true].object);
    return stall_cycles;
}

static ALWAYS_INLINE bool add_to_tally(struct repeat *repeat, uint32_t line, bool is_write,
                                       const struct sim_line *place)
{
    struct tally *tally = &repeat->tallies[is_write];
    if (repeat->line != line || tally->place != place || repeat->tiles[is_write] != running_index ||
        tally->count == UINT32_MAX)
        return false;
    tally->count++;
    return true;
}

static IN_REGISTERS uint32_t access_line(uintptr_t address, bool is_write, struct sim_line *place)
{
    uint32_t line = (uint32_t)(address >> HOME_LINE_SHIFT);
    struct repeat *repeat = &repeats[line % L2_SETS];
    if (is_write) {
        if (!add_to_tally(repeat, line, true, place))
            return write_through(address, place);
        return repeat->home == running_index ? 0 : queue_write(repeat);
    }
    if (l1_use(weftsim_front, running->l1_others, (uint32_t)(address >> L1_LINE_SHIFT)))
        return 0;
    return add_to_tally(repeat, line, false, place) ? config.l2_cycles
                                                    : read_past_l1(address, place);
}

void tile_flush_line(uint32_t line)
{
    unsigned home = homes_find(line);
    if (home < TILES && l2_drop(set_of(home, line), line | AT_HOME))
        recall(line);
    struct repeat *repeat = &repeats[line % L2_SETS];
    if (repeat->line == line) {
        settle(repeat);
        repeat->line = 0;
    }
}

/* A tally names an object, and the block may have been another's. */
static void place_block(uintptr_t address, size_t size_bytes, bool is_stack,
                        const struct core *core)
{
    uint32_t first = (uint32_t)(address >> HOME_LINE_SHIFT);
    for (uint32_t i = 0; i < min_u64((size_bytes >> HOME_LINE_SHIFT) + 2, L2_SETS); i++)
        settle(&repeats[(first + i) % L2_SETS]);
    homes_place(address, size_bytes, is_stack, core);
}

uint64_t tile_count_requests(unsigned tile, bool is_remote, bool is_write)
{
    settle_all();
    struct miss_totals totals = caches_total(&tiles[tile].requests);
    return (is_remote ? totals.remote : totals.local)[is_write];
}

static void describe_core(struct output *profile, const struct core *core)
{
    profile_write_requests(profile, &tiles[core->index].requests);
    json_count(profile, "served", served_by((unsigned)core->index));
}

static void describe(struct output *profile)
{
    json_text(profile, "homing", homes_mode());
    unsigned hottest = 0, cause = 0;
    uint64_t most = 0;
    for (unsigned tile = 0; tile < TILES; tile++)
        if (served_by(tile) > served_by(hottest))
            hottest = tile;
    for (unsigned i = 0; i < object_count; i++) {
        if (served_by_object[i] && served_by_object[i][hottest] > most) {
            most = served_by_object[i][hottest];
            cause = i;
        }
    }
    if (!most)
        return;
    json_open(profile, "hottest_home", '{');
    json_count(profile, "core", hottest);
    json_count(profile, "served", served_by(hottest));
    json_text(profile, "object", objects[cause].name);
    json_text(profile, "file", objects[cause].file);
    json_count(profile, "line", objects[cause].line);
    json_count(profile, "served_for_object", most);
    json_close(profile, '}');
}

SIM_EXPORT const struct model weftsim_model_tile = {
    .add_cores = add_cores,
    .access = access_line,
    .select = select_core,
    .place = place_block,
    .finish = settle_all,
    .describe_core = describe_core,
    .describe = describe,
};
