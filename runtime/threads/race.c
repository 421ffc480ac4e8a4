/* Picks the faster of two forms of a loop, or of sharing and not, by timing them as the program
 * runs. Iterations differ in cost, so a challenger has to beat the runs on both sides of it. Each
 * thread judges for itself. */
#include "pool.h"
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

static int next_form(const struct race *race)
{
    return race->leader ^ (race->rest == 0 && race->phase == CHALLENGE);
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

static void note_run(struct race *race, uint64_t ticks_each)
{
    race->ticks[race->phase] = ticks_each;
    if (race->phase++ == AFTER)
        judge(race);
}

int weft_race_start(int site)
{
    struct race *race = &races[site % SITES];
    if (race->rest == 0)
        race->started = cycles_now();
    return next_form(race);
}

void weft_race_stop(int site, weft_index iterations)
{
    struct race *race = &races[site % SITES];
    if (race->rest > 0)
        race->rest--;
    else if (HAS_CYCLE_COUNTER && iterations > 0)
        note_run(race, (cycles_now() - race->started) / (uint64_t)iterations);
}

/* Data takes a while to settle in other caches, and workers to wake, so a run is a long streak. */
struct contest {
    struct race race;
    uint64_t spent, iterations, spent_before;
};

static __thread struct contest contests[SITES];

int weft_contest_enter(int site)
{
    struct contest *contest = &contests[site % SITES];
    int is_alone = next_form(&contest->race);
    weft_holds += is_alone;
    contest->race.started = cycles_now();
    return is_alone;
}

void weft_contest_leave(int site, int is_alone, weft_index iterations)
{
    enum { STREAK_CYCLES = 1 << 22, UNTRIED_CYCLES = 16 * STREAK_CYCLES };
    struct contest *contest = &contests[site % SITES];
    weft_holds -= is_alone;
    contest->spent += cycles_now() - contest->race.started;
    contest->iterations += (uint64_t)iterations;
    if (contest->spent < STREAK_CYCLES)
        return;
    uint64_t ticks_each = contest->spent / contest->iterations;
    contest->spent_before += contest->spent;
    contest->spent = contest->iterations = 0;
    /* Long iterations hardly notice where their data starts, and would be dear to try alone. */
    if (ticks_each > STREAK_CYCLES / 2)
        contest->race = (struct race){ 0 };
    else if (contest->race.rest > 0)
        contest->race.rest--;
    else if (contest->spent_before >= UNTRIED_CYCLES)
        note_run(&contest->race, ticks_each);
}
