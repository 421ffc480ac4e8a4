/* What generated code calls on an SPE. Main-memory addresses are unsigned here, so that nothing can
 * dereference one by mistake. */
#ifndef WEFT_SPE_H
#define WEFT_SPE_H

#include "spe_exact.h"
#include "weft_job.h"
#include "weft_stream.h"

#include <spu_mfcio.h>

/* Labels for the profile, as the simulator's spu_mfcio.h describes them. */
#if WEFT_MEASURES
extern unsigned weft_batch_address; /* 0 unless a profile is taken */
void weft_measure_site(const char *label, unsigned bytes, unsigned line, float each_ns,
                       float near_ns, float whole_ns);
void weft_measure_plan(float ns);
#undef WEFT_DMA_SITE
#undef WEFT_DMA_PLANNED
#define WEFT_DMA_SITE(file, line, array, strategy, ...)                                            \
    (weft_batch_address                                                                            \
         ? weft_measure_site(file "\0" array "\0" strategy, sizeof(file "\0" array "\0" strategy), \
                             line, __VA_ARGS__)                                                    \
         : (void)0)
#define WEFT_DMA_PLANNED(ns) (weft_batch_address ? weft_measure_plan(ns) : (void)0)
#endif

#define WEFT_INLINE static __inline__ __attribute__((always_inline, unused))

/* The generated program defines this. */
typedef void weft_kernel(const void *context, int first, int end);
extern weft_kernel *const weft_kernels[];

/* Order between pieces. Each of these first writes back and forgets the cache of shared data. */

void weft_enter(int section, int any_order);
void weft_leave(int section);
void weft_post(unsigned counter, long long value);
void weft_await(unsigned counter, long long value);

/* Streams; see weft_stream.h. An input area has two buffers, and an output area three, so that a
 * get never waits for a put. Their sizes are multiples of 128. */

/* weft_fetch for a resident window of memory that nothing writes during an era. If there is room,
 * it stays in the local store for the pieces, tasks and launches that name the same era. */
void weft_fetch_kept(int level, int index, unsigned floor, unsigned ceiling,
                     unsigned long long era);
/* Only `count` runs of it: a row, a column, bytes and useful bytes for each. */
void weft_fetch_runs(int level, int index, unsigned floor, unsigned ceiling, const int *runs,
                     int count);

unsigned char *weft_window_marks(int level, int index);
/* These write exactly the bytes named or marked. */
void weft_put(int level, const unsigned char *local, unsigned address, int width, int rows,
              int local_pitch, int pitch);
void weft_put_marked(int level, int index);

/* Mirrors: copies of parts of arrays, which stay from one piece to the next; see spe_mirror.c. */

enum { WEFT_MAX_SLOTS = 8 };

/* In this launch, the SPE touches [low, high) of the array at `base`, and nobody else writes any of
 * [own_low, own_high). */
void weft_mirror_open(int slot, unsigned base, unsigned low, unsigned high, unsigned own_low,
                      unsigned own_high);
/* Lets a window lie in the slot's mirror, with main memory's pitch, and gets what that lacks: with
 * `is_filled`, only what the tile will not overwrite. Gives 0 if there is no mirror. */
int weft_fetch_mirrored(int level, int index, unsigned floor, unsigned ceiling, int slot,
                        int is_filled);
/* Gives whether the put of those bytes is left to weft_mirror_put. */
int weft_mirror_defers(int slot, unsigned address, int bytes);
void weft_mirror_put(int slot);

#define weft_mark(marks, bytes) ((void)__builtin_memset(marks, 1, bytes))
#define weft_times(ns, count) ((ns) * (float)(count))
#define weft_align(store) ((store) + (-(unsigned long)(store) & 127))

/* Two direct-mapped caches: one for what no piece writes, and one for the rest. A kernel's `slots`,
 * the number of lines in each, is a power of two. The shared one's marks follow its lines. */

enum { WEFT_CONSTANT = 0, WEFT_SHARED = 1, WEFT_LINE_BYTES = 128, WEFT_MAX_LINES = 128 };

struct weft_cache {
    unsigned tags[WEFT_MAX_LINES]; /* the address of each line */
    unsigned char *lines;
    unsigned slots;
    int filled_count; /* of the shared one's lines */
};
extern struct weft_cache weft_caches[2];

void weft_cache_open(int cache, unsigned slots, unsigned char *store);
/* Writes back and forgets all that the shared one holds. */
void weft_cache_flush(void);
/* Any size and alignment. */
void weft_cache_read(int cache, void *local, unsigned address, unsigned bytes);
void weft_cache_write(const void *local, unsigned address, unsigned bytes);

WEFT_INLINE unsigned weft_cache_slot(unsigned slots, unsigned address)
{
    return (address >> 7 ^ address >> 14) & (slots - 1);
}

WEFT_INLINE unsigned char *weft_cache_place(int cache, unsigned slots, unsigned address)
{
    return weft_caches[cache].lines + weft_cache_slot(slots, address) * WEFT_LINE_BYTES +
           address % WEFT_LINE_BYTES;
}

/* A misaligned access, which may span two lines, always misses. */
WEFT_INLINE long weft_cache_hits(int cache, unsigned slots, unsigned address, unsigned bytes)
{
    unsigned tag = address & (-(unsigned)WEFT_LINE_BYTES | (bytes - 1));
    return __builtin_expect(weft_caches[cache].tags[weft_cache_slot(slots, address)] == tag, 1);
}

#define WEFT_CACHE_SITE(file, line, array) WEFT_DMA_SITE(file, line, array, "cache", -1, -1, -1)

/* `null`, a pointer, gives the type. */
#define weft_load(...) WEFT_LOAD_UNLESS(0, __VA_ARGS__)
#define WEFT_LOAD_UNLESS(is_astray, cache, slots, null, address, file, line, array)                \
    __extension__({                                                                                \
        unsigned weft_from = (address);                                                            \
        __typeof__(*(null)) weft_hit, weft_missed;                                                 \
        if (weft_cache_hits(cache, slots, weft_from, sizeof weft_hit)) {                           \
            weft_hit = *(__typeof__(null))weft_cache_place(cache, slots, weft_from);               \
        } else if (is_astray) {                                                                    \
            weft_hit = 0;                                                                          \
        } else {                                                                                   \
            WEFT_CACHE_SITE(file, line, array);                                                    \
            weft_cache_read(cache, &weft_missed, weft_from, sizeof weft_missed);                   \
            weft_hit = weft_missed;                                                                \
        }                                                                                          \
        weft_hit;                                                                                  \
    })

#define weft_store(slots, null, address, value, file, line, array)                                 \
    do {                                                                                           \
        unsigned weft_to = (address);                                                              \
        __typeof__(*(null)) weft_value = (value), weft_spilled;                                    \
        if (weft_cache_hits(WEFT_SHARED, slots, weft_to, sizeof weft_value)) {                     \
            unsigned char *weft_place = weft_cache_place(WEFT_SHARED, slots, weft_to);             \
            *(__typeof__(null))weft_place = weft_value;                                            \
            weft_mark(weft_place + (slots) * WEFT_LINE_BYTES, sizeof weft_value);                  \
        } else {                                                                                   \
            WEFT_CACHE_SITE(file, line, array);                                                    \
            weft_spilled = weft_value;                                                             \
            weft_cache_write(&weft_spilled, weft_to, sizeof weft_spilled);                         \
        }                                                                                          \
    } while (0)

/* Whether the double unit has met an operand that it gets wrong, in this piece; see spe_exact.h.
 * The variable is the last answer. */
int weft_unit_has_erred(void);
extern int weft_is_careful;
#define weft_was_careful() __builtin_expect(weft_is_careful, 0)
#define weft_rarely(condition) __builtin_expect(condition, 0)
#define weft_copy(to, from, bytes) ((void)__builtin_memcpy(to, from, bytes))

/* In a loop that is being tried, these keep a wrong value from doing harm. */
#define weft_unless_erred(value, harmless)                                                         \
    __extension__({                                                                                \
        __typeof__(value) weft_tried = (value);                                                    \
        weft_finish(weft_tried);                                                                   \
        weft_rarely(weft_unit_has_erred()) ? (harmless) : weft_tried;                              \
    })
#define weft_tried_place(pointer)                                                                  \
    __extension__({                                                                                \
        static unsigned char weft_nowhere[sizeof *(pointer)] __attribute__((aligned(16)));         \
        weft_unless_erred(pointer, (__typeof__(pointer))weft_nowhere);                             \
    })
#define weft_tried_load(...) WEFT_LOAD_UNLESS(weft_unit_has_erred(), __VA_ARGS__)

#endif
