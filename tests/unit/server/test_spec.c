#include "api/cflags.h"
#include "api/spec.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define DIGEST "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void flags_cannot_reach_outside_the_job(void **state)
{
    (void)state;
    static const char *const allowed[] = {
        "-DN=9", "-DF(x)=(x+1)", "-Iinc/a b",  "-I.", "-O3",
        "-Wall", "-Werror=vla",  "-std=gnu99", "-lm", "-fwrapv"
    };
    static const char *const refused[] = {
        "-I/etc",       "-I..",         "-Ia/../..",   "-I=x",       "-I@f",      "-I-",
        "-include/etc", "-include-pch", "@file",       "-Wl,-T,x",   "-Wp,-MD,x", "-Wa,x",
        "-fplugin=x",   "-Xclang",      "-B.",         "-o",         "-l:/etc/x", "-DA\n-o",
        "-DA=1\n",      "-Ofast",       "-ffast-math", "--target=x", "a.c",       "-D",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(allowed); i++)
        assert_true(cflags_allowed(allowed[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        if (cflags_allowed(refused[i]))
            fail_msg("%s", refused[i]);
}

static void flags_are_joined_to_their_values(void **state)
{
    (void)state;
    g_autoptr(Spec) spec = spec_new();
    struct spec_error error;
    assert_true(spec_set(spec, "cflags", "-D N=9 -I 'a b'", &error));
    assert_true(spec_set(spec, "cflags", " ", &error));
    assert_true(g_strv_equal((const char *const *)spec->cflags,
                             (const char *const[]){ "-DN=9", "-Ia b", NULL }));
    assert_false(spec_set(spec, "cflags", "-I /etc", &error));
    assert_string_equal(error.field, "cflags");
}

static void text_keeps_nuls_and_replaces_invalid_bytes(void **state)
{
    (void)state;
    json_auto_t *text = text_to_json("a\0\xff\xc3\xa9\xed\xa0\x80\xc3", 9);
    g_autofree char *dumped = json_dumps(text, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    assert_string_equal(dumped, "\"a\\u0000\\uFFFD\\u00E9\\uFFFD\\uFFFD\\uFFFD\\uFFFD\"");
}

/* Whatever is accepted must reach an agent unchanged, and whatever is refused must be printable. */
static void random_specs_survive_json(void **state)
{
    (void)state;
    static const char *const pieces[] = { "1", "0.5",  "true", "fast", "make", "-DX",        "a",
                                          "=", ",",    " ",    "'",    "\\",   "/",          "..",
                                          "é", "\xff", "#",    "e9",   DIGEST, ("a=" DIGEST) };
    size_t field_count = 0, accepted = 0;
    while (spec_field_name(field_count))
        field_count++;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 2000; round++) {
        g_autoptr(Spec) spec = spec_new();
        struct spec_error error;
        assert_true(spec_set(spec, "source", "main.c=" DIGEST, &error));
        for (int i = 0; i < 20; i++) {
            g_autoptr(GString) text = g_string_new(NULL);
            for (int n = g_rand_int_range(random, 0, 4); n > 0; n--)
                g_string_append(text, pieces[g_rand_int(random) % G_N_ELEMENTS(pieces)]);
            if (!spec_set(spec, spec_field_name(g_rand_int(random) % field_count), text->str,
                          &error))
                assert_true(g_utf8_validate(error.message, -1, NULL));
        }
        if (!spec_finish(spec, &error))
            continue;
        accepted++;
        json_auto_t *sent = spec_to_json(spec);
        g_autoptr(Spec) received = spec_from_json(sent, &error);
        assert_non_null(received);
        json_auto_t *again = spec_to_json(received);
        assert_true(json_equal(sent, again));
    }
    assert_true(accepted > 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flags_cannot_reach_outside_the_job),
        cmocka_unit_test(flags_are_joined_to_their_values),
        cmocka_unit_test(text_keeps_nuls_and_replaces_invalid_bytes),
        cmocka_unit_test(random_specs_survive_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
