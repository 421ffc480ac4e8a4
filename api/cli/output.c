#include "api/cli/output.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static void G_GNUC_PRINTF(3, 0)
    say_list(FILE *stream, enum colour colour, const char *format, va_list arguments)
{
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    g_autofree char *text = g_utf8_make_valid(raw, -1);
    bool painted = colour != PLAIN && isatty(fileno(stream)) && !g_getenv("NO_COLOR");
    g_autoptr(GString) line = g_string_new(NULL);
    for (const char *c = text; *c; c = g_utf8_next_char(c)) {
        gunichar letter = g_utf8_get_char(c);
        g_string_append_unichar(
            line, g_unichar_iscntrl(letter) && *c != '\n' && *c != '\t' ? '?' : letter);
    }
    if (painted)
        fprintf(stream, "\033[%dm%s\033[0m", colour, line->str);
    else
        fputs(line->str, stream);
}

void say(FILE *stream, enum colour colour, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_list(stream, colour, format, arguments);
    va_end(arguments);
}

void quit(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("weft: ", stderr);
    say_list(stderr, RED, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(status);
}

void print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
}

void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    if (!file || fputs(text, file) < 0 || fclose(file) != 0)
        quit(STATUS_USAGE, "cannot write %s: %s", path, g_strerror(errno));
}

json_t *at(const json_t *value, const char *path)
{
    size_t length = strcspn(path, ".");
    json_t *inner = json_object_getn(value, path, length);
    return path[length] ? at(inner, path + length + 1) : json_is_null(inner) ? NULL : inner;
}

const char *text_at(const json_t *value, const char *path)
{
    const char *text = json_string_value(at(value, path));
    return text ? text : "";
}

double number_at(const json_t *value, const char *path)
{
    return json_number_value(at(value, path));
}

static void append_plain(GString *text, const json_t *value)
{
    size_t i;
    const char *key;
    json_t *inner;
    json_array_foreach(value, i, inner)
        append_plain(text, inner);
    json_object_foreach((json_t *)value, key, inner)
        append_plain(text, inner);
    if (!value || json_is_null(value) || json_is_array(value) || json_is_object(value))
        return;
    g_string_append(text, text->len ? ", " : "");
    if (json_is_string(value))
        g_string_append(text, json_string_value(value));
    else if (json_is_boolean(value))
        g_string_append(text, json_is_true(value) ? "yes" : "no");
    else
        g_string_append_printf(text, json_is_real(value) ? "%.4g" : "%.0f",
                               json_number_value(value));
}

char *plain_text(const json_t *value)
{
    GString *text = g_string_new(NULL);
    append_plain(text, value);
    return g_string_free(text, FALSE);
}

/* Row 0 is the headings. */
static char *cell(const json_t *rows, size_t row, const char *column)
{
    size_t length = strcspn(column, "=");
    return row == 0
               ? g_strndup(column, length)
               : g_strdelimit(plain_text(at(json_array_get(rows, row - 1), column + length + 1)),
                              "\n\t", ' ');
}

void print_table(const json_t *rows, const char *columns)
{
    g_auto(GStrv) names = g_strsplit(columns, " ", -1);
    g_autofree long *widths = g_new0(long, g_strv_length(names));
    for (size_t row = 0; row <= json_array_size(rows); row++) {
        for (int i = 0; names[i]; i++) {
            g_autofree char *text = cell(rows, row, names[i]);
            widths[i] = MAX(widths[i], g_utf8_strlen(text, -1));
        }
    }
    for (size_t row = 0; row <= json_array_size(rows); row++) {
        g_autoptr(GString) line = g_string_new(NULL);
        for (int i = 0; names[i]; i++) {
            g_autofree char *text = cell(rows, row, names[i]);
            g_string_append_printf(line, "%s%*s", text,
                                   (int)(widths[i] - g_utf8_strlen(text, -1) + 2), "");
        }
        say(stdout, row == 0 ? BOLD : PLAIN, "%s\n", g_strchomp(line->str));
    }
}
