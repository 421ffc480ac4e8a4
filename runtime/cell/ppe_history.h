/* What a kernel's runs so far say about the next one. The compiler's estimates know neither cache
 * misses nor sizes that come from the input, so timing overrules them. Times are in ticks of the
 * time base, and work is in the estimate's cycles. */
#ifndef WEFT_PPE_HISTORY_H
#define WEFT_PPE_HISTORY_H

#include "weft_ppe.h"

enum {
    WEFT_LOSSES_IN_A_ROW = 3,   /* one slow launch may be the operating system's doing */
    WEFT_MISSES_IN_A_ROW = 4,   /* mirrors take some launches to find their sizes */
    WEFT_LEAST_SHARE_PART = 10, /* a share of less than this part is worth less than mirrors */
    WEFT_TRIAL_PART = 32        /* a trial on the PPE may take this part of the time so far */
};

/* Recent runs count most. */
static inline void pace_note(struct weft_pace *pace, double work, double ticks)
{
    pace->work = pace->work * 0.9 + work;
    pace->ticks = pace->ticks * 0.9 + ticks;
}

static inline int history_knows_both(const struct weft_history *history)
{
    return history->ppe.work > 0 && history->spe.work > 0;
}

/* The part of a launch that the PPE gets through while so many SPEs do the rest. */
static inline double history_share(const struct weft_history *history, int spes)
{
    double ours = history->ppe.work * history->spe.ticks;
    double theirs = spes * history->spe.work * history->ppe.ticks;
    return ours > 0 ? ours / (ours + theirs) : 0;
}

/* Whether the PPE, which has had no share, should run a whole launch to be compared. */
static inline int history_wants_trial(const struct weft_history *history, double expected_ticks)
{
    return history->ppe.work == 0 && history->launched_ticks > WEFT_TRIAL_PART * expected_ticks;
}

static inline void history_note_launch(struct weft_history *history, double work, double ticks)
{
    history->launched_ticks += ticks;
    if (ticks * history->ppe.work <= work * history->ppe.ticks)
        history->losses = 0;
    else if (++history->losses >= WEFT_LOSSES_IN_A_ROW && work > history->losing_work)
        history->losing_work = work;
}

/* A put takes its lines from the PPE's cache. What the PPE then spends on fetching them is not
 * seen, but is at most `refetch_ticks`, and hardly more than half of its time until the next
 * launch. */
static inline double history_aftermath(double refetch_ticks, double serial_ticks)
{
    return refetch_ticks < serial_ticks / 2 ? refetch_ticks : serial_ticks / 2;
}

/* A launch that is much longer than those that lost gets a chance of its own. */
static inline int history_expects_loss(const struct weft_history *history, double work)
{
    return work < 2 * history->losing_work;
}

/* `needed` is how many quadwords the mirrors must spare to be worth what they cost. A get into one
 * counts double, since no computing hides it. */
static inline void history_note_mirrors(struct weft_history *history, double work, double shown,
                                        double got, double needed)
{
    history->mirror_misses = shown - 2 * got > needed ? 0 : history->mirror_misses + 1;
    if (shown <= needed || history->mirror_misses >= WEFT_MISSES_IN_A_ROW)
        history->unkept_work = work;
}

/* A launch that is much shorter than those whose data did not stay gets a chance of its own. */
static inline int history_wants_mirrors(const struct weft_history *history, double work)
{
    return history->unkept_work == 0 || 2 * work < history->unkept_work;
}

#endif
