#include "tests/unit/agent/fixture.h"

#include "agent/cpus.h"
#include "agent/files.h"
#include "agent/flag.h"

#define SLOTS 3

static struct cpus cpus;
static int sharing, alone, overlaps;

static void *take_turns(void *seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(GPOINTER_TO_INT(seed));
    for (int i = 0; i < 100; i++) {
        enum cpus_use use = g_rand_int_range(random, 0, 4) ? CPUS_SHARED : CPUS_EXCLUSIVE;
        int *holders = use == CPUS_SHARED ? &sharing : &alone;
        cpus_acquire(&cpus, use, -1, NULL);
        g_atomic_int_inc(holders);
        g_usleep(50);
        if (g_atomic_int_get(&sharing) + SLOTS * g_atomic_int_get(&alone) > SLOTS)
            g_atomic_int_inc(&overlaps);
        g_atomic_int_add(holders, -1);
        cpus_release(&cpus, use);
    }
    return NULL;
}

TEST(no_turn_overlaps_an_exclusive_one)
{
    GThread *threads[2 * SLOTS];
    for (int i = 0; i < 2 * SLOTS; i++)
        threads[i] = g_thread_new("turns", take_turns, GINT_TO_POINTER(i));
    for (int i = 0; i < 2 * SLOTS; i++)
        g_thread_join(threads[i]);
    assert_int_equal(overlaps, 0);
}

TEST(a_canceled_wait_leaves_the_queue)
{
    AUTO_FD int cancel = flag_new();
    assert_true(cpus_acquire(&cpus, CPUS_SHARED, cancel, NULL));
    flag_raise(cancel);
    assert_false(cpus_acquire(&cpus, CPUS_EXCLUSIVE, cancel, NULL));
    assert_true(cpus_acquire(&cpus, CPUS_SHARED, -1, NULL));
}

int main(void)
{
    cpus_init(&cpus, SLOTS);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_turn_overlaps_an_exclusive_one),
        cmocka_unit_test(a_canceled_wait_leaves_the_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
