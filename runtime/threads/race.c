/* Picks the faster of two forms of a loop by timing them as the program runs. Iterations differ in
 * cost, so a challenger has to beat the runs on both sides of it. Each thread judges for itself. */
#include "wait.h"
#include "weft.h"

#include <stdint.h>

enum { SITES = 128, MOST_PATIENCE = 6 };
enum phase { BEFORE, CHALLENGE, AFTER };

struct race {
    int32_t rest; /* runs until the next challenge */
    uint8_t leader, phase, patience;
    uint64_t started, ticks[AFTER + 1]; /* for each iteration */
};

static __thread struct race races[SITES];

int weft_race_start(int site)
{
    if (!HAS_CYCLE_COUNTER)
        return 0;
    struct race *race = &races[site % SITES];
    if (race->rest > 0)
        return race->leader;
    race->started = cycles_now();
    return race->leader ^ (race->phase == CHALLENGE);
}

/* A loser is tried seldom enough to cost about a hundredth of the time, and ever more seldom. */
static void judge(struct race *race)
{
    enum { SHORTEST_REST = 4, LONGEST_REST = 1 << 24 };
    uint64_t best = race->ticks[race->ticks[AFTER] < race->ticks[BEFORE] ? AFTER : BEFORE];
    uint64_t percent = 100 * race->ticks[CHALLENGE] / (best + 1);
    if (percent < 95) {
        *race = (struct race){ SHORTEST_REST, .leader = !race->leader };
        return;
    }
    uint64_t rest = (SHORTEST_REST + percent - 95) << race->patience;
    race->rest = rest < LONGEST_REST ? (int32_t)rest : LONGEST_REST;
    race->patience += race->patience < MOST_PATIENCE;
    race->phase = BEFORE;
}

void weft_race_stop(int site, weft_index iterations)
{
    if (!HAS_CYCLE_COUNTER)
        return;
    struct race *race = &races[site % SITES];
    if (race->rest > 0) {
        race->rest--;
    } else if (iterations > 0) {
        race->ticks[race->phase] = (cycles_now() - race->started) / (uint64_t)iterations;
        if (race->phase++ == AFTER)
            judge(race);
    }
}
