/* What generated code calls on SCIMA, beside the instructions of scima.h. Off-chip addresses are
 * unsigned here. */
#ifndef WEFT_SCM_H
#define WEFT_SCM_H

#include "weft.h"
#include "weft_stream.h"

#include <scima.h>

#ifndef WEFT_INLINE
#define WEFT_INLINE static __inline__ __attribute__((always_inline, unused))
#endif

/* Generated code defines this: the ways that stay SCM for the whole run. */
extern const int weft_scm_fixed_ways;

/* A staged nest has all of the SCM to itself. Gives 0, and the nest must run from the cache, if a
 * directive or another thread holds some. */
int weft_scm_take(int ways);
void weft_scm_give(void);

/* `rows` rows of `width` bytes, in as few transfers as they allow. */
void weft_scm_move(int is_store, unsigned char *local, unsigned address, int width, int rows,
                   int local_pitch, int pitch);

/* The directives. A buffer is whole pages; one that finds no room is a board fault. */
__attribute__((malloc)) void *weft_scm_begin(unsigned bytes, const char *file, int line);
void weft_scm_end(void *buffer, unsigned bytes);
void weft_scm_transfer(int is_store, void *local, void *array, int width, int rows, int local_pitch,
                       int pitch, const char *label, int line);

/* Gives `index`, which must be in [0, limit). */
WEFT_INLINE int weft_scm_within(int index, int limit, const void *file, int line,
                                const void *message)
{
    if (__builtin_expect(index < 0 || index >= limit, 0))
        scima_fault(file, line, message);
    return index;
}

/* How many whole rows of `length` an index lies outside its own row. */
WEFT_INLINE int weft_scm_carry(int index, int length)
{
    if (__builtin_expect((unsigned)index < (unsigned)length, 1) || length <= 0)
        return 0;
    return index / length - (index % length < 0);
}

/* Gives distance / stride, or -1 if that leaves a remainder. */
WEFT_INLINE int weft_scm_steps(int distance, int stride)
{
    return distance % stride ? -1 : distance / stride;
}

/* Streams wait for nothing: a tile's loads are issued before the tile ahead of it is computed, into
 * pages of their own, and the hardware keeps each page's accesses in order. */
#define weft_put(level, ...) weft_scm_move(1, __VA_ARGS__)
/* Stores all that a window of one row shows of [floor, ceiling). */
void weft_put_whole(int level, int index, unsigned floor, unsigned ceiling);

#endif
