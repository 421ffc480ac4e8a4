#include "compiler/analysis/library.h"

#include "compiler/ir/names.h"

#include <string.h>

/* These also exist with the suffixes f and l. */
static const struct library_function floating[] = {
    { .names = "fabs floor ceil trunc round rint nearbyint copysign fmin fmax inf huge_val",
      .kind = LIBRARY_PURE,
      .arguments = "-" },
    { .names =
          "sqrt cbrt exp exp2 exp10 expm1 log log2 log10 log1p logb pow hypot sin cos tan asin "
          "acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc tgamma fmod remainder "
          "fdim fma ldexp scalbn lround llround lrint llrint nextafter ilogb j0 j1 y0 y1",
      .kind = LIBRARY_MATH,
      .arguments = "-" },
    { .names = "cabs carg cexp clog cpow csqrt cproj csin ccos ctan casin cacos catan csinh ccosh "
               "ctanh casinh cacosh catanh",
      .kind = LIBRARY_MEMORY,
      .arguments = "-" },
    { .names = "frexp modf", .kind = LIBRARY_MEMORY, .arguments = "-w" },
};

static const struct library_function functions[] = {
    { .names = "abs labs llabs imaxabs popcount popcountl popcountll clz clzl clzll ctz ctzl ctzll "
               "ffs ffsl ffsll parity parityl parityll bswap16 bswap32 bswap64 rotateleft32 "
               "rotateleft64 rotateright32 rotateright64 isnan isinf isinf_sign isfinite isnormal "
               "signbit htonl htons ntohl ntohs toupper tolower isalpha isdigit isalnum isspace "
               "isupper islower ispunct isprint isxdigit __ctype_b_loc __ctype_tolower_loc "
               "__ctype_toupper_loc weft_product_re weft_product_im",
      .kind = LIBRARY_PURE,
      .arguments = "-" },
    { .names = "prefetch __divsc3 __divdc3", .kind = LIBRARY_MEMORY, .arguments = "-" },
    { "memcpy memmove", LIBRARY_MEMORY, "wrn", true, true },
    { "memset", LIBRARY_MEMORY, "w-n", true, false },
    { "bzero", LIBRARY_MEMORY, "wn", false, false },
    { "memcmp strncmp", LIBRARY_MEMORY, "rrn", false, false },
    { "memchr", LIBRARY_MEMORY, "r-n", true, false },
    { "strlen strnlen strcmp strcasecmp strncasecmp strspn strcspn atoi atol nan nanf",
      LIBRARY_MEMORY, "r", false, false },
    { "strchr strrchr strstr strpbrk", LIBRARY_MEMORY, "r", true, false },
    { "strcpy strcat strncat", LIBRARY_MEMORY, "mr", true, false },
    { "strncpy", LIBRARY_MEMORY, "wrn", true, false },
    { "sprintf snprintf", LIBRARY_MEMORY, "mr", false, false },
    { "qsort", LIBRARY_MEMORY, "mnnc", false, false },
    { "rand_r", LIBRARY_MEMORY, "m", false, false },
    { "free", LIBRARY_MEMORY, "m", false, false },
    { "malloc calloc aligned_alloc memalign valloc", LIBRARY_ALLOCATE, "-", false, false },
    { "strdup strndup", LIBRARY_ALLOCATE, "r", false, false },
    { "realloc", LIBRARY_ALLOCATE, "m-", true, false },
    { "posix_memalign", LIBRARY_ALLOCATE, "w-", false, false },
    { "rand srand random srandom drand48 lrand48 mrand48 srand48 clock putchar getchar fputc putc "
      "fgetc getc fflush fclose fseek ftell rewind feof ferror",
      LIBRARY_ORDERED, "-", false, false },
    { "printf puts perror fopen atof", LIBRARY_ORDERED, "r", false, false },
    { "fprintf", LIBRARY_ORDERED, "-r", false, false },
    { "fputs fwrite", LIBRARY_ORDERED, "r-", false, false },
    { "fread time gettimeofday", LIBRARY_ORDERED, "m-", false, false },
    { "fgets", LIBRARY_ORDERED, "m-", true, false },
    { "clock_gettime", LIBRARY_ORDERED, "-m", false, false },
    { "abort __assert_fail trap unreachable", LIBRARY_ABORT, "-", false, false },
};

static const char *plain_name(const struct function *function)
{
    static const char prefix[] = "__builtin_";
    return function->name + (g_str_has_prefix(function->name, prefix) ? strlen(prefix) : 0);
}

static void add_names(GHashTable *table, const struct library_function *entry, const char *suffix)
{
    g_auto(GStrv) names = g_strsplit(entry->names, " ", -1);
    for (char **name = names; *name; name++)
        g_hash_table_insert(table, g_strconcat(*name, suffix, NULL), (void *)entry);
}

static bool is_library(const struct function *function)
{
    return !function->unit && !function->body;
}

const struct library_function *library_lookup(const struct function *function)
{
    static GHashTable *table;
    if (!table) {
        table = g_hash_table_new(g_str_hash, g_str_equal);
        for (size_t i = 0; i < G_N_ELEMENTS(floating); i++) {
            add_names(table, &floating[i], "");
            add_names(table, &floating[i], "f");
            add_names(table, &floating[i], "l");
        }
        for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
            add_names(table, &functions[i], "");
    }
    return is_library(function) ? g_hash_table_lookup(table, plain_name(function)) : NULL;
}

bool library_is_one_of(const struct function *function, const char *names)
{
    return is_library(function) && names_include(names, plain_name(function));
}

bool stmt_calls_library(const struct stmt *stmt, const char *names)
{
    const struct function *callee = stmt_callee(stmt);
    return callee && library_is_one_of(callee, names);
}

static bool is_harmless_format(struct expr *expr, G_GNUC_UNUSED void *data)
{
    /* %n writes through an argument, and %m reads errno. */
    return expr->kind == EXPR_STRING &&
           !g_regex_match_simple("%[-+ #0-9.*$hlLjztq']*[nm]", expr->text, 0, 0);
}

static struct function *defined_function(struct expr *pointer)
{
    pointer = expr_uncast(pointer);
    return pointer->kind == EXPR_FUNCTION && pointer->function->body ? pointer->function : NULL;
}

const struct library_function *library_callee(const struct stmt *call)
{
    if (call->value->kind != EXPR_FUNCTION)
        return NULL;
    const struct function *function = call->value->function;
    const struct library_function *known = library_lookup(function);
    if (known && g_str_has_suffix(function->name, "printf")) {
        guint format = (guint)function->type->count - 1;
        if (format >= call->arguments->len ||
            !expr_any(call->arguments->pdata[format], is_harmless_format, NULL))
            return NULL;
    }
    for (guint i = 0; known && i < call->arguments->len; i++)
        if (library_argument(known, i) == 'c' && !defined_function(call->arguments->pdata[i]))
            return NULL;
    return known;
}

struct function *library_callback(const struct stmt *call)
{
    const struct library_function *known = library_callee(call);
    for (guint i = 0; known && i < call->arguments->len; i++)
        if (library_argument(known, i) == 'c')
            return defined_function(call->arguments->pdata[i]);
    return NULL;
}

char library_argument(const struct library_function *function, guint at)
{
    return function->arguments[MIN(at, strlen(function->arguments) - 1)];
}

struct expr *library_byte_count(const struct stmt *call)
{
    const struct library_function *known = library_callee(call);
    struct expr *bytes = NULL;
    for (guint i = 0; known && i < call->arguments->len; i++) {
        struct expr *factor = call->arguments->pdata[i];
        if (library_argument(known, i) == 'n')
            bytes = bytes ? expr_binary(OP_MUL, bytes, expr_cast(bytes->type, factor)) : factor;
    }
    return bytes;
}
