/* How long each loop has really taken, to correct the compiler's estimate of it.
 *
 * Amounts of work are logarithms in fixed point, which can be had from a double without arithmetic
 * that would raise a floating-point flag. */
#pragma once

#include "wait.h"
#include "weft.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For 2 to the power `n` cycles. */
#define WORK(n) ((n) * 256)

static inline int work_of(double cycles)
{
    union {
        double value;
        int64_t bits;
    } number = { cycles };
    return cycles > 1 ? (int)(number.bits >> 44) - WORK(1023) : 0;
}

/* For less than 2 to the power 30. */
static inline int cycles_of(int work)
{
    return (int)((int64_t)(WORK(1) + work % WORK(1)) << work / WORK(1) >> 8);
}

struct history {
    weft_piece *piece;
    int correction;
    unsigned runs;
    /* The trial of a short loop. */
    unsigned offers;
    int alone_excess; /* the work by which runs alone took longer than shared ones */
};

struct forecast {
    struct history *history;
    int estimate; /* the compiler's */
    int work;     /* corrected */
};

/* Each thread keeps its own, and loops may push each other out. */
static _Thread_local struct history histories[128];

static inline struct forecast history_forecast(weft_piece *piece, double cycles, size_t iterations)
{
    struct history *history = &histories[(uint32_t)(uintptr_t)piece * UINT32_C(2654435761) >> 25];
    bool is_known = cycles < WEFT_PLENTY;
    if (history->piece != piece)
        *history = (struct history){ piece, is_known ? 0 : WORK(30), 0, 0, 0 };
    history->runs++;
    int estimate =
        work_of(is_known ? cycles : (double)(iterations < INT32_MAX ? iterations : INT32_MAX));
    return (struct forecast){ history, estimate, estimate + history->correction };
}

/* Reading the clock would slow the shortest loops down, so only some of their runs are timed. */
static inline bool history_wants_time(const struct forecast *forecast)
{
    return HAS_CYCLE_COUNTER && (forecast->work >= WORK(12) || forecast->history->runs % 16 == 1);
}

/* A long loop run alone loses far more than a short one shared, so a forecast rises at once and
 * falls slowly. */
static inline void history_note(const struct forecast *forecast, uint64_t cycles)
{
    int error = work_of((double)(cycles < INT32_MAX ? cycles : INT32_MAX)) - forecast->work;
    if (cycles < INT32_MAX || error > 0)
        forecast->history->correction =
            forecast->work - forecast->estimate + (error > 0 ? error : error / 4);
}

/* Whether a short loop gains from sharing depends on how its data moves between the caches, which
 * no estimate tells. So now and then it runs a streak of either kind, whose second half is timed.
 */
enum { TRIAL_PERIOD = 1024, TRIAL_START = 32, TRIAL_STREAK = 16 };

enum trial { TRIAL_SHARE, TRIAL_KEEP, TRIAL_SHARE_TIMED, TRIAL_KEEP_TIMED };

static inline enum trial history_next_trial(const struct forecast *forecast)
{
    enum { SHORT_WORK = WORK(18), MARGIN = WORK(1) / 8 * TRIAL_STREAK / 2 };
    struct history *history = forecast->history;
    if (!HAS_CYCLE_COUNTER || forecast->work >= SHORT_WORK)
        return TRIAL_SHARE;
    unsigned phase = (history->offers++ - TRIAL_START) % TRIAL_PERIOD;
    if (phase == 0)
        history->alone_excess = 0;
    if (phase >= 2 * TRIAL_STREAK)
        return history->alone_excess < -MARGIN ? TRIAL_KEEP : TRIAL_SHARE;
    bool is_timed = phase % TRIAL_STREAK >= TRIAL_STREAK / 2;
    return phase < TRIAL_STREAK ? (is_timed ? TRIAL_SHARE_TIMED : TRIAL_SHARE)
                                : (is_timed ? TRIAL_KEEP_TIMED : TRIAL_KEEP);
}

static inline void history_note_trial(const struct forecast *forecast, enum trial trial,
                                      uint64_t cycles)
{
    int excess = work_of((double)(cycles < INT32_MAX ? cycles : INT32_MAX)) - forecast->estimate;
    forecast->history->alone_excess += trial == TRIAL_KEEP_TIMED ? excess : -excess;
}
