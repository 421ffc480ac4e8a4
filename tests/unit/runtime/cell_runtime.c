/* The parts of the PS3's runtime that need no SDK. */
#include "runtime/cell/ppe_history.h"
#include "runtime/cell/spe_exact.h"

#include <glib.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <xmmintrin.h>

#include <cmocka.h>

enum { DENORMALS_ARE_ZERO = 1 << 6, RESULTS = 12, SAMPLES = 200000 };

/* Mostly at the ends of the range, and around the limits that the careful operations use. */
static double sample(GRand *random)
{
    static const int exponents[] = {
        0, 0, 0, 1, 2, 50, 600, 623, 880, 897, 1023, 1423, 2046, 2047
    };
    uint64_t exponent = (uint64_t)exponents[g_rand_int_range(random, 0, G_N_ELEMENTS(exponents))];
    uint64_t fraction = ((uint64_t)g_rand_int(random) << 32 | g_rand_int(random)) >> 12;
    fraction >>= g_rand_boolean(random) ? 0 : g_rand_int_range(random, 0, 60);
    return weft_from_bits((uint64_t)g_rand_boolean(random) << 63 | exponent << 52 | fraction);
}

static __attribute__((noinline)) void compute_plainly(double a, double b, float c, double *results)
{
    double order = a < b ? -1 : a > b ? 1 : a == b ? 0 : NAN;
    double quiet = isnan(a) ? a + a : a; /* gcc's own floor() passes a signalling NaN on */
    double all[RESULTS] = {
        a + b,        a - b,       a * b,        a / b,        order, sqrt(a),
        floor(quiet), ceil(quiet), trunc(quiet), round(quiet), c,     (float)a
    };
    memcpy(results, all, sizeof all);
}

static __attribute__((noinline)) void compute_carefully(double a, double b, float c,
                                                        double *results)
{
    double all[RESULTS] = {
        weft_exact_add(a, b),    weft_exact_subtract(a, b), weft_exact_multiply(a, b),
        weft_exact_divide(a, b), weft_exact_compare(a, b),  weft_exact_sqrt(a),
        weft_exact_floor(a),     weft_exact_ceil(a),        weft_exact_trunc(a),
        weft_exact_round(a),     weft_exact_widen(c),       weft_exact_widen(weft_exact_narrow(a)),
    };
    memcpy(results, all, sizeof all);
}

static void careful_operations_are_exact_on_a_unit_without_denormals(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    unsigned mode = _mm_getcsr();
    for (int i = 0; i < SAMPLES; i++) {
        double a = sample(random), b = sample(random), expected[RESULTS], got[RESULTS];
        /* Which of two NaNs an operation gives is the compiler's choice. */
        if (isnan(a) && isnan(b))
            continue;
        union weft_float c = { .bits = g_rand_int(random) & (i % 2 ? 0x80ffffff : ~0U) };
        compute_plainly(a, b, c.value, expected);
        _mm_setcsr(mode | DENORMALS_ARE_ZERO);
        compute_carefully(a, b, c.value, got);
        _mm_setcsr(mode);
        for (int k = 0; k < RESULTS; k++)
            if (weft_bits_of(got[k]) != weft_bits_of(expected[k]))
                fail_msg("result %d of %a, %a and %a is %a, not %a", k, a, b, c.value, got[k],
                         expected[k]);
    }
}

static void the_share_follows_the_paces(void **state)
{
    (void)state;
    struct weft_history history = { 0 };
    pace_note(&history.spe, 100, 100);
    assert_false(history_knows_both(&history));
    pace_note(&history.ppe, 10, 5);
    assert_float_equal(history_share(&history, 6), 0.25, 1e-6);
}

static void only_steady_losses_keep_a_kernel_on_the_ppe(void **state)
{
    (void)state;
    struct weft_history history = { 0 };
    for (int launch = 0; launch < WEFT_TRIAL_PART; launch++) {
        assert_false(history_wants_trial(&history, 100));
        history_note_launch(&history, 100, 101);
    }
    assert_true(history_wants_trial(&history, 100));
    pace_note(&history.ppe, 100, 100);
    const double ticks[] = { 900, 900, 50, 200, 200, 200 };
    for (size_t launch = 0; launch < G_N_ELEMENTS(ticks); launch++) {
        assert_false(history_expects_loss(&history, 100));
        history_note_launch(&history, 100, ticks[launch]);
    }
    assert_true(history_expects_loss(&history, 100));
    assert_false(history_expects_loss(&history, 1000));
}

static void mirrors_that_keep_missing_are_given_up_for_that_size(void **state)
{
    (void)state;
    struct weft_history history = { 0 };
    const int have_served[] = { 0, 0, 0, 1, 0, 0, 0, 0 };
    for (size_t launch = 0; launch < G_N_ELEMENTS(have_served); launch++) {
        assert_true(history_wants_mirrors(&history, 100));
        history_note_mirrors(&history, 100, 1000, have_served[launch] ? 10 : 480, 50);
    }
    assert_false(history_wants_mirrors(&history, 100));
    assert_true(history_wants_mirrors(&history, 10));
    history_note_mirrors(&history, 10, 40, 0, 50);
    assert_false(history_wants_mirrors(&history, 10));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(careful_operations_are_exact_on_a_unit_without_denormals),
        cmocka_unit_test(the_share_follows_the_paces),
        cmocka_unit_test(only_steady_losses_keep_a_kernel_on_the_ppe),
        cmocka_unit_test(mirrors_that_keep_missing_are_given_up_for_that_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
