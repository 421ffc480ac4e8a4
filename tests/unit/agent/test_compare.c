#include "tests/unit/agent/fixture.h"

#include "agent/job/compare.h"

static char *compare(const char *serial, const char *parallel, double tolerance)
{
    g_autoptr(GBytes) left = g_bytes_new(serial, strlen(serial));
    g_autoptr(GBytes) right = g_bytes_new(parallel, strlen(parallel));
    return compare_bytes(left, right, tolerance);
}

TEST(a_tolerance_applies_to_numbers_alone)
{
    static const struct {
        const char *serial, *parallel;
        bool agree;
    } cases[] = {
        { "", "", true },
        { "sum 1.0000\n", "sum 1.0001\n", true },
        { "sum 1.0000\n", "sum 1.0100\n", false },
        { "x= 10.000", "x=  9.999", true },
        { "x=10.000", "x= 9.999", true },
        { "1e+03,-2", "999.9,-2.0001", true },
        { "1.0", "-1.0", false },
        { "0x1.e615afe324p+13 1", "0x1.e615affbdcp+13 1", true },
        { "0x1.e6p+13", "0x1.f6p+13", false },
        { "crc 0x7fe615a0", "crc 0x7fe615a1", false },
        { "0.0", "-0.0", true },
        { "0.0", "1e-30", false },
        { "1.0", "nan", false },
        { "1e999", "1e300", false },
        { "nan 1.0", "nan 1.0001", true },
        { "hash a100000", "hash a100001", false },
        { "hash 100000ab", "hash 100001ab", false },
        { "took 100.00ms", "took 100.01ms", true },
        { "1.0 a", "1.0001 b", false },
        { "1.0\n", "1.0\n2.0\n", false },
        { "1 2", "12", false },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *forward = compare(cases[i].serial, cases[i].parallel, 1e-3);
        g_autofree char *backward = compare(cases[i].parallel, cases[i].serial, 1e-3);
        if (!forward != cases[i].agree || !backward != cases[i].agree)
            fail_msg("'%s' against '%s'", cases[i].serial, cases[i].parallel);
    }
}

TEST(a_difference_has_its_place)
{
    g_autofree char *changed = compare("a\nb \xff 1\nc", "a\nb \xff 2\nc", COMPARE_EXACTLY);
    assert_string_equal(changed, "at line 2 (byte 6) the serial build has \"b \\xff 1\", and this "
                                 "one has \"b \\xff 2\"");
    g_autofree char *shorter = compare("a\nb\n", "a\n", COMPARE_EXACTLY);
    assert_mentions(shorter, "has \"b\", and this one has nothing more");
}

TEST(exact_comparison_misses_no_change)
{
    static const char text[] = "frame 12:   psnr 38.25e+0 dB, -0.5\nchecksum 00ab12\n";
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GBytes) original = g_bytes_new(text, strlen(text));
    for (int i = 0; i < 5000; i++) {
        g_autoptr(GString) changed = mutate(text, random);
        g_autoptr(GBytes) bytes = g_bytes_new(changed->str, changed->len);
        g_autofree char *exact = compare_bytes(original, bytes, COMPARE_EXACTLY);
        g_autofree char *loose = compare_bytes(original, bytes, 0.01);
        assert_int_equal(!exact, g_bytes_equal(original, bytes));
        assert_true(exact || !loose);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tolerance_applies_to_numbers_alone),
        cmocka_unit_test(a_difference_has_its_place),
        cmocka_unit_test(exact_comparison_misses_no_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
