#include "compiler/driver/pragmas.h"

#include "compiler/front/scm_pragmas.h"

#include <stdio.h>
#include <string.h>

static const char marker[] = "weft_scm_argument ";

static bool run_on_text(struct command *command, const char *name, const char *text)
{
    const char *path = work_path(name);
    file_write(path, text, strlen(text));
    WORDS_ADD(command->words, "-Wno-everything", "-fno-caret-diagnostics", path);
    command->output_path = work_path("output");
    command_start(command);
    return command_finish_or_tell(command);
}

/* The macros' definitions in their order, with a line for each argument where its pragma stood. */
static const char *arguments_among_macros(const struct command *preprocessor)
{
    struct command *command = command_new();
    words_add_all(command->words, WORDS_OF(preprocessor->words) + 1);
    WORDS_ADD(command->words, "-dD");
    command->output_path = work_path("macros.i");
    command_run(command);
    g_auto(GStrv) lines = g_strsplit(file_read(command->output_path, NULL), "\n", -1);
    g_autoptr(GString) text = g_string_new(NULL);
    for (char **line = lines; *line; line++) {
        if (g_str_has_prefix(*line, "#define ") || g_str_has_prefix(*line, "#undef ")) {
            g_string_append_printf(text, "%s\n", *line);
            continue;
        }
        g_autoptr(GPtrArray) pragmas = scm_pragmas_find(*line);
        FOR_EACH(struct scm_pragma, pragma, pragmas)
            FOR_EACH(char, argument, pragma->arguments)
                g_string_append_printf(text, "%s%s\n", marker, argument);
    }
    return arena_printf("%s", text->str);
}

static bool expand_macros(GPtrArray *pragmas, const struct command *preprocessor)
{
    struct command *command = command_new();
    WORDS_ADD(command->words, "-E", "-P", "-undef");
    if (!run_on_text(command, "arguments.c", arguments_among_macros(preprocessor)))
        return false;
    g_auto(GStrv) parts = g_strsplit(file_read(command->output_path, NULL), marker, -1);
    char **next = parts[0] ? parts + 1 : parts;
    FOR_EACH(struct scm_pragma, pragma, pragmas)
        for (guint i = 0; i < pragma->arguments->len && *next; i++)
            pragma->arguments->pdata[i] =
                (char *)arena_printf("%s", g_strstrip(g_strdelimit(*next++, "\n", ' ')));
    return true;
}

bool pragmas_prepare(struct unit *unit, const struct command *preprocessor)
{
    g_autoptr(GPtrArray) pragmas = scm_pragmas_find(unit->text);
    bool are_valid = true;
    FOR_EACH(struct scm_pragma, pragma, pragmas) {
        if (pragma->error)
            fprintf(stderr, "%s:%d:1: error: %s\n", pragma->loc.file, pragma->loc.line,
                    pragma->error);
        are_valid &= !pragma->error;
    }
    if (pragmas->len == 0 || !are_valid)
        return are_valid;
    if (preprocessor && !expand_macros(pragmas, preprocessor))
        return false;
    unit->text = scm_pragmas_respell(unit->text, pragmas, scm_pragma_text);
    struct command *checker = command_new();
    words_extend(checker->words, unit->flags);
    WORDS_ADD(checker->words, "-undef", "-fsyntax-only");
    return run_on_text(checker, "directives.i",
                       scm_pragmas_respell(unit->text, pragmas, scm_pragma_as_call));
}
