/* Copies of what a loop will change, for the case that its parallel run has to be undone. */
#include "weft.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __PPU__
#include <ppu_intrinsics.h>
#define cycles_now() __mftb()
/* 32-bit PowerPC has none for 64 bits. A torn value only moves the end of a pause. */
#define __atomic_load_n(at, order) (*(at))
#define __atomic_store_n(at, value, order) (*(at) = (value))
#else
#include "wait.h"
#endif

enum { SITES = 256, MOST_BYTES = 1 << 28 };

/* A list, the latest first. */
struct kept {
    struct kept *earlier;
    int site;
    uint64_t begun, copied; /* in cycles: the attempt, and this copy */
    void *start;
    size_t bytes;
    char copy[] __attribute__((aligned(64)));
};

/* The cycle before which a site makes no attempt. */
static uint64_t resumes_at[SITES];

static struct kept *add(struct kept head)
{
    struct kept *kept =
        head.bytes <= MOST_BYTES ? weft_scratch_take(sizeof *kept + head.bytes) : NULL;
    if (!kept)
        return NULL;
    *kept = head;
    if (head.bytes)
        memcpy(kept->copy, head.start, head.bytes);
    kept->copied = cycles_now();
    return kept;
}

static void release(struct kept *kept)
{
    for (struct kept *earlier; kept; kept = earlier) {
        earlier = kept->earlier;
        weft_scratch_give(kept);
    }
}

void *weft_attempt_begin(int site)
{
    uint64_t now = cycles_now();
    if (weft_threads() == 1 || now < __atomic_load_n(&resumes_at[site % SITES], __ATOMIC_RELAXED))
        return NULL;
    return add((struct kept){ .site = site % SITES, .begun = now });
}

void *weft_attempt_keep(void *attempt, void *start, weft_index bytes)
{
    struct kept *earlier = attempt;
    if (!earlier || bytes <= 0)
        return earlier;
    /* Another piece or task may own bytes that lie between the loop's, and must not lose them. */
    struct kept *kept =
        weft_is_sharing()
            ? NULL
            : add((struct kept){ earlier, earlier->site, earlier->begun, 0, start, (size_t)bytes });
    if (!kept)
        release(earlier);
    return kept;
}

/* Copies that cost more than the cores can have saved are made seldom enough not to matter. */
static void judge_copies(const struct kept *last)
{
    enum { MOST_GAIN = 3, PAUSE_FOR_EACH_CYCLE = 32 };
    uint64_t now = cycles_now(), copying = last->copied - last->begun;
    uint64_t gain = weft_threads() > MOST_GAIN ? MOST_GAIN : (uint64_t)weft_threads() - 1;
    if (last->earlier && copying > gain * (now - last->copied))
        __atomic_store_n(&resumes_at[last->site], now + PAUSE_FOR_EACH_CYCLE * copying,
                         __ATOMIC_RELAXED);
}

void weft_attempt_end(void *attempt, int has_failed)
{
    struct kept *last = attempt;
    if (has_failed) {
        for (const struct kept *kept = last; kept->earlier; kept = kept->earlier)
            memcpy(kept->start, kept->copy, kept->bytes);
        __atomic_store_n(&resumes_at[last->site], UINT64_MAX, __ATOMIC_RELAXED);
    } else {
        judge_copies(last);
    }
    release(last);
}
