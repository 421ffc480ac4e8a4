#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <glib.h>

#define TEST(name) static void name(G_GNUC_UNUSED void **state)

static inline void assert_mentions(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_msg("'%s' does not mention '%s'", text ? text : "(nothing)", part);
}

/* Returns a copy of the text with a few bytes changed, dropped or repeated. */
static inline GString *mutate(const char *text, GRand *random)
{
    GString *copy = g_string_new(text);
    for (int edits = g_rand_int_range(random, 1, 5); edits > 0 && copy->len > 1; edits--) {
        int at = g_rand_int_range(random, 0, (int)copy->len);
        char other = text[g_rand_int_range(random, 0, (int)strlen(text))];
        switch (g_rand_int_range(random, 0, 4)) {
        case 0:
            copy->str[at] = (char)g_rand_int(random);
            break;
        case 1:
            copy->str[at] = other;
            break;
        case 2:
            g_string_erase(copy, at, 1);
            break;
        default:
            g_string_insert_c(copy, at, other);
        }
    }
    return copy;
}
