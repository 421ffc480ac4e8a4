#include "server/http/csv.h"

#include <string.h>

static void append_text(GString *out, const char *text)
{
    g_string_append_c(out, '"');
    if (*text && strchr("=+-@\t\r", *text))
        g_string_append_c(out, '\''); /* or it would be a formula */
    for (; *text; text++) {
        if (*text == '"')
            g_string_append_c(out, '"');
        g_string_append_c(out, *text);
    }
    g_string_append_c(out, '"');
}

void csv_cell(GString *out, const json_t *value, const char *after)
{
    if (json_is_string(value)) {
        append_text(out, json_string_value(value));
    } else if (value && !json_is_null(value)) {
        g_autofree char *text = dump(value);
        if (json_is_number(value) || json_is_boolean(value))
            g_string_append(out, text);
        else
            append_text(out, text);
    }
    g_string_append(out, after);
}
