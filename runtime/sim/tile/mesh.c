#include "runtime/sim/tile/mesh.h"

#include "runtime/sim/tile/homes.h"

#include <stdlib.h>

enum {
    SPAN_SHIFT = 6,
    SPAN_CYCLES = 1 << SPAN_SHIFT,
    SPANS = 512, /* a server forgets what lies further back than these */
    CONTROLLERS = 4,
    STRIPE_SHIFT = 13 - HOME_LINE_SHIFT, /* memory is striped in pieces of 8 KB */
};

struct server {
    struct span {
        uint16_t lap, taken_cycles; /* the span's number is lap * SPANS + its index */
    } spans[SPANS];
    uint32_t full_from, full_spans; /* a run that need not be searched again */
};

/* The links across the middle of the mesh, which hashed traffic loads most. Stores and the lines
 * that answer reads travel on networks of their own. */
enum { MIDDLE_LINKS = 4 * GRID_WIDTH, NO_LINK = UINT8_MAX };

static struct server *homes, *controllers, *links[2];
static uint8_t crossings[TILES][TILES][2];
static uint16_t way_cycles[TILES][TILES];

static struct {
    uint32_t remote_cycles, hop_cycles, turn_cycles, memory_cycles;
    uint32_t home_cycles[2], controller_cycles; /* for which a request holds a server or a link */
} config;

/* A packet goes along its row first, and then along the column of its goal. */
static void note_crossings(int from, int to)
{
    enum { HALF = GRID_WIDTH / 2 };
    int from_x = from % GRID_WIDTH, from_y = from / GRID_WIDTH;
    int to_x = to % GRID_WIDTH, to_y = to / GRID_WIDTH;
    crossings[from][to][0] =
        from_x / HALF == to_x / HALF ? NO_LINK : (uint8_t)(4 * from_y + to_x / HALF);
    crossings[from][to][1] =
        from_y / HALF == to_y / HALF ? NO_LINK : (uint8_t)(4 * to_x + 2 + to_y / HALF);
}

void mesh_start(void)
{
    config.remote_cycles = (uint32_t)machine_setting("simulator.tile.remote_cycles");
    config.hop_cycles = (uint32_t)machine_setting("simulator.tile.hop_cycles");
    config.turn_cycles = (uint32_t)machine_setting("simulator.tile.turn_cycles");
    config.memory_cycles = (uint32_t)machine_setting("simulator.tile.memory_cycles");
    config.home_cycles[false] = (uint32_t)machine_setting("simulator.tile.home_read_cycles");
    config.home_cycles[true] = (uint32_t)machine_setting("simulator.tile.home_write_cycles");
    config.controller_cycles = (uint32_t)machine_setting("simulator.tile.controller_cycles");
    for (int from = 0; from < TILES; from++) {
        for (int to = 0; to < TILES; to++) {
            uint32_t across = (uint32_t)abs(from % GRID_WIDTH - to % GRID_WIDTH);
            uint32_t down = (uint32_t)abs(from / GRID_WIDTH - to / GRID_WIDTH);
            note_crossings(from, to);
            way_cycles[from][to] = (uint16_t)((across + down) * config.hop_cycles +
                                              (across && down ? config.turn_cycles : 0));
        }
    }
    homes = machine_alloc(TILES * sizeof *homes);
    for (int is_write = 0; is_write < 2; is_write++)
        links[is_write] = machine_alloc(MIDDLE_LINKS * sizeof *links[is_write]);
    controllers = machine_alloc(CONTROLLERS * sizeof *controllers);
}

static inline struct span *span_of(struct server *server, uint32_t number)
{
    struct span *span = &server->spans[number % SPANS];
    uint16_t lap = (uint16_t)(number / SPANS);
    /* Requests open a new span at random, and a branch would have to wait for this load. */
    uint16_t taken_cycles = span->taken_cycles;
    *span = (struct span){ lap, __builtin_unpredictable(span->lap == lap) ? taken_cycles : 0 };
    return span;
}

/* Takes `cycles` of the server's time, and returns how much later than `time` they start. */
static __attribute__((noinline)) uint32_t queue(struct server *server, uint64_t time,
                                                uint32_t cycles)
{
    uint32_t first = (uint32_t)(time >> SPAN_SHIFT), waited = UINT32_MAX, number = first;
    if (first - server->full_from < server->full_spans)
        number = server->full_from + server->full_spans;
    else
        server->full_from = first;
    for (; cycles || waited == UINT32_MAX; number++) {
        struct span *span = span_of(server, number);
        uint32_t room = SPAN_CYCLES - span->taken_cycles, part = room < cycles ? room : cycles;
        if (room && waited == UINT32_MAX)
            waited = number == first ? 0
                                     : (number - first) * SPAN_CYCLES + span->taken_cycles -
                                           (uint32_t)time % SPAN_CYCLES;
        span->taken_cycles += part;
        cycles -= part;
    }
    server->full_spans = number - 1 - server->full_from;
    if (server->full_spans >= SPANS)
        server->full_spans = 0;
    return waited;
}

static inline uint32_t take_time(struct server *server, uint64_t time, uint32_t cycles)
{
    struct span *span = span_of(server, (uint32_t)(time >> SPAN_SHIFT));
    if (span->taken_cycles + cycles >= SPAN_CYCLES)
        return queue(server, time, cycles);
    span->taken_cycles += cycles;
    return 0;
}

__attribute__((always_inline)) uint32_t mesh_ask_home(unsigned tile, unsigned home, bool is_write,
                                                      uint64_t time)
{
    uint32_t way = way_cycles[tile][home];
    uint32_t waited = take_time(&homes[home], time + way, config.home_cycles[is_write]);
    const uint8_t *crossed = is_write ? crossings[tile][home] : crossings[home][tile];
    for (int i = 0; i < 2; i++)
        if (crossed[i] != NO_LINK)
            waited += take_time(&links[is_write][crossed[i]], time + way + waited,
                                config.home_cycles[is_write]);
    /* A store is posted: its tile waits only when the home's queue pushes back. */
    return is_write ? waited : waited + config.remote_cycles + 2 * way;
}

uint32_t mesh_ask_memory(uint32_t line, uint64_t time)
{
    struct server *controller = &controllers[(line >> STRIPE_SHIFT) % CONTROLLERS];
    return config.memory_cycles + take_time(controller, time, config.controller_cycles);
}
