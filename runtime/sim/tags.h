/* The tags of one set-associative cache with true LRU replacement. Line 0 is never cached. */
#pragma once

#include <emmintrin.h>
#include <stdbool.h>
#include <stdint.h>

enum { TAGS_VECTOR_WAYS = 8 };

struct tags {
    uint32_t *lines; /* `stride` for each set, the most recently used first; 16-byte aligned */
    uint32_t set_mask, ways;
    uint32_t stride; /* `ways`, but at least TAGS_VECTOR_WAYS */
};

static inline uint32_t *tags_set(const struct tags *tags, uint32_t line)
{
    return tags->lines + (line & tags->set_mask) * tags->stride;
}

/* tags_use for up to TAGS_VECTOR_WAYS ways. It has no branch for a program's data to mispredict. */
static inline bool tags_use_narrow(const struct tags *tags, uint32_t line)
{
    static const _Alignas(64)
        int32_t window[2 * TAGS_VECTOR_WAYS] = { -1, -1, -1, -1, -1, -1, -1, -1 };
    __m128i *set = (__m128i *)tags->lines + 2 * (size_t)(line & tags->set_mask);
    __m128i low = set[0], high = set[1], wanted = _mm_set1_epi32((int)line);
    unsigned matches = (unsigned)_mm_movemask_epi8(
        _mm_packs_epi32(_mm_cmpeq_epi32(low, wanted), _mm_cmpeq_epi32(high, wanted)));
    /* The ways up to the match, or else all of them, move down by one. */
    unsigned last_moved = (unsigned)__builtin_ctz(matches | 1u << 2 * (tags->ways - 1)) / 2;
    const __m128i *moves = (const __m128i *)(window + TAGS_VECTOR_WAYS - 1 - last_moved);
    __m128i new_low = _mm_or_si128(_mm_slli_si128(low, 4), _mm_cvtsi32_si128((int)line));
    __m128i new_high = _mm_or_si128(_mm_slli_si128(high, 4), _mm_srli_si128(low, 12));
    set[0] = low ^ ((low ^ new_low) & _mm_loadu_si128(moves));
    set[1] = high ^ ((high ^ new_high) & _mm_loadu_si128(moves + 1));
    return matches;
}

/* Makes `line` the most recently used of its set, and says whether it was there. */
static inline bool tags_use(const struct tags *tags, uint32_t line)
{
    if (tags->ways <= TAGS_VECTOR_WAYS)
        return tags_use_narrow(tags, line);
    uint32_t *way = tags_set(tags, line), *end = way + tags->ways;
    for (uint32_t moving = line; way < end; way++) {
        uint32_t displaced = *way;
        *way = moving;
        if (displaced == line)
            return true;
        moving = displaced;
    }
    return false;
}

/* Says whether the line was there. */
static inline bool tags_drop(const struct tags *tags, uint32_t line)
{
    uint32_t *way = tags_set(tags, line), *last = way + tags->ways - 1;
    for (; *way != line; way++)
        if (way == last)
            return false;
    for (; way < last; way++)
        way[0] = way[1];
    *last = 0;
    return true;
}

static inline bool tags_hold(const struct tags *tags, uint32_t line)
{
    const uint32_t *ways = tags_set(tags, line);
    for (uint32_t way = 0; way < tags->ways; way++)
        if (ways[way] == line)
            return true;
    return false;
}
