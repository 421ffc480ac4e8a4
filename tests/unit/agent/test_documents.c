/* What the agent reads of a job's own making: its build log, report and profile. */
#include "tests/unit/agent/fixture.h"

#include "agent/job/diagnostics.h"
#include "agent/job/documents.h"
#include "agent/job/shares.h"

/* The samples are written with ' for ". */
static char *requote(const char *text)
{
    return g_strdelimit(g_strdup(text), "'", '"');
}

static json_t *parse(enum document kind, const char *text, GError **error)
{
    g_autofree char *json = requote(text);
    return document_parse(kind, json, strlen(json), error);
}

static void assert_json(const json_t *actual, const char *expected)
{
    g_autofree char *wanted = requote(expected);
    g_autofree char *text = json_dumps(actual, JSON_REAL_PRECISION(6));
    assert_string_equal(text, wanted);
}

static const char report_text[] =
    "{'loops': ["
    "{'file': 'a.c', 'line': 1, 'end_line': 3, 'parallel': true, 'share': 0.8},"
    "{'file': './a.c', 'line': 5, 'end_line': 9, 'parallel': true, 'share': 0.1, 'calls': ['f']},"
    "{'file': 'a.c', 'line': 20, 'end_line': 20, 'parallel': true, 'share': 0.01, 'calls': ['f']},"
    "{'file': 'b.c', 'line': 1, 'parallel': false, 'share': 0.09}]}";

static const char profile_text[] =
    "{'method': 'simulated', 'complete': true, 'cycles': 100, 'seconds': 1e-7, 'cores': [],"
    "'cache': {'lines': ["
    "{'file': '/job/work/a.c', 'line': 2, 'function': 'main', 'cycles': 10},"
    "{'file': 'a.c', 'line': 9, 'function': 'main', 'cycles': 20},"
    "{'file': 'b.c', 'line': 2, 'function': 'f', 'cycles': 70}]}}";

TEST(a_profile_gives_loops_their_shares)
{
    json_auto_t *report = parse(DOCUMENT_REPORT, report_text, NULL);
    json_auto_t *profile = parse(DOCUMENT_PROFILE, profile_text, NULL);
    json_auto_t *refined = shares_refine(report, profile);
    json_auto_t *shares = json_array();
    size_t i;
    json_t *loop;
    json_array_foreach(json_object_get(refined, "loops"), i, loop)
        json_array_append_new(shares, json_pack("[OO]", json_object_get(loop, "line"),
                                                json_object_get(loop, "share")));
    assert_json(shares, "[[5, 0.9], [1, 0.1], [1, 0.09], [20, 0.07]]");
}

TEST(a_forged_document_is_refused)
{
    static const char *const cases[][2] = {
        { "", "not JSON" },
        { "[]", "'loops'" },
        { "{'loops': [], 'loops': []}", "duplicate" },
        { "{'loops': [7]}", "'line'" },
        { "{'loops': [{'line': -1, 'parallel': true}]}", "'line'" },
        { "{'loops': [{'line': 1, 'parallel': true, 'file': {}}]}", "'file'" },
        { "{'loops': [], 'x': '\\u0000'}", "not JSON" },
        { "{'loops': [], 'x': [[[[[[[[[[[[[[]]]]]]]]]]]]]]}", "deep" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(parse(DOCUMENT_REPORT, cases[i][0], &error));
        assert_mentions(error->message, cases[i][1]);
    }
    g_autofree char *huge = g_strnfill(6 << 20, ' ');
    g_autoptr(GError) error = NULL;
    assert_null(parse(DOCUMENT_PROFILE, huge, &error));
    assert_mentions(error->message, "larger");
}

TEST(shares_stay_between_zero_and_one_whatever_the_profile)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    json_auto_t *report = parse(DOCUMENT_REPORT, report_text, NULL);
    int accepted = 0;
    for (int round = 0; round < 3000; round++) {
        g_autoptr(GString) text = mutate(profile_text, random);
        json_auto_t *profile = parse(DOCUMENT_PROFILE, text->str, NULL);
        json_auto_t *refined = profile ? shares_refine(report, profile) : NULL;
        accepted += refined != NULL;
        size_t i;
        json_t *loop;
        json_array_foreach(json_object_get(refined, "loops"), i, loop) {
            double share = json_real_value(json_object_get(loop, "share"));
            assert_true(share >= 0 && share <= 1);
        }
    }
    assert_true(accepted > 0);
}

TEST(diagnostics_are_found_in_a_log)
{
    static const char log[] = "weftcc -c a.c\n"
                              "In file included from a.c:1:\n"
                              "../work/x: y.h:2:5: warning: caf\xe9 [-Wall]\n"
                              "    2 | puts(\"b.c:1:1: error: quoted\");\n"
                              "      |     ^\n"
                              "ld.lld: error: undefined symbol: f\n"
                              ">>> referenced by a.c:7 (/job/work/a.c:7)\n"
                              "/job/work/a.c:3:10: fatal error: no file";
    json_auto_t *diagnostics = diagnostics_parse(log, strlen(log));
    assert_json(diagnostics, "[{'file': 'x: y.h', 'line': 2, 'column': 5, 'severity': 'warning', "
                             "'message': 'caf\xef\xbf\xbd [-Wall]'}, "
                             "{'file': 'a.c', 'line': 7, 'column': null, 'severity': 'error', "
                             "'message': 'undefined symbol: f'}, "
                             "{'file': 'a.c', 'line': 3, 'column': 10, 'severity': 'error', "
                             "'message': 'no file'}]");
    g_autofree char *first = diagnostics_first_error(diagnostics);
    assert_string_equal(first, "a.c:7: undefined symbol: f");
}

TEST(warnings_cannot_crowd_out_an_error)
{
    g_autoptr(GString) log = g_string_new(NULL);
    for (int i = 0; i < 3 * DIAGNOSTICS_MAX; i++)
        g_string_append(log, "a.c:1:1: warning: w\n");
    g_string_append(log, "a.c:2:3: error: e\n");
    json_auto_t *diagnostics = diagnostics_parse(log->str, log->len);
    g_autofree char *first = diagnostics_first_error(diagnostics);
    assert_int_equal(json_array_size(diagnostics), DIAGNOSTICS_MAX + 1);
    assert_string_equal(first, "a.c:2:3: e");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_profile_gives_loops_their_shares),
        cmocka_unit_test(a_forged_document_is_refused),
        cmocka_unit_test(shares_stay_between_zero_and_one_whatever_the_profile),
        cmocka_unit_test(diagnostics_are_found_in_a_log),
        cmocka_unit_test(warnings_cannot_crowd_out_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
