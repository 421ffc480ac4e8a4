/* weft: the command line of a Weft daemon. */
#include "api/cli/ci.h"
#include "api/cli/commands.h"
#include "api/cli/output.h"
#include "api/cli/request.h"
#include "api/cli/session.h"
#include "api/spec.h"

#define COMMON_OPTIONS "json local url token_file"

static const struct command {
    const char *name, *usage, *purpose;
    int (*run)(const struct arguments *arguments);
    unsigned least_words, most_words;
    const char *options;
    bool submits; /* takes a job's fields, compiler flags and the program's arguments */
} commands[] = {
    { "run", "FILE|FOLDER... [-- ARG...]", "build and run a program, and print its output",
      command_run, 1, G_MAXUINT, "detach quiet " CI_OPTIONS, true },
    { "sweep", "FILE|FOLDER... --cores 1,2,4", "compare cores, targets or strategies",
      command_sweep, 1, G_MAXUINT, "svg", true },
    { "status", "[JOB]", "summarize a job", command_status, 0, 1, CI_OPTIONS, false },
    { "explain", "[JOB]", "show the source with each loop's verdict", command_explain, 0, 1, "",
      false },
    { "diff", "JOB JOB", "compare two profiles by line and DMA site", command_diff, 2, 2, "",
      false },
    { "logs", "[JOB]", "print a job's output, following it to its end", command_logs, 0, 1, "",
      false },
    { "get", "JOB [ARTIFACT]", "list a job's files, or download one", command_get, 1, 2, "output",
      false },
    { "list", "", "list jobs, newest first", command_list, 0, 0, "state target label owner limit",
      false },
    { "cancel", "JOB", "stop a job", command_cancel, 1, 1, "", false },
    { "boards", "", "list the farm's boards", command_boards, 0, 0, "", false },
    { "reserve", "BOARD", "keep a board for your own jobs", command_reserve, 1, 1,
      "duration_s release", false },
    { "token", "create|list|revoke ID", "manage tokens", command_token, 1, 2,
      "user role note expires_in_s", false },
};

static void print_overview(FILE *stream)
{
    fputs("usage: weft COMMAND [OPTION...]\n\n", stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(stream, "  %-8s %-29s %s\n", commands[i].name, commands[i].usage,
                commands[i].purpose);
    fputs(
        "\nWEFT_URL and WEFT_TOKEN name the daemon; --local needs none. JOB is an id, or `last`.\n"
        "`weft COMMAND --help` lists a command's options, and `man weft` explains them.\n",
        stream);
}

static void print_help(const struct command *command)
{
    printf("usage: weft %s %s\n%s\n\noptions:\n", command->name, command->usage, command->purpose);
    g_autoptr(GString) names = g_string_new(COMMON_OPTIONS " ");
    g_string_append(names, command->options);
    for (size_t i = 0; command->submits && spec_field_name(i); i++)
        if (request_is_field(spec_field_name(i)))
            g_string_append_printf(names, " %s", spec_field_name(i));
    g_auto(GStrv) list = g_strsplit(g_strchomp(g_strdelimit(names->str, "_", '-')), " ", -1);
    for (int i = 0; list[i]; i++)
        printf("  --%-*s%s", i % 4 == 3 || !list[i + 1] ? 0 : 18, list[i],
               i % 4 == 3 || !list[i + 1] ? "\n" : "");
}

static void check_arguments(const struct command *command, const struct arguments *arguments)
{
    for (unsigned i = 0; i < arguments->options->len; i++) {
        const char *name = g_array_index(arguments->options, struct option_value, i).name;
        if (!words_hold(COMMON_OPTIONS, name) && !words_hold(command->options, name) &&
            !(command->submits && request_is_field(name)))
            quit(STATUS_USAGE, "%s has no option --%s; see weft %s --help", command->name, name,
                 command->name);
    }
    if (arguments->words->len < command->least_words ||
        arguments->words->len > command->most_words ||
        (!command->submits && (arguments->flags->len || *arguments->rest)))
        quit(STATUS_USAGE, "usage: weft %s %s", command->name, command->usage);
}

int main(int argc, char **argv)
{
    if (argc < 2 || words_hold("help --help -h", argv[1])) {
        print_overview(argc < 2 ? stderr : stdout);
        return argc < 2 ? STATUS_USAGE : 0;
    }
    if (g_str_equal(argv[1], "--version"))
        return puts("weft " WEFT_VERSION) < 0;
    const struct command *command = commands;
    while (!g_str_equal(command->name, argv[1]))
        if (++command == commands + G_N_ELEMENTS(commands))
            quit(STATUS_USAGE, "there is no command '%s'; see weft --help", argv[1]);

    static struct arguments arguments;
    arguments_parse(&arguments, argv + 2);
    if (arguments_switch(&arguments, "help")) {
        print_help(command);
        return 0;
    }
    check_arguments(command, &arguments);
    session_open(&arguments);
    return command->run(&arguments);
}
