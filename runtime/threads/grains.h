/* Cutting a loop into pieces, for the pool and for the team of runtime/oscar. A loop's range is a
 * number of grains, and a piece is a run of them. */
#ifndef WEFT_GRAINS_H
#define WEFT_GRAINS_H

#include "float_state.h"
#include "weft.h"

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

struct loop {
    weft_piece *piece;
    void *context;
    weft_index lower, upper, grain;
    float_modes modes;
    uint8_t schedule;
    uint16_t shares;
};

struct outcome {
    weft_index error_piece; /* where the last piece that set errno began */
    int error;
    unsigned float_flags;
};

static inline size_t count_grains(const struct loop *loop)
{
    size_t last = (size_t)loop->upper - (size_t)loop->lower - 1;
    return (loop->grain == 1 ? last : last / (size_t)loop->grain) + 1;
}

static inline weft_index grain_start(const struct loop *loop, size_t grains, size_t grain)
{
    return grain >= grains ? loop->upper
                           : (weft_index)((size_t)loop->lower + grain * (size_t)loop->grain);
}

static inline void keep_later_error(struct outcome *outcome, int error, weft_index piece)
{
    if (error && (!outcome->error || piece > outcome->error_piece)) {
        outcome->error = error;
        outcome->error_piece = piece;
    }
}

static inline void run_piece(const struct loop *loop, size_t grains, size_t first, size_t count,
                             struct outcome *outcome)
{
    weft_index begin = grain_start(loop, grains, first);
    errno = 0;
    loop->piece(loop->context, begin, grain_start(loop, grains, first + count));
    keep_later_error(outcome, errno, begin);
}

/* One of the equal shares of a WEFT_STATIC loop. */
static inline void run_static_share(const struct loop *loop, size_t grains, size_t share,
                                    struct outcome *outcome)
{
    size_t each = grains / loop->shares, extra = grains - each * loop->shares;
    size_t first = share * each + (share < extra ? share : extra);
    run_piece(loop, grains, first, each + (share < extra), outcome);
}

static inline void run_alone(const struct loop *loop)
{
    if (loop->schedule != WEFT_DYNAMIC) {
        loop->piece(loop->context, loop->lower, loop->upper);
        return;
    }
    for (size_t grain = 0, grains = count_grains(loop); grain < grains; grain++)
        loop->piece(loop->context, grain_start(loop, grains, grain),
                    grain_start(loop, grains, grain + 1));
}

#endif
