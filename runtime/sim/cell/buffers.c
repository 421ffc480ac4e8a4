#include "runtime/sim/cell/buffers.h"

#include <stdlib.h>
#include <string.h>

/* A program that never reads a tag must not grow its list for ever. */
enum { COMPACTED_COUNT = 4096 };

#define FOR_EACH_TAG(tag, tags)                                                                    \
    for (uint64_t left_ = (tags), tag; left_ && (tag = (uint64_t)__builtin_ctzll(left_), true);    \
         left_ &= left_ - 1)

static uint32_t quadword_of(uint32_t offset)
{
    return offset / QUADWORD_BYTES;
}

static size_t quadwords_of(const struct buffer *buffer)
{
    return quadword_of(buffer->end - 1) - quadword_of(buffer->start) + 1;
}

static void withhold_rights(struct buffers *buffers, const struct buffer *buffer)
{
    uint8_t *rights = buffers->rights + quadword_of(buffer->start);
    size_t count = quadwords_of(buffer);
    if (buffer->is_get)
        memset(rights, 0, count);
    else
        for (size_t i = 0; i < count; i++)
            rights[i] &= SIM_MAY_READ;
}

static bool list_overlaps(const struct buffer_list *list, uint32_t start, uint32_t end)
{
    return list->count && list->start < end && start < list->end;
}

static const struct buffer *find_overlap(const struct buffer_list *list, uint32_t start,
                                         uint32_t end, uint32_t from_epoch)
{
    if (!list_overlaps(list, start, end))
        return NULL;
    for (const struct buffer *item = list->items; item < list->items + list->count; item++)
        if (item->start < end && start < item->end && item->epoch >= from_epoch)
            return item;
    return NULL;
}

static int compare_starts(const void *a, const void *b)
{
    return (int)((const struct buffer *)a)->start - (int)((const struct buffer *)b)->start;
}

static void compact(struct buffer_list *list)
{
    qsort(list->items, list->count, sizeof *list->items, compare_starts);
    struct buffer *last = list->items;
    for (const struct buffer *item = last + 1; item < list->items + list->count; item++) {
        if (item->start > last->end) {
            *++last = *item;
        } else {
            last->end = (uint32_t)max_u64(last->end, item->end);
            last->epoch = (uint32_t)min_u64(last->epoch, item->epoch);
        }
    }
    list->count = (size_t)(last - list->items) + 1;
}

static void append(struct buffer_list *list, const struct buffer *buffer)
{
    if (list->count == 0 || buffer->start < list->start)
        list->start = buffer->start;
    if (list->count == 0 || buffer->end > list->end)
        list->end = buffer->end;
    struct buffer *last = list->count ? &list->items[list->count - 1] : NULL;
    if (last && last->end == buffer->start && last->epoch == buffer->epoch &&
        last->line == buffer->line) {
        last->end = buffer->end;
        return;
    }
    if (list->count == list->capacity) {
        if (list->count >= COMPACTED_COUNT)
            compact(list);
        list->items =
            machine_grow(list->items, &list->capacity, 2 * list->count, sizeof *list->items);
    }
    list->items[list->count++] = *buffer;
}

void buffers_begin_command(struct buffers *buffers, unsigned tag, enum ordering ordering)
{
    if (ordering == ORDER_TAG_BARRIER)
        buffers->tag_barrier_epochs[tag] = ++buffers->epoch;
    if (ordering == ORDER_QUEUE_BARRIER)
        buffers->queue_barrier_epoch = ++buffers->epoch;
    if (tag != ATOMIC_TAG)
        buffers->proven_epochs[tag] = buffers->queue_barrier_epoch;
    buffers->used_tags |= (uint64_t)1 << tag;
}

const struct buffer *buffers_add(struct buffers *buffers, struct buffer buffer,
                                 enum ordering ordering)
{
    if (buffer.start == buffer.end)
        return NULL;
    FOR_EACH_TAG(tag, buffers->used_tags) {
        uint32_t unordered_from = buffers->queue_barrier_epoch;
        if (tag == buffer.tag && ordering != ORDER_NONE)
            continue;
        if (tag == buffer.tag)
            unordered_from = (uint32_t)max_u64(unordered_from, buffers->tag_barrier_epochs[tag]);
        const struct buffer *other = find_overlap(&buffers->lists[tag][!buffer.is_get],
                                                  buffer.start, buffer.end, unordered_from);
        if (other)
            return other;
    }
    buffer.epoch = buffers->epoch;
    buffers->used_tags |= (uint64_t)1 << buffer.tag;
    append(&buffers->lists[buffer.tag][buffer.is_get], &buffer);
    withhold_rights(buffers, &buffer);
    return NULL;
}

/* Drops the buffers from before `epoch`, and widens `freed` to take them in. */
static void drop_buffers(struct buffers *buffers, struct buffer_list *list, uint32_t epoch,
                         struct buffer *freed)
{
    size_t kept = 0;
    for (const struct buffer *item = list->items; item < list->items + list->count; item++) {
        if (item->epoch >= epoch) {
            list->items[kept++] = *item;
            continue;
        }
        memset(buffers->rights + quadword_of(item->start), SIM_MAY_READ | SIM_MAY_WRITE,
               quadwords_of(item));
        if (item->start < freed->start)
            freed->start = item->start & ~(uint32_t)(QUADWORD_BYTES - 1);
        if (item->end > freed->end)
            freed->end = (uint32_t)align_up(item->end, QUADWORD_BYTES);
    }
    list->count = kept;
}

void buffers_confirm(struct buffers *buffers, uint64_t tags)
{
    struct buffer freed = { .start = UINT32_MAX };
    uint32_t proven = buffers->confirmed_epoch;
    FOR_EACH_TAG(tag, tags & buffers->used_tags) {
        proven = (uint32_t)max_u64(proven, buffers->proven_epochs[tag]);
        for (int is_get = 0; is_get < 2; is_get++)
            drop_buffers(buffers, &buffers->lists[tag][is_get], UINT32_MAX, &freed);
    }
    buffers->used_tags &= ~tags;
    if (proven > buffers->confirmed_epoch) {
        buffers->confirmed_epoch = proven;
        FOR_EACH_TAG(tag, buffers->used_tags)
            for (int is_get = 0; is_get < 2; is_get++)
                drop_buffers(buffers, &buffers->lists[tag][is_get], proven, &freed);
    }
    /* Other transfers may share the quadwords that were given back. */
    FOR_EACH_TAG(tag, buffers->used_tags) {
        for (int is_get = 0; is_get < 2; is_get++) {
            const struct buffer_list *list = &buffers->lists[tag][is_get];
            if (!list_overlaps(list, freed.start, freed.end))
                continue;
            for (const struct buffer *item = list->items; item < list->items + list->count; item++)
                if (item->start < freed.end && freed.start < item->end)
                    withhold_rights(buffers, item);
        }
    }
}

const struct buffer *buffers_find_race(const struct buffers *buffers, uint32_t start, uint32_t end,
                                       bool is_write)
{
    /* A store rewrites whole quadwords, so it can undo a get that lands beside it. */
    uint32_t rewritten = is_write ? QUADWORD_BYTES - 1 : 0;
    FOR_EACH_TAG(tag, buffers->used_tags) {
        const struct buffer *found = find_overlap(&buffers->lists[tag][true], start & ~rewritten,
                                                  (end + rewritten) & ~rewritten, 0);
        if (!found && is_write)
            found = find_overlap(&buffers->lists[tag][false], start, end, 0);
        if (found)
            return found;
    }
    return NULL;
}

void buffers_free(struct buffers *buffers)
{
    for (int tag = 0; tag <= DMA_TAGS; tag++)
        for (int is_get = 0; is_get < 2; is_get++)
            free(buffers->lists[tag][is_get].items);
}
