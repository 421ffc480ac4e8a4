/* Copies of what a loop will change, for the case that its parallel run has to be undone. */
#include "weft.h"

#include <stdbool.h>
#include <string.h>

enum { SITES = 256, MOST_BYTES = 1 << 28 };

/* A list, the latest first. */
struct kept {
    struct kept *earlier;
    int site;
    void *start;
    size_t bytes;
    _Alignas(64) char copy[];
};

static bool has_failed_at[SITES];

static struct kept *add(struct kept *earlier, int site, void *start, size_t bytes)
{
    struct kept *kept = bytes <= MOST_BYTES ? weft_scratch_take(sizeof *kept + bytes) : NULL;
    if (kept) {
        *kept = (struct kept){ earlier, site, start, bytes };
        memcpy(kept->copy, start, bytes);
    }
    return kept;
}

void *weft_attempt_begin(int site)
{
    bool *has_failed = &has_failed_at[site % SITES];
    return __atomic_load_n(has_failed, __ATOMIC_RELAXED) ? NULL : add(NULL, site, has_failed, 0);
}

void *weft_attempt_keep(void *attempt, void *start, weft_index bytes)
{
    struct kept *earlier = attempt;
    if (!earlier || bytes <= 0)
        return earlier;
    struct kept *kept = add(earlier, earlier->site, start, (size_t)bytes);
    if (!kept)
        weft_attempt_end(earlier, false);
    return kept;
}

void weft_attempt_end(void *attempt, int has_failed)
{
    for (struct kept *kept = attempt, *earlier; kept; kept = earlier) {
        earlier = kept->earlier;
        if (has_failed) {
            memcpy(kept->start, kept->copy, kept->bytes);
            __atomic_store_n(&has_failed_at[kept->site % SITES], true, __ATOMIC_RELAXED);
        }
        weft_scratch_give(kept);
    }
}
