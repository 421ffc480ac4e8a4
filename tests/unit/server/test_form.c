#include "server/http/form.h"
#include "tests/unit/server/fixture.h"

static void add_part(struct form *form, const char *field, const char *filename, const char *text)
{
    form_add_piece(form, field, filename, "", 0, 0);
    for (size_t i = 0; text[i]; i++)
        form_add_piece(form, field, filename, text + i, i, 1);
}

static void parts_may_come_a_byte_at_a_time(void **state)
{
    (void)state;
    struct form *form = form_new(&settings, false);
    add_part(form, "source", "./b.c", "int b;");
    add_part(form, "source", "a.c", "");
    add_part(form, "input", "", "");
    add_part(form, "labels", NULL, "x");
    add_part(form, "labels", NULL, "y");
    assert_true(form_finish(form));

    const struct spec *spec = form->specs->pdata[0];
    assert_int_equal(spec->sources->len, 2);
    assert_int_equal(spec->inputs->len, 0);
    const struct spec_file *file = spec->sources->pdata[1];
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, "int b;", -1);
    assert_string_equal(file->name, "b.c");
    assert_string_equal(file->sha256, digest);
    assert_true(g_strv_equal((const char *const *)spec->labels, KEYS("x", "y")));
    form_free(form);
}

static void a_raw_archive_is_known_by_its_content(void **state)
{
    (void)state;
    static const struct {
        char bytes[8];
        const char *name;
    } cases[] = { { "\x1f\x8b\x08", "source.tar.gz" },
                  { "PK\3\4", "source.zip" },
                  { { '/', '/', '/', '/', '/', '/', '/', '/' }, "main.c" } };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct form *form = form_new(&settings, false);
        struct spool *body = spool_new(&settings);
        spool_write(body, cases[i].bytes, sizeof cases[i].bytes);
        spool_seal(body);
        form_add_body(form, body);
        assert_true(form_finish(form));
        const struct spec *spec = form->specs->pdata[0];
        assert_string_equal(((struct spec_file *)spec->sources->pdata[0])->name, cases[i].name);
        form_free(form);
    }
}

static void a_batch_has_every_combination(void **state)
{
    (void)state;
    struct form *form = form_new(&settings, true);
    json_auto_t *body = json_loads("{\"sources\": {\"a.c\": \"\"}, \"each_cores\": [1, 2],"
                                   " \"each_args\": [\"a,b\", [\"c d\"]], \"each_fp\": \"fast\"}",
                                   0, NULL);
    form_add_json(form, body);
    assert_true(form_finish(form));
    assert_int_equal(form->specs->len, 4);
    for (guint i = 0; i < 4; i++) {
        const struct spec *spec = form->specs->pdata[i];
        assert_int_equal(spec->cores, 1 + i / 2);
        assert_string_equal(spec->args[0], i % 2 ? "c d" : "a,b");
        assert_string_equal(spec->fp, "fast");
    }
    form_free(form);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(parts_may_come_a_byte_at_a_time),
        FIXTURE_TEST(a_raw_archive_is_known_by_its_content),
        FIXTURE_TEST(a_batch_has_every_combination),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
