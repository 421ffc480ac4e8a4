/* The simulator's data structures, each against a plain model under seeded random use. */
#include "runtime/sim/agenda.h"
#include "runtime/sim/cell/buffers.h"
#include "runtime/sim/heap.h"
#include "runtime/sim/tags.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

const struct sim_setting weftsim_settings[] = { { 0 } };

static uint32_t below(uint32_t limit)
{
    return (uint32_t)g_random_int_range(0, (gint32)limit);
}

static void tags_replace_the_least_recently_used(void **state)
{
    (void)state;
    enum { MAX_WAYS = 12, LINES = 20 };
    for (uint32_t ways = 1; ways <= MAX_WAYS; ways++) {
        _Alignas(16) uint32_t lines[MAX_WAYS] = { 0 };
        struct tags tags = tags_make(1, ways);
        tags.lines = lines;
        tags.orders = &(uint64_t){ 0 };
        GQueue order = G_QUEUE_INIT;
        for (int step = 0; step < 5000; step++) {
            uint32_t line = 1 + below(LINES);
            bool was_held = g_queue_remove(&order, GUINT_TO_POINTER(line));
            assert_int_equal(tags_find(&tags, line) >= 0, was_held);
            if (below(8) == 0) {
                assert_int_equal(tags_drop(&tags, line), was_held);
                continue;
            }
            assert_int_equal(tags_use(&tags, line), was_held);
            g_queue_push_head(&order, GUINT_TO_POINTER(line));
            if (order.length > ways)
                g_queue_pop_tail(&order);
        }
        g_queue_clear(&order);
    }
}

static void the_agenda_gives_the_earliest_event(void **state)
{
    (void)state;
    struct event events[50] = { 0 };
    struct agenda agenda = { 0 };
    for (uint64_t step = 0; step < 20000; step++) {
        struct event *event = &events[below(G_N_ELEMENTS(events))], *earliest = NULL;
        if (below(3) == 0) {
            agenda_remove(&agenda, event);
        } else {
            event->time = below(30);
            event->rank = step;
            agenda_place(&agenda, event);
        }
        for (event = events; event < events + G_N_ELEMENTS(events); event++)
            if (event->slot && (!earliest || event_precedes(event, earliest)))
                earliest = event;
        assert_ptr_equal(agenda_first(&agenda), earliest);
    }
    free(agenda.slots);
}

static char heap_memory[1 << 20];

static bool reach(struct heap *heap, uintptr_t end)
{
    (void)heap;
    return end <= (uintptr_t)heap_memory + sizeof heap_memory;
}

static void heap_blocks_never_overlap_and_all_space_comes_back(void **state)
{
    (void)state;
    struct {
        unsigned char *start;
        size_t size_bytes;
    } blocks[200] = { 0 };
    struct heap heap;
    heap_init(&heap, (uintptr_t)heap_memory, reach);
    for (int step = 0; step < 30000; step++) {
        unsigned char index = (unsigned char)below(G_N_ELEMENTS(blocks));
        unsigned char **start = &blocks[index].start;
        size_t size_bytes = below(1u << below(17));
        for (size_t i = 0; *start && i < blocks[index].size_bytes; i += 1 + i / 8)
            assert_int_equal((*start)[i], index);
        if (!*start) {
            size_t alignment = (size_t)16 << below(5) * below(3),
                   offset = 16 * below(2) % alignment;
            *start = heap_take(&heap, size_bytes, alignment, offset);
            assert_true(!*start || (uintptr_t)*start % alignment == offset);
        } else if (below(2) || !heap_resize(&heap, *start, size_bytes)) {
            assert_true(heap_give_back(&heap, *start));
            assert_false(heap_give_back(&heap, *start));
            *start = NULL;
        }
        if (*start) {
            assert_true(heap_block_bytes(*start) >= size_bytes);
            memset(*start, index, blocks[index].size_bytes = size_bytes);
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(blocks); i++)
        assert_true(!blocks[i].start || heap_give_back(&heap, blocks[i].start));
    assert_int_equal(heap.used_bytes, 0);
    assert_int_equal(heap.top, heap.start);
    assert_null(heap_take(&heap, SIZE_MAX - 4, 1, 0));
}

enum { STORE_QUADWORDS = 64 };

static void rights_show_exactly_the_unconfirmed_buffers(void **state)
{
    (void)state;
    uint8_t rights[STORE_QUADWORDS];
    uint32_t tags_of[STORE_QUADWORDS][2] = { 0 };
    struct buffers buffers = { .rights =
                                   memset(rights, SIM_MAY_READ | SIM_MAY_WRITE, sizeof rights) };
    for (int step = 0; step < 20000; step++) {
        uint32_t tag = below(4), first = below(STORE_QUADWORDS - 8), end = first + 1 + below(8);
        bool is_get = below(2), is_fenced = below(2), races = false;
        for (uint32_t i = first; i < end; i++)
            races |= (tags_of[i][!is_get] & ~((uint32_t)is_fenced << tag)) != 0;
        enum ordering ordering = is_fenced ? ORDER_FENCE : ORDER_NONE;
        struct buffer buffer = { first * 16, end * 16, .tag = (uint8_t)tag, .is_get = is_get };
        buffers_begin_command(&buffers, tag, ordering);
        assert_int_equal(buffers_add(&buffers, buffer, ordering) != NULL, races);

        uint32_t confirmed = below(3) ? 0 : below(16);
        buffers_confirm(&buffers, confirmed);
        for (uint32_t i = 0; i < STORE_QUADWORDS; i++) {
            tags_of[i][is_get] |= (uint32_t)(!races && i >= first && i < end) << tag;
            bool may_read = !(tags_of[i][true] &= ~confirmed);
            bool may_write = !(tags_of[i][false] &= ~confirmed) && may_read;
            assert_int_equal(rights[i], may_read * SIM_MAY_READ + may_write * SIM_MAY_WRITE);
            assert_int_equal(!buffers_find_race(&buffers, i * 16, i * 16 + 1, true), may_write);
        }
    }
    buffers_free(&buffers);
}

static void a_tag_that_is_never_read_keeps_a_short_list(void **state)
{
    (void)state;
    uint8_t rights[STORE_QUADWORDS] = { 0 };
    struct buffers buffers = { .rights = rights };
    for (int step = 0; step < 200000; step++) {
        uint32_t start = 32 * below(STORE_QUADWORDS / 2);
        assert_null(
            buffers_add(&buffers, (struct buffer){ start, start + 16, .tag = 0 }, ORDER_NONE));
    }
    assert_true(buffers.lists[0][false].capacity < 20000);
    assert_non_null(buffers_find_race(&buffers, 32, 33, true));
    assert_null(buffers_find_race(&buffers, 48, 49, true));
    buffers_free(&buffers);
}

int main(void)
{
    g_random_set_seed(1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tags_replace_the_least_recently_used),
        cmocka_unit_test(the_agenda_gives_the_earliest_event),
        cmocka_unit_test(heap_blocks_never_overlap_and_all_space_comes_back),
        cmocka_unit_test(rights_show_exactly_the_unconfirmed_buffers),
        cmocka_unit_test(a_tag_that_is_never_read_keeps_a_short_list),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
