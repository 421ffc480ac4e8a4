#include "agent/job/compare.h"

#include <math.h>
#include <string.h>

#define NUMBER_MAX_BYTES 400
#define EXCERPT_BEFORE_BYTES 40
#define EXCERPT_BYTES 100

struct cursor {
    const char *start, *at, *end;
};

static struct cursor cursor_on(GBytes *bytes)
{
    gsize size;
    const char *data = g_bytes_get_data(bytes, &size);
    data = data ? data : "";
    return (struct cursor){ data, data, data + size };
}

static bool skip_blanks(struct cursor *cursor)
{
    const char *before = cursor->at;
    while (cursor->at < cursor->end && *cursor->at == ' ')
        cursor->at++;
    return cursor->at > before;
}

static bool is_word_byte(const struct cursor *cursor, const char *at)
{
    return at >= cursor->start && at < cursor->end && (g_ascii_isalnum(*at) || *at == '_');
}

/* Reads a number and its padding. Digits within a word, as in a checksum, are not one, and
 * hexadecimal ones count only in the form that %a prints. */
static bool take_number(struct cursor *cursor, double *value)
{
    struct cursor ahead = *cursor;
    skip_blanks(&ahead);
    if (is_word_byte(cursor, ahead.at) && ahead.at > ahead.start &&
        is_word_byte(cursor, ahead.at - 1))
        return false;
    char text[NUMBER_MAX_BYTES + 1], *end;
    size_t length = 0;
    for (; ahead.at + length < ahead.end && length < NUMBER_MAX_BYTES; length++) {
        char c = text[length] = ahead.at[length];
        if (!c || !strchr("0123456789+-.abcdefpxABCDEFPX", c))
            break;
    }
    text[length] = '\0';
    *value = g_ascii_strtod(text, &end);
    const char *after = ahead.at + (end - text);
    *end = '\0';
    if (end == text || (is_word_byte(cursor, after) && !strchr(text, '.')) ||
        (strpbrk(text, "xX") && !strpbrk(text, "pP")))
        return false;
    cursor->at = after;
    return true;
}

static bool is_close(double a, double b, double tolerance)
{
    return a == b || (isfinite(a - b) && fabs(a - b) <= tolerance * fmax(fabs(a), fabs(b)));
}

/* Moves both cursors past one number, one run of blanks or one byte, if they agree on it. */
static bool step_loosely(struct cursor *left, struct cursor *right, double tolerance)
{
    struct cursor a = *left, b = *right;
    double x, y;
    if (take_number(&a, &x) && take_number(&b, &y)) {
        if (!is_close(x, y, tolerance))
            return false;
    } else if (*left->at == *right->at) {
        a = *left;
        b = *right;
        bool blanks = skip_blanks(&a) && skip_blanks(&b);
        a.at += !blanks;
        b.at += !blanks;
    } else {
        return false;
    }
    *left = a;
    *right = b;
    return true;
}

static char *excerpt(const struct cursor *cursor)
{
    if (cursor->at == cursor->end)
        return g_strdup("nothing more");
    const char *from = cursor->at;
    while (from > cursor->start && from[-1] != '\n' && cursor->at - from < EXCERPT_BEFORE_BYTES)
        from--;
    GString *text = g_string_new("\"");
    for (const char *c = from; c < cursor->end && *c != '\n' && c - from < EXCERPT_BYTES; c++)
        if (g_ascii_isprint(*c))
            g_string_append_c(text, *c);
        else
            g_string_append_printf(text, "\\x%02x", (unsigned char)*c);
    return g_string_free(g_string_append_c(text, '"'), FALSE);
}

char *compare_bytes(GBytes *serial, GBytes *parallel, double tolerance)
{
    if (g_bytes_equal(serial, parallel))
        return NULL;
    struct cursor left = cursor_on(serial), right = cursor_on(parallel);
    while (left.at < left.end && right.at < right.end) {
        if (tolerance >= 0 ? !step_loosely(&left, &right, tolerance) : *left.at != *right.at)
            break;
        left.at += tolerance < 0;
        right.at += tolerance < 0;
    }
    if (left.at == left.end && right.at == right.end)
        return NULL;

    size_t line = 1;
    for (const char *c = left.start; (c = memchr(c, '\n', left.at - c)); c++)
        line++;
    g_autofree char *expected = excerpt(&left);
    g_autofree char *found = excerpt(&right);
    return g_strdup_printf("at line %zu (byte %td) the serial build has %s, and this one has %s",
                           line, left.at - left.start, expected, found);
}

bool compare_is_binary(GBytes *bytes)
{
    struct cursor text = cursor_on(bytes);
    for (; text.at < text.end; text.at++)
        if (g_ascii_iscntrl(*text.at) && !g_ascii_isspace(*text.at) && *text.at != '\033')
            return true;
    return false;
}
