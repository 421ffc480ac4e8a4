/* Drives streams as generated code does, on a machine whose buffers hold a given number of bytes.
 */
#include "runtime/stream/stream.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

enum { RING = 2, ORIGIN = 1 << 20, MAX_TILES = 4096 };

/* for (i = 0; i < trips; i++) a[i] = a[i - distance]; on bytes. */
struct loop {
    int trips, tile, least, distance, room;
    int bad_from, bad_to; /* iterations for which the windows do not hold */
};

struct outcome {
    int tiles, staged_iterations, refusals;
};

static int proposal_stands(const struct loop *loop)
{
    int first = (int)weft_proposed_first(0), count = weft_proposed_count(0);
    weft_window(0, 0, 0, WEFT_OUTPUT | WEFT_WRITTEN, ORIGIN + first, count, 1, 0, 0);
    weft_window(0, 1, 0, WEFT_INPUT, ORIGIN + first - loop->distance, count, 1, 0, 0);
    int holds = first >= loop->bad_to || first + count <= loop->bad_from;
    return weft_stream_judge(weft_streams, 2, MIN(count, loop->room), holds);
}

/* Checks that tiles cover the iterations in order, and that staged ones break no rule. */
static struct outcome run(const struct loop *loop)
{
    struct weft_stream *stream = weft_streams;
    struct outcome outcome = { 0 };
    int computed = 0;
    weft_stream_begin(stream, RING, (unsigned)loop->trips, loop->tile, loop->least, 1, 1);
    while (weft_stream_advance(stream)) {
        while (weft_stream_proposes(0)) {
            int first = (int)weft_proposed_first(0), count = weft_proposed_count(0);
            if (!proposal_stands(loop)) {
                assert_true(++outcome.refusals < 40 * MAX_TILES);
                continue;
            }
            assert_true(count <= loop->room && count <= loop->distance);
            assert_true(first >= loop->bad_to || first + count <= loop->bad_from);
            /* Its gets start now, so all that it reads must have been computed. */
            assert_true(first + count - loop->distance <= computed);
            weft_stream_enqueue(stream, 1);
        }
        assert_int_equal(weft_tile_first(0), computed);
        assert_true(weft_tile_count(0) > 0 && ++outcome.tiles <= MAX_TILES);
        assert_true(stream->current->is_staged || weft_tile_is_last(0));
        computed += weft_tile_count(0);
        outcome.staged_iterations += stream->current->is_staged ? weft_tile_count(0) : 0;
        stream->is_computing = 1;
    }
    assert_int_equal(computed, loop->trips);
    return outcome;
}

static void refused_proposals_lose_and_repeat_no_iteration(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int i = 0; i < 20000; i++) {
        struct loop loop = { .trips = g_rand_int_range(random, 0, 400),
                             .tile = g_rand_int_range(random, 1, 70),
                             .distance = g_rand_int_range(random, 1, 150),
                             .room = g_rand_int_range(random, 0, 80),
                             .bad_from = g_rand_int_range(random, 0, 500) };
        loop.least = g_rand_int_range(random, 1, loop.tile + 1);
        loop.bad_to = loop.bad_from + g_rand_int_range(random, 1, 50);
        run(&loop);
    }
}

static void a_tile_that_does_not_fit_is_cut_once(void **state)
{
    (void)state;
    struct outcome outcome = run(&(struct loop){ 1000, 64, 4, 5000, .room = 20 });
    assert_int_equal(outcome.staged_iterations, 1000);
    assert_int_equal(outcome.tiles, 50);
    assert_int_equal(outcome.refusals, 1);
}

static void staging_resumes_after_iterations_that_cannot_be_staged(void **state)
{
    (void)state;
    struct outcome outcome = run(&(struct loop){ 1000, 64, 4, 5000, 64, 500, 510 });
    assert_in_range(outcome.staged_iterations, 960, 990);
}

static void refusals_stay_few_when_nothing_can_be_staged(void **state)
{
    (void)state;
    struct outcome outcome = run(&(struct loop){ 100000, 64, 4, .distance = 1, .room = 64 });
    assert_int_equal(outcome.staged_iterations, 0);
    assert_in_range(outcome.refusals, 1, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refused_proposals_lose_and_repeat_no_iteration),
        cmocka_unit_test(a_tile_that_does_not_fit_is_cut_once),
        cmocka_unit_test(staging_resumes_after_iterations_that_cannot_be_staged),
        cmocka_unit_test(refusals_stay_few_when_nothing_can_be_staged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
