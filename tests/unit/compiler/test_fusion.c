#include "compiler/scratchpad/fusion.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static const double BYTES[] = { 4, 16, 64, 256, 1024, 4096, 16384 };
static const double NS[] = { 50, 51, 53, 62, 97, 238, 804 };
static const struct machine MACHINE = {
    .max_transfer_bytes = 16384, .table_bytes = BYTES, .table_ns = NS, .table_length = 7
};

static GArray *new_runs(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct run));
}

static void add_run(GArray *runs, int64_t offset, int64_t bytes)
{
    g_array_append_vals(runs, &(struct run){ offset, bytes, bytes }, 1);
}

static int count_of_size(const GArray *runs, int64_t bytes)
{
    int count = 0;
    for (guint i = 0; i < runs->len; i++)
        count += g_array_index(runs, struct run, i).bytes == bytes;
    return count;
}

static void gives_the_figures_of_shirota_et_al(G_GNUC_UNUSED void **state)
{
    enum { WIDTH = 1920 };
    static const int diamond[] = { -32 * WIDTH, -16 * WIDTH - 16, -16 * WIDTH + 16, -32,       0,
                                   32,          16 * WIDTH - 16,  16 * WIDTH + 16,  32 * WIDTH };
    g_autoptr(GArray) runs = new_runs();
    for (size_t block = 0; block < G_N_ELEMENTS(diamond); block++)
        for (int row = 0; row < 16; row++)
            add_run(runs, diamond[block] + row * WIDTH, 16);

    g_autoptr(GArray) each = fusion_apply(&MACHINE, FUSION_EACH, runs);
    assert_int_equal(count_of_size(each, 16), 144);
    assert_int_equal(lround(fusion_ns(&MACHINE, each) / 100), 73);

    g_autoptr(GArray) whole = fusion_apply(&MACHINE, FUSION_WHOLE, runs);
    assert_int_equal(count_of_size(whole, 151696), 1);
    assert_int_equal(g_array_index(whole, struct run, 0).useful, 144 * 16);
    assert_int_equal(lround(fusion_ns(&MACHINE, whole) / 100), 75);

    g_autoptr(GArray) near = fusion_apply(&MACHINE, FUSION_NEAR, runs);
    assert_int_equal(near->len, 80);
    assert_int_equal(count_of_size(near, 16), 32);
    assert_int_equal(count_of_size(near, 48), 32);
    assert_int_equal(count_of_size(near, 80), 16);
    assert_int_equal(lround(fusion_ns(&MACHINE, near) / 100), 42);
}

static bool covers(const GArray *transfers, const struct run *run)
{
    for (guint i = 0; i < transfers->len; i++) {
        const struct run *transfer = &g_array_index(transfers, struct run, i);
        if (transfer->offset <= run->offset &&
            run->offset + run->bytes <= transfer->offset + transfer->bytes)
            return true;
    }
    return false;
}

static void every_method_covers_the_runs_and_auto_is_cheapest(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int round = 0; round < 300; round++) {
        g_autoptr(GArray) runs = new_runs();
        int spread = 1 << g_rand_int_range(random, 4, 18);
        for (int i = g_rand_int_range(random, 1, 40); i > 0; i--)
            add_run(runs, g_rand_int_range(random, -spread, spread),
                    g_rand_int_range(random, 1, 600));
        double ns[FUSION_COUNT];
        for (enum fusion fusion = 0; fusion < FUSION_COUNT; fusion++) {
            g_autoptr(GArray) transfers = fusion_apply(&MACHINE, fusion, runs);
            for (guint i = 0; i < runs->len; i++)
                assert_true(covers(transfers, &g_array_index(runs, struct run, i)));
            ns[fusion] = fusion_ns(&MACHINE, transfers);
        }
        for (enum fusion fusion = 0; fusion < FUSION_AUTO; fusion++)
            assert_true(ns[FUSION_AUTO] <= ns[fusion] + 1e-6);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_the_figures_of_shirota_et_al),
        cmocka_unit_test(every_method_covers_the_runs_and_auto_is_cheapest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
