#include "tests/unit/agent/fixture.h"

#include "agent/boards/config.h"

static const char sample[] = "# The lab\n"
                             "[board ps3-1]\r\n"
                             "target = ps3\r\n"
                             "driver = ssh\n"
                             "host = weft@ps3-1\n"
                             "ssh_options = -J gate '-oCiphers=+a b'\n"
                             "tags = rack1, old;slow\n"
                             "fault_statuses = 125 255\n"
                             "console = printf '%s\\n' \"$WEFT_BOARD\" # kept\n"
                             "boot_s = 1.5\n"
                             "[board here]\n"
                             "target=host\n"
                             "cores=4";

TEST(keys_are_read_as_they_stand)
{
    g_autoptr(GPtrArray) boards = config_parse(sample, strlen(sample), NULL);
    const struct board *ps3 = board_find(boards, "ps3-1"), *here = board_find(boards, "here");
    assert_int_equal(ps3->driver, DRIVER_SSH);
    assert_string_equal(ps3->target, "ps3");
    assert_string_equal(ps3->runner.ssh_options[2], "-oCiphers=+a b");
    assert_true(
        g_strv_equal((const char **)ps3->tags, (const char *[]){ "rack1", "old", "slow", NULL }));
    assert_true(ps3->fault_statuses[125] && ps3->fault_statuses[255] && !ps3->fault_statuses[1]);
    assert_string_equal(ps3->hooks[HOOK_CONSOLE], "printf '%s\\n' \"$WEFT_BOARD\" # kept");
    assert_float_equal(ps3->boot_s, 1.5, 0);
    assert_int_equal(here->driver, DRIVER_LOCAL);
    assert_int_equal(here->cores, 4);
}

TEST(a_mistake_is_named)
{
    static const char *const cases[][2] = {
        { "", "no [board NAME]" },
        { "[ps3]\n", "should be [board NAME]" },
        { "[board a/b]\ntarget=host", "'a/b' is not a name" },
        { "[board a]\n", "[board a] needs a target" },
        { "[board a]\ntarget=../x", "target: '../x' is not a name" },
        { "[board a]\ntarget=host\ncore=2", "core: there is no such key" },
        { "[board a]\ntarget=host\ncores=0", "cores: " },
        { "[board a]\ntarget=host\nhost=h", "host: does not go with driver=local" },
        { "[board a]\ntarget=host\ndriver=usb", "not local, slurm, ssh or command" },
        { "[board a]\ntarget=host\ndriver=ssh", "needs a host" },
        { "[board a]\ntarget=host\ndriver=command", "needs a run command" },
        { "[board a]\ntarget=host\ndriver=command\nrun=x", "absolute path" },
        { "[board a]\ntarget=host\ndriver=ssh\nhost=h\nboot_s=2m", "boot_s: '2m'" },
        { "[board a]\ntarget=host\ncflags='", "cflags: " },
        { "[board a]\ntarget=host\n[board a]\ntarget=ps3", "target: is given twice" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(config_parse(cases[i][0], strlen(cases[i][0]), &error));
        assert_mentions(error->message, cases[i][1]);
    }
}

TEST(damaged_text_gives_whole_boards_or_an_error)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int i = 0; i < 3000; i++) {
        g_autoptr(GString) text = mutate(sample, random);
        g_autoptr(GError) error = NULL;
        g_autoptr(GPtrArray) boards = config_parse(text->str, text->len, &error);
        assert_true(!boards != !error);
        for (unsigned b = 0; boards && b < boards->len; b++) {
            const struct board *board = boards->pdata[b];
            assert_true(board->target && board->tags && board->runner.ssh_options);
        }
    }
}

static char **example_paths;

TEST(the_shipped_examples_are_valid)
{
    assert_non_null(*example_paths);
    for (char **path = example_paths; *path; path++) {
        g_autofree char *text = NULL;
        assert_true(g_file_get_contents(*path, &text, NULL, NULL));
        g_autoptr(GError) error = NULL;
        g_autoptr(GPtrArray) boards = config_parse(text, strlen(text), &error);
        if (!boards)
            fail_msg("%s: %s", *path, error->message);
    }
}

int main(G_GNUC_UNUSED int argc, char **argv)
{
    example_paths = argv + 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_are_read_as_they_stand),
        cmocka_unit_test(a_mistake_is_named),
        cmocka_unit_test(the_shipped_examples_are_valid),
        cmocka_unit_test(damaged_text_gives_whole_boards_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
