/* Nothing here loads code into the compiler, names an output, or passes words to another tool. */
#include "api/cflags.h"

#include <glib.h>

static const char allowed_pattern[] =
    "-D[A-Za-z_]\\w*(\\([\\w, .]*\\))?(=[^\\n\\r]*)?"
    "|-U[A-Za-z_]\\w*"
    "|-(I|iquote|include)(?![-/@=])(?!(.*/)?\\.\\.(/|$))[^\\n\\r]+"
    "|-O([0-3sgz])?"
    "|-std=[a-z0-9:]+|-ansi|-pedantic(-errors)?"
    "|-w|-W[\\w=+#-]*"
    "|-l\\w[\\w+.-]*|-pthread"
    "|-g[0-3]?"
    "|-march=native|-mtune=native"
    "|-ffp-contract=off"
    "|-f(no-)?(wrapv|strict-aliasing|strict-overflow|common|signed-char|unsigned-char|builtin"
    "|math-errno|trapping-math|unroll-loops|inline|inline-functions|gnu89-inline|ms-extensions"
    "|omit-frame-pointer|stack-protector|stack-protector-strong|vectorize|slp-vectorize"
    "|tree-vectorize|openmp|pic|PIC|pie|PIE)";

bool cflags_allowed(const char *flag)
{
    static GRegex *allowed;
    if (g_once_init_enter(&allowed)) {
        g_autofree char *whole = g_strdup_printf("\\A(%s)\\z", allowed_pattern);
        g_once_init_leave(&allowed, g_regex_new(whole, G_REGEX_RAW, 0, NULL));
    }
    return g_regex_match(allowed, flag, 0, NULL);
}

bool cflags_takes_value(const char *flag)
{
    static const char *const flags[] = { "-D", "-U", "-I", "-l", "-iquote", "-include", NULL };
    return g_strv_contains(flags, flag);
}
