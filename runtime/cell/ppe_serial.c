/* weft.h for pieces that stay on the PPE. They run in order, so none ever has to wait. */
#include "weft_job.h"
#include "weft_ppe.h"

#include <errno.h>
#include <libspe2.h>
#include <malloc.h>

void weft_parallel(weft_piece *piece, void *context, weft_index lower, weft_index upper,
                   weft_index grain, enum weft_schedule schedule, double cycles)
{
    (void)cycles;
    while (lower < upper) {
        int is_cut = schedule == WEFT_DYNAMIC && (long long)upper - lower > grain;
        weft_index end = is_cut ? lower + grain : upper;
        piece(context, lower, end);
        lower = end;
    }
}

int weft_threads(void)
{
    static int count;
    if (!count) {
        int usable = spe_cpu_info_get(SPE_COUNT_USABLE_SPES, -1);
        count = usable < 1 ? 1 : usable > WEFT_MAX_SPES ? WEFT_MAX_SPES : usable;
    }
    return count;
}

/* A piece makes no calls, so none can be the one that asks. */
int weft_is_sharing(void)
{
    return 0;
}

void weft_post(weft_counter *counter, weft_counter value)
{
    *counter = value;
}

void weft_await(weft_counter *counter, weft_counter value)
{
    (void)counter;
    (void)value;
}

void weft_lock(weft_counter *lock)
{
    (void)lock;
}

void weft_unlock(weft_counter *lock)
{
    (void)lock;
}

void *weft_scratch_take(size_t bytes)
{
    int error = errno;
    void *scratch = memalign(128, bytes);
    errno = error;
    return scratch;
}

void weft_scratch_give(void *scratch)
{
    free(scratch);
}
