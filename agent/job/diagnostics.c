#include "agent/job/diagnostics.h"

#include "agent/job/sources.h"
#include "api/text.h"

#define LINE_MAX_BYTES 2000

/*
 *   a.c:3:9: error: expected ';'
 *   ld.lld: error: undefined symbol: f
 *   >>> referenced by a.c:3 (/job/work/a.c:3)
 * The source lines that clang quotes start with blanks, a number and a bar.
 */
static const char line_pattern[] =
    "^(?! *\\d* \\| )(?:(?<file>.+?):(?<line>\\d{1,9})(?::(?<column>\\d{1,9}))?|[\\w.+/-]+): "
    "(?i:(?:fatal )?(?<severity>error|warning|note)): (?<message>.*)"
    "|^>>> referenced by (?<user>.+?):(?<at>\\d{1,9})(?: |$)";

static char *group(const GMatchInfo *match, const char *name)
{
    char *text = g_match_info_fetch_named(match, name);
    if (text && !*text)
        g_clear_pointer(&text, g_free);
    return text;
}

static void set_number(json_t *diagnostic, const char *key, const GMatchInfo *match,
                       const char *name)
{
    g_autofree char *digits = group(match, name);
    json_object_set_new(diagnostic, key,
                        digits ? json_integer(g_ascii_strtoll(digits, NULL, 10)) : json_null());
}

static void set_place(json_t *diagnostic, const GMatchInfo *match, const char *file_group,
                      const char *line_group)
{
    g_autofree char *file = group(match, file_group);
    const char *path = file ? sources_user_path(file) : NULL;
    json_object_set_new(diagnostic, "file", path ? text_to_json(path, strlen(path)) : json_null());
    set_number(diagnostic, "line", match, line_group);
    set_number(diagnostic, "column", match, "column");
}

json_t *diagnostics_parse(const char *log, size_t length)
{
    g_autoptr(GRegex) regex = g_regex_new(line_pattern, G_REGEX_RAW, 0, NULL);
    json_t *diagnostics = json_array(), *last = NULL;
    unsigned counts[2] = { 0 };
    for (const char *start = log, *end; start < log + length; start = end + 1) {
        end = memchr(start, '\n', log + length - start);
        end = end ? end : log + length;
        g_autofree char *line = g_strndup(start, MIN(end - start, LINE_MAX_BYTES));
        g_autoptr(GMatchInfo) match = NULL;
        if (!strchr(line, ':') || !g_regex_match(regex, line, 0, &match))
            continue;

        g_autofree char *given = group(match, "severity");
        if (!given) {
            if (json_is_null(json_object_get(last, "file")))
                set_place(last, match, "user", "at");
            continue;
        }
        g_autofree char *severity = g_ascii_strdown(given, -1);
        g_autofree char *message = g_match_info_fetch_named(match, "message");
        last = NULL;
        if (counts[g_str_equal(severity, "error")]++ >= DIAGNOSTICS_MAX)
            continue;
        last = json_object();
        set_place(last, match, "file", "line");
        json_object_set_new(last, "severity", json_string(severity));
        json_object_set_new(last, "message", text_to_json(message, strlen(message)));
        json_array_append_new(diagnostics, last);
    }
    return diagnostics;
}

char *diagnostics_first_error(const json_t *diagnostics)
{
    size_t i;
    json_t *diagnostic;
    json_array_foreach(diagnostics, i, diagnostic) {
        if (!g_str_equal(json_string_value(json_object_get(diagnostic, "severity")), "error"))
            continue;
        GString *text = g_string_new(json_string_value(json_object_get(diagnostic, "file")));
        const json_t *numbers[] = { json_object_get(diagnostic, "line"),
                                    json_object_get(diagnostic, "column") };
        for (size_t n = 0; n < G_N_ELEMENTS(numbers) && json_is_integer(numbers[n]); n++)
            g_string_append_printf(text, ":%" JSON_INTEGER_FORMAT, json_integer_value(numbers[n]));
        g_string_append_printf(text, "%s%s", text->len ? ": " : "",
                               json_string_value(json_object_get(diagnostic, "message")));
        return g_string_free(text, FALSE);
    }
    return NULL;
}
