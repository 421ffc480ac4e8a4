/*
 * The tags of one set-associative cache with true LRU replacement. Line 0 is never cached.
 *
 * A set of up to eight ways is searched with one vector comparison, and its order is a matrix of
 * bits: byte i has bit j set if way i was used after way j, so the oldest way's byte is zero.
 * A wider set is a list with the latest line first.
 */
#pragma once

#include <emmintrin.h>
#include <stdbool.h>
#include <stdint.h>

enum { TAGS_NARROW_WAYS = 8 };
#define TAGS_FIRST_COLUMN UINT64_C(0x0101010101010101)

struct tags {
    uint32_t *lines;  /* `stride` for each set; 16-byte aligned */
    uint64_t *orders; /* one for each narrow set */
    uint32_t set_mask, ways, stride;
    uint64_t rows[TAGS_NARROW_WAYS], other_columns[TAGS_NARROW_WAYS];
};

/* The caller then gives it zeroed `lines` and `orders`. */
static inline struct tags tags_make(uint32_t sets, uint32_t ways)
{
    struct tags tags = { .set_mask = sets - 1, .ways = ways, .stride = ways };
    for (uint32_t way = 0; way < ways && ways <= TAGS_NARROW_WAYS; way++) {
        tags.stride = TAGS_NARROW_WAYS;
        tags.rows[way] = (uint64_t)((1u << ways) - 1) << 8 * way;
        tags.other_columns[way] = ~(TAGS_FIRST_COLUMN << way);
    }
    return tags;
}

static inline bool tags_are_narrow(const struct tags *tags)
{
    return tags->ways <= TAGS_NARROW_WAYS;
}

/* Two bits for each way of the narrow set that holds `line`. */
static inline unsigned tags_match(const struct tags *tags, uint32_t line)
{
    const __m128i *set = (const __m128i *)tags->lines + 2 * (size_t)(line & tags->set_mask);
    __m128i wanted = _mm_set1_epi32((int)line);
    __m128i equal =
        _mm_packs_epi32(_mm_cmpeq_epi32(set[0], wanted), _mm_cmpeq_epi32(set[1], wanted));
    return (unsigned)_mm_movemask_epi8(equal);
}

static inline void tags_renew(const struct tags *tags, uint32_t line, unsigned way)
{
    uint64_t *order = &tags->orders[line & tags->set_mask];
    *order = (*order | tags->rows[way]) & tags->other_columns[way];
}

/* If the narrow cache holds `line`, makes it the latest of its set. */
static inline bool tags_hit(const struct tags *tags, uint32_t line)
{
    unsigned matches = tags_match(tags, line);
    if (matches)
        tags_renew(tags, line, (unsigned)__builtin_ctz(matches) / 2);
    return matches;
}

/* Of the narrow set that `line` belongs to. */
static inline unsigned tags_oldest_way(const struct tags *tags, uint32_t line)
{
    __m128i order = _mm_loadl_epi64((const __m128i *)&tags->orders[line & tags->set_mask]);
    return (unsigned)__builtin_ctz(
        (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(order, _mm_setzero_si128())));
}

/* Puts a line that the narrow cache lacks in the place of its set's oldest; returns that. */
static inline uint32_t tags_fill(const struct tags *tags, uint32_t line)
{
    size_t set = line & tags->set_mask;
    unsigned way = tags_oldest_way(tags, line);
    uint32_t *slot = &tags->lines[set * TAGS_NARROW_WAYS + way], evicted = *slot;
    *slot = line;
    tags_renew(tags, line, way);
    return evicted;
}

static inline uint32_t *tags_set(const struct tags *tags, uint32_t line)
{
    return tags->lines + (line & tags->set_mask) * tags->stride;
}

static inline bool tags_use_narrow(const struct tags *tags, uint32_t line)
{
    if (tags_hit(tags, line))
        return true;
    tags_fill(tags, line);
    return false;
}

/* Makes `line` the latest of its set, and says whether it was there. */
static inline bool tags_use(const struct tags *tags, uint32_t line)
{
    if (tags_are_narrow(tags))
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

/* The way that holds `line`, or -1. */
static inline int tags_find(const struct tags *tags, uint32_t line)
{
    if (tags_are_narrow(tags))
        return (__builtin_ffs((int)tags_match(tags, line)) + 1) / 2 - 1;
    int way = (int)tags->ways - 1;
    while (way >= 0 && tags_set(tags, line)[way] != line)
        way--;
    return way;
}

/* Says whether the line was there. */
static inline bool tags_drop(const struct tags *tags, uint32_t line)
{
    int way = tags_find(tags, line);
    if (way < 0)
        return false;
    uint32_t *set = tags_set(tags, line);
    if (tags_are_narrow(tags)) {
        uint64_t *order = &tags->orders[line & tags->set_mask];
        *order = (*order | ~tags->other_columns[way]) & ~tags->rows[way];
    } else {
        for (; way < (int)tags->ways - 1; way++)
            set[way] = set[way + 1];
    }
    set[way] = 0;
    return true;
}

/* Gives a narrow cache another number of ways. It loses its last ones, or gains empty ones. */
static inline void tags_resize(struct tags *tags, uint32_t ways)
{
    uint32_t kept = ways < tags->ways ? ways : tags->ways;
    struct tags resized = tags_make(tags->set_mask + 1, ways);
    uint64_t kept_rows = 0, new_columns = ~(TAGS_FIRST_COLUMN * ((1u << kept) - 1));
    for (uint32_t way = 0; way < kept; way++)
        kept_rows |= resized.rows[way];
    for (uint32_t set = 0; set <= tags->set_mask; set++) {
        tags->orders[set] = (tags->orders[set] | new_columns) & kept_rows;
        for (uint32_t way = kept; way < tags->ways; way++)
            tags_set(tags, set)[way] = 0;
    }
    resized.lines = tags->lines;
    resized.orders = tags->orders;
    *tags = resized;
}
