/* The tags of one set-associative cache with true LRU replacement. Line 0 is never cached. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct tags {
    uint32_t *lines; /* `ways` for each set, the most recently used first */
    uint32_t set_mask, ways;
};

static inline uint32_t *tags_set(const struct tags *tags, uint32_t line)
{
    return tags->lines + (line & tags->set_mask) * tags->ways;
}

/* Makes `line` the most recently used of its set, and says whether it was there. */
static inline bool tags_use(const struct tags *tags, uint32_t line)
{
    uint32_t *way = tags_set(tags, line), *end = way + tags->ways;
    uint32_t moving = line;
    do {
        uint32_t displaced = *way;
        *way = moving;
        if (displaced == line)
            return true;
        moving = displaced;
    } while (++way < end);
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
