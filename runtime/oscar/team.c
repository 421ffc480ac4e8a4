/* weft_parallel for threads that are forked once and then spin.
 *
 * The threads form a tree. A loop is passed down it and the outcomes are passed up, each through a
 * cache line with one writer and one reader, so no line is hot. */
#include "team.h"
#include "grains.h"

#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

enum {
    CHILDREN = 8,
    /* Work that is done sooner alone than by waiting for the threads to start. */
    START_CYCLES = 150000,
    /* A shared loop that ends within this may have been mostly overhead. */
    SHORT_CYCLES = 12000,
    SHORT_RUNS_BEFORE_TRIAL = 64,
    /* A run counts for this many if it took longer than the estimate of all its work. */
    SLOW_RUN_WEIGHT = 16,
    SITES = 128,
};

struct offer {
    struct loop loop;
    size_t grains;
    unsigned number;
    uint32_t stagger_cycles; /* between the starts of two threads */
};

static struct seat {
    volatile unsigned offered TEAM_OWN_LINE; /* the number of `offer` */
    struct offer offer;
    volatile unsigned finished TEAM_OWN_LINE;
    struct outcome outcome;
} seats[TEAM_MAX];

/* Only atomic operations write these. */
static struct {
    volatile unsigned count TEAM_OWN_LINE;
} tickets, arrivals;

/* Thread 0's own. */
static int team_size;
static unsigned loops_shared;
static int staggers;

static int may_share;
static unsigned running_loop, loops_alone;
#pragma omp threadprivate(may_share, running_loop, loops_alone)

int weft_team_is_free(void)
{
    return may_share && !loops_alone;
}

int weft_team_is_alone(void)
{
    return !running_loop || loops_alone;
}

unsigned weft_team_loop(void)
{
    return running_loop;
}

int weft_threads(void)
{
    static int known;
    if (!known) {
        int error = errno;
        const char *text = getenv("WEFT_THREADS");
        int asked = text ? atoi(text) : 0;
        known = asked > 0 && asked < weft_default_threads ? asked : weft_default_threads;
        errno = error;
    }
    return known;
}

int weft_thread_index(void)
{
    return running_loop ? omp_get_thread_num() : 0;
}

/* Pieces come in rounds of one for each thread, and a guided round takes a quarter of what is left.
 * So a piece follows from its ticket, and claiming one never has to be tried again. */
static void run_tickets(const struct loop *loop, size_t grains, unsigned ticket,
                        struct outcome *outcome)
{
    size_t round_start = 0, each = 1;
    for (unsigned round_ticket = 0;; round_ticket += loop->shares) {
        if (loop->schedule == WEFT_GUIDED)
            each = (grains - round_start) / loop->shares / 4 + 1;
        while (ticket - round_ticket < loop->shares || loop->schedule == WEFT_DYNAMIC) {
            size_t skipped = (ticket - round_ticket) * each;
            if (skipped >= grains - round_start)
                return;
            run_piece(loop, grains, round_start + skipped, each, outcome);
            ticket = loop->shares + __sync_fetch_and_add(&tickets.count, 1);
        }
        if (each * loop->shares >= grains - round_start)
            return;
        round_start += each * loop->shares;
    }
}

static void await_number(const volatile unsigned *place, unsigned number)
{
    while (*place != number)
        TEAM_PAUSE();
}

static unsigned long long read_clock(void)
{
    unsigned long long cycles = 0;
#pragma oscar get_current_time(cycles, 0)
    return cycles;
}

/* To an OpenMP compiler the clock stands at 0. */
static void pause_for(unsigned long long cycles)
{
    for (unsigned long long start = read_clock(); start && read_clock() - start < cycles;)
        continue;
}

/* Runs the shares of a thread and of all below it. */
static struct outcome run_branch(const struct offer *offer, size_t self)
{
    const struct loop *loop = &offer->loop;
    struct outcome outcome = { 0, 0, 0 };
    size_t first = self * CHILDREN + 1;
    size_t end = first + CHILDREN < loop->shares ? first + CHILDREN : loop->shares;
    if (first < end) {
        for (size_t child = first; child < end; child++)
            seats[child].offer = *offer;
#pragma omp flush
        for (size_t child = first; child < end; child++)
            seats[child].offered = offer->number;
    }
    if (offer->stagger_cycles)
        pause_for((unsigned long long)self * offer->stagger_cycles);
    running_loop = offer->number;
    if (loop->schedule == WEFT_STATIC)
        run_static_share(loop, offer->grains, self, &outcome);
    else
        run_tickets(loop, offer->grains, (unsigned)self, &outcome);
    running_loop = 0;
    outcome.float_flags = float_flags_get();
    if (first < end) {
        for (size_t child = first; child < end; child++)
            await_number(&seats[child].finished, offer->number);
#pragma omp flush
        for (size_t child = first; child < end; child++) {
            const struct outcome *theirs = &seats[child].outcome;
            keep_later_error(&outcome, theirs->error, theirs->error_piece);
            outcome.float_flags |= theirs->float_flags;
        }
    }
    return outcome;
}

static void serve(struct seat *seat)
{
    __sync_fetch_and_add(&arrivals.count, 1);
    for (unsigned number = 0;;) {
        while (seat->offered == number)
            TEAM_PAUSE();
#pragma omp flush
        struct offer offer = seat->offer;
        float_modes_set(offer.loop.modes);
        seat->outcome = run_branch(&offer, (size_t)(seat - seats));
#pragma omp flush
        seat->finished = number = offer.number;
    }
}

static void forget_team(void)
{
    may_share = 0;
}

void weft_join_team(void (*program)(void))
{
    if (omp_get_thread_num() > 0)
        serve(&seats[omp_get_thread_num()]);
    team_size = omp_get_num_threads();
    may_share = team_size > 1;
    pthread_atfork(NULL, NULL, forget_team);
    program();
}

static void run_shared(struct offer *offer)
{
    struct loop *loop = &offer->loop;
    int error = errno;
    may_share = 0;
    loop->shares =
        (uint16_t)(offer->grains < (size_t)team_size ? offer->grains : (size_t)team_size);
    offer->number = ++loops_shared ? loops_shared : ++loops_shared;
    loop->modes = float_modes_get();
    if (loop->schedule != WEFT_STATIC)
        __sync_fetch_and_and(&tickets.count, 0);
    struct outcome outcome = run_branch(offer, 0);
    float_flags_raise(outcome.float_flags);
    errno = outcome.error ? outcome.error : error;
    may_share = 1;
}

static void run_whole(const struct loop *loop)
{
    loops_alone++;
    run_alone(loop);
    loops_alone--;
}

/* The planner's estimate of a loop's work may be a guess, so one that is often short is timed. */
static struct site {
    weft_piece *piece;
    unsigned short_runs;
    uint32_t shared_cycles, alone_cycles; /* of the latest runs */
    size_t alone_grains;
} sites[SITES];

static int is_faster_alone(const struct site *site, size_t grains)
{
    return site->short_runs >= SHORT_RUNS_BEFORE_TRIAL ||
           (uint64_t)site->alone_cycles * grains <
               (uint64_t)site->shared_cycles * site->alone_grains;
}

static void run_timed(struct offer *offer, double estimated_cycles)
{
    const struct loop *loop = &offer->loop;
    struct site *site = &sites[(uintptr_t)loop->piece / 16 % SITES];
    if (site->piece != loop->piece)
        *site = (struct site){ .piece = loop->piece };
    int is_alone = is_faster_alone(site, offer->grains);
    unsigned long long start = read_clock();
    if (is_alone)
        run_whole(loop);
    else
        run_shared(offer);
    unsigned long long cycles = read_clock() - start;
    if (is_alone) {
        site->short_runs = 0;
        site->alone_cycles = cycles < UINT32_MAX ? (uint32_t)cycles : UINT32_MAX;
        site->alone_grains = offer->grains;
    } else if (cycles > 0 && cycles < SHORT_CYCLES) {
        site->shared_cycles = (uint32_t)cycles;
        if (!site->alone_grains)
            site->short_runs += site->shared_cycles > estimated_cycles ? SLOW_RUN_WEIGHT : 1;
    }
}

void weft_stagger(void)
{
    if (may_share)
        staggers = 1;
}

static uint32_t choose_stagger(double piece_cycles)
{
    enum { PARTS = 10 };
    double cycles = piece_cycles / PARTS / team_size;
    return cycles < UINT32_MAX ? (uint32_t)cycles : 0;
}

void weft_parallel(weft_piece *piece, void *context, weft_index lower, weft_index upper,
                   weft_index grain, enum weft_schedule schedule, double cycles)
{
    int is_staggered = may_share && staggers;
    if (is_staggered)
        staggers = 0;
    if (lower >= upper)
        return;
    struct loop loop = { piece, context, lower, upper, grain > 0 ? grain : 1 };
    loop.schedule = (unsigned char)schedule;
    struct offer offer = { loop, count_grains(&loop) };
    if (is_staggered)
        offer.stagger_cycles = choose_stagger(cycles / (double)offer.grains);
    if (!may_share || offer.grains == 1 ||
        (arrivals.count + 1 < (unsigned)team_size && cycles < START_CYCLES))
        run_whole(&loop);
    else if (cycles == WEFT_INSIST)
        run_shared(&offer);
    else
        run_timed(&offer, cycles);
}
