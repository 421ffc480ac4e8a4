/*
 * The tags of a tile's caches, with true LRU replacement. The chip's small sets let a search and
 * its reordering be a few instructions without branches. Line 0 is never cached.
 */
#pragma once

#include <emmintrin.h>
#include <stdbool.h>
#include <stdint.h>

enum { L1_WAYS = 2, L1_SETS = 256, L1_LINE_SHIFT = 4, L2_WAYS = 4, L2_SETS = 256 };

/* The latest line is first, and empty ways are last. */
typedef __m128i l2_set;

static inline __m128i lanes_choose(__m128i mask, __m128i chosen, __m128i otherwise)
{
    return _mm_or_si128(_mm_and_si128(mask, chosen), _mm_andnot_si128(mask, otherwise));
}

static inline __m128i l2_match(const l2_set *set, uint32_t line)
{
    return _mm_cmpeq_epi32(*set, _mm_set1_epi32((int)line));
}

static inline bool l2_holds(const l2_set *set, uint32_t line)
{
    return _mm_movemask_epi8(l2_match(set, line));
}

static inline l2_set l2_pushed(const l2_set *set, uint32_t line)
{
    return _mm_or_si128(_mm_slli_si128(*set, 4), _mm_cvtsi32_si128((int)line));
}

/* If the set holds `line`, makes it the latest. */
static inline bool l2_hit(l2_set *set, uint32_t line)
{
    __m128i match = l2_match(set, line), moving = _mm_or_si128(match, _mm_srli_si128(match, 4));
    moving = _mm_or_si128(moving, _mm_srli_si128(moving, 8));
    *set = lanes_choose(moving, l2_pushed(set, line), *set);
    return _mm_movemask_epi8(match);
}

/* Adds a line that the set lacks, and returns the one that it evicts. */
static inline uint32_t l2_fill(l2_set *set, uint32_t line)
{
    uint32_t evicted = (uint32_t)_mm_cvtsi128_si32(_mm_srli_si128(*set, 12));
    *set = l2_pushed(set, line);
    return evicted;
}

/* Says whether the line was there. */
static inline bool l2_drop(l2_set *set, uint32_t line)
{
    __m128i match = l2_match(set, line), moving = _mm_or_si128(match, _mm_slli_si128(match, 4));
    moving = _mm_or_si128(moving, _mm_slli_si128(moving, 8));
    *set = lanes_choose(moving, _mm_srli_si128(*set, 4), *set);
    return _mm_movemask_epi8(match);
}

/* An L1 is two arrays: each set's latest line, which is what the inline check reads, and its other.
 * Makes `line` the latest, and says whether it was there. */
static inline bool l1_use(uintptr_t *latest, uint32_t *other, uint32_t line)
{
    uint32_t set = line % L1_SETS, displaced = (uint32_t)latest[set];
    if (displaced == line)
        return true;
    bool is_held = other[set] == line;
    other[set] = displaced;
    latest[set] = line;
    return is_held;
}

/* Drops the four lines that make up an L2 line. Tiles run only where a pointer has 32 bits. */
static inline void l1_drop(uintptr_t *latest, uint32_t *other, uint32_t l2_line)
{
    uint32_t line = 4 * l2_line;
    __m128i *first = (__m128i *)&latest[line % L1_SETS], *last = (__m128i *)&other[line % L1_SETS];
    __m128i lines = _mm_add_epi32(_mm_set1_epi32((int)line), _mm_setr_epi32(0, 1, 2, 3));
    __m128i newer = _mm_loadu_si128(first), older = _mm_loadu_si128(last);
    __m128i is_newer = _mm_cmpeq_epi32(newer, lines), is_older = _mm_cmpeq_epi32(older, lines);
    _mm_storeu_si128(first, lanes_choose(is_newer, older, newer));
    _mm_storeu_si128(last, _mm_andnot_si128(_mm_or_si128(is_newer, is_older), older));
}
