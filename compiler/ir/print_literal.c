#include "compiler/ir/print_literal.h"

#include "compiler/ir/arena.h"

const char *print_string_literal(const char *text)
{
    g_autofree char *escaped = g_strescape(text, NULL);
    return arena_printf("\"%s\"", escaped);
}
