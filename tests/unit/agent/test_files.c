#include "tests/unit/agent/fixture.h"

#include "agent/files.h"

#include <fcntl.h>
#include <unistd.h>

TEST(no_path_leads_out_of_a_folder)
{
    g_autofree char *path = g_dir_make_tmp("weft-test-XXXXXX", NULL);
    AUTO_FD int top = open(path, O_RDONLY | O_DIRECTORY);
    AUTO_FD int text = file_from_bytes("text", 4, NULL);
    assert_true(folder_add_file(top, "secret", text, 0600, NULL));
    assert_true(folder_add_file(top, "job/own", text, 0600, NULL));
    AUTO_FD int job = folder_open_folder(top, "job");
    assert_int_equal(symlinkat("../secret", job, "link"), 0);
    assert_int_equal(symlinkat("..", job, "up"), 0);
    assert_int_equal(mkfifoat(job, "pipe", 0600), 0);

    AUTO_FD int own = folder_open_file(job, "own");
    assert_true(file_equal(own, text));
    static const char *const escapes[] = { "link", "up/secret", "../secret", "pipe", "up/new" };
    for (size_t i = 0; i < G_N_ELEMENTS(escapes); i++) {
        assert_int_equal(folder_open_file(job, escapes[i]), -1);
        assert_false(folder_add_file(job, escapes[i], text, 0600, NULL));
    }

    g_autoptr(GPtrArray) entries = folder_list(top, NULL);
    g_autoptr(GString) listed = g_string_new(NULL);
    for (unsigned i = entries->len; i-- > 0;) {
        const struct folder_entry *entry = entries->pdata[i];
        g_string_append_printf(listed, "%s ", entry->path);
        unlinkat(top, entry->path, S_ISDIR(entry->status.st_mode) ? AT_REMOVEDIR : 0);
    }
    assert_string_equal(listed->str, "secret job/up job/pipe job/own job/link job ");
    assert_int_equal(rmdir(path), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(no_path_leads_out_of_a_folder) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
