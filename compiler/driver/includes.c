#include "compiler/driver/includes.h"

#include "compiler/ir/arena.h"

#include <stdbool.h>
#include <string.h>

static void append_feature_macros(GString *out, const char *source)
{
    g_autoptr(GRegex) define =
        g_regex_new("^\\s*#\\s*define\\s+(_\\w+_SOURCE|_FILE_OFFSET_BITS)\\b[ \\t]*(\\w*)",
                    G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(define, source, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *line = g_match_info_expand_references(match, "#define \\1 \\2\n", NULL);
        g_string_append(out, line);
    }
}

/* As an #include line names it: "/usr/include/x86_64-linux-gnu/sys/time.h" is sys/time.h. */
static const char *header_name(const char *path)
{
    g_autoptr(GRegex) folder =
        g_regex_new("^.*/(include(/\\w+-linux-\\w+)?|lib/weft(/\\w+)+)/", G_REGEX_RAW, 0, NULL);
    g_autofree char *name = g_regex_replace_literal(folder, path, -1, 0, "", 0, NULL);
    return arena_printf("%s", name);
}

const char *includes_restore(const char *text, const char *source)
{
    g_autoptr(GString) out = g_string_new(NULL);
    append_feature_macros(out, source);
    /* The flags after the file's name: 1 enters it, 2 returns to it, 3 marks a system header. */
    g_autoptr(GRegex) marker =
        g_regex_new("^# (\\d+) \"(.*)\"( 1)?( 2)?( 3)?( 4)?$", G_REGEX_RAW, 0, NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    int depth = 0; /* inside system headers */
    for (char **line = lines; *line; line++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (**line != '#' || !g_regex_match(marker, *line, 0, &match)) {
            if (depth == 0)
                g_string_append_printf(out, "%s\n", *line);
            continue;
        }
        g_autofree char *number = g_match_info_fetch(match, 1);
        g_autofree char *path = g_match_info_fetch(match, 2);
        const char *flags = strrchr(*line, '"');
        if (*path == '<')
            continue;
        if (depth == 0 && strstr(flags, " 1 3"))
            g_string_append_printf(out, "#include <%s>\n", header_name(path));
        if (strstr(flags, depth == 0 ? " 1 3" : " 1"))
            depth++;
        else if (depth > 0 && strstr(flags, " 2"))
            depth--;
        if (depth == 0 && strcmp(number, "0") != 0)
            g_string_append_printf(out, "#line %s \"%s\"\n", number, path);
    }
    return arena_copy(out->str, out->len + 1);
}
