#include "compiler/driver/arguments.h"

#include "compiler/driver/process.h"

#include <string.h>
#include <sys/stat.h>

enum { RESPONSE_DEPTH_MAX = 32 };

/* cc's options that take the next word. */
static const char takes_value[] =
    "-[ABDFILTUelouxz]|-M[FJQT]|-X(assembler|clang|linker|preprocessor)|-mllvm|-target|-rpath|"
    "-i(nclude(-pch)?|macros|system(-after)?|quote|dirafter|prefix|withprefix(before)?|sysroot)|"
    "--(param|sysroot|include|output|language)|-serialize-diagnostics";

/* After these, clang makes no object or program. Coverage counts the user's own statements. */
static const char leaves_it_to_clang[] =
    "-[EMSr]|-MM|-fsyntax-only|-emit-(llvm|ast)|-###|--(analyze|preprocess|assemble)|--?print-.*|"
    "-dump.*|--?coverage|-ftest-coverage|-fprofile-(arcs|generate|instr-generate).*|"
    "--version|-Wl,(--version|--help|-r|--relocatable)";

/* Weft sees the whole program itself, and reads what its own linker selects. */
static const char ignored[] = "-flto(=.*)?|-f(no-)?fat-lto-objects|-fuse-l(d=.*|inker-plugin)";

/* The first that matches applies. Any other option is about code. */
static const struct {
    enum role role;
    const char *pattern;
} roles[] = {
    { ROLE_STEP, "-c|-o.*|-x.*|--(output|language)" },
    { ROLE_KERNEL, "-cl-.*" },
    { ROLE_CODE, "-undef|-Wa,.*" },
    { ROLE_LINK, "-[LTeluz].*|-Wl,.*|-Xlinker|-s|-(shared|static|rdynamic|pie|no-pie|rpath).*|"
                 "--(shared|static)|-no(stdlib|defaultlibs|startfiles|libc)|--?(rt|unwind)lib=.*" },
    { ROLE_REMARK, "-M.*|-Wp,-M.*|-[CHPvw]|-CC|-d[DIMN]|-W(?!p,).*|-pedantic.*|-R.*|-save-temps.*|"
                   "-f(no-)?(color-)?diagnostics.*|-ferror-limit.*|-ftime-.*|-fstack-usage|"
                   "-fsave-optimization-record.*|-serialize-diagnostics|-gsplit-dwarf.*" },
    { ROLE_PREPROCESS, "-[ADFIUi].*|-Wp,.*|-Xpreprocessor|-nostdinc|--include.*" },
};

bool word_matches(const char *word, const char *pattern)
{
    static GHashTable *compiled;
    if (!compiled)
        compiled = g_hash_table_new(g_str_hash, g_str_equal);
    GRegex *regex = g_hash_table_lookup(compiled, pattern);
    if (!regex) {
        regex =
            g_regex_new(arena_printf("\\A(%s)\\z", pattern), G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
        g_hash_table_insert(compiled, (char *)pattern, regex);
    }
    return g_regex_match(regex, word, 0, NULL);
}

/* Splits as cc does: at blanks, with quotes and backslashes, and no other special character. */
static GPtrArray *split_response(const char *text)
{
    GPtrArray *words = words_new();
    while (*(text += strspn(text, " \t\r\n"))) {
        g_autoptr(GString) word = g_string_new(NULL);
        for (char quote = 0; *text && (quote || !g_ascii_isspace(*text)); text++) {
            if (*text == '\\' && text[1])
                g_string_append_c(word, *++text);
            else if (*text == quote || (!quote && (*text == '"' || *text == '\'')))
                quote = quote ? 0 : *text;
            else
                g_string_append_c(word, *text);
        }
        WORDS_ADD(words, arena_printf("%s", word->str));
    }
    return words;
}

static void expand_responses(GPtrArray *words, const char *const *given, int depth)
{
    for (; *given; given++) {
        if (**given != '@' || !g_file_test(*given + 1, G_FILE_TEST_EXISTS))
            WORDS_ADD(words, *given);
        else if (depth == RESPONSE_DEPTH_MAX)
            fail("the response file %s includes itself", *given + 1);
        else
            expand_responses(words, WORDS_OF(split_response(file_read(*given + 1, NULL))),
                             depth + 1);
    }
}

GPtrArray *arguments_words(char **argv)
{
    GPtrArray *words = words_new();
    const char *variable = g_getenv("WEFTCC_OPTIONS");
    char **steering = NULL;
    g_autoptr(GError) error = NULL;
    if (variable && g_shell_parse_argv(variable, NULL, &steering, &error))
        words_add_all(words, (const char *const *)steering);
    else if (error && error->code != G_SHELL_ERROR_EMPTY_STRING)
        fail("WEFTCC_OPTIONS: %s", error->message);
    expand_responses(words, (const char *const *)argv + 1, 0);
    return words;
}

static const char *language_of(const char *path)
{
    static const char *const languages[][2] = {
        { ".*\\.c", "c" },
        { ".*\\.i", "cpp-output" },
        { ".*\\.h", "c-header" },
        { ".*\\.s", "assembler" },
        { ".*\\.(S|sx)", "assembler-with-cpp" },
        { ".*\\.(C|cc|cpp|cxx|c\\+\\+)", "c++" },
        { ".*\\.cl", "cl" },
        { ".*\\.m", "objective-c" },
        { ".*\\.(ll|bc)", "ir" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(languages); i++)
        if (word_matches(path, languages[i][0]))
            return languages[i][1];
    return NULL;
}

static enum role role_of(const char *option)
{
    for (size_t i = 0; i < G_N_ELEMENTS(roles); i++)
        if (word_matches(option, roles[i].pattern))
            return roles[i].role;
    return ROLE_CODE;
}

static bool is_file(const struct argument *argument)
{
    return argument->role & (ROLE_SOURCE | ROLE_OBJECT);
}

void arguments_read(struct options *options, const char *const *words, own_option_taker *take,
                    void *data)
{
    const char *language = NULL;
    while (*words) {
        const char *word = *words++;
        if (!*word || take(options, word, data) || word_matches(word, ignored))
            continue;
        struct argument *argument = NEW(struct argument);
        g_ptr_array_add(options->arguments, argument);
        argument->word = strcmp(word, "-O2") == 0 ? "-O3" : word;
        if (word[0] != '-' || !word[1]) {
            argument->language = language ? language : language_of(word);
            argument->role = argument->language ? ROLE_SOURCE : ROLE_OBJECT;
            continue;
        }
        argument->role = role_of(word);
        if (word_matches(word, takes_value) && !(argument->value = *words++))
            fail("argument to '%s' is missing", word);
        const char *value = argument->value ? argument->value : word + 2;
        if (word_matches(word, "-o.*|--output"))
            options->output = value;
        else if (word_matches(word, "-x.*|--language"))
            language = strcmp(value, "none") == 0 ? NULL : value;
    }
}

void arguments_add_default(struct options *options, const char *word)
{
    struct argument argument = { .role = role_of(word), .word = word };
    g_ptr_array_insert(options->arguments, 0, arena_copy(&argument, sizeof argument));
}

enum mode arguments_mode(const struct options *options)
{
    int files = 0, sources = 0;
    FOR_EACH(struct argument, argument, options->arguments) {
        files += is_file(argument);
        sources += argument->role == ROLE_SOURCE;
        if (argument->language && g_str_has_suffix(argument->language, "-header"))
            return MODE_CLANG;
    }
    if (options_find(options, leaves_it_to_clang))
        return MODE_CLANG;
    if (!options_find(options, "-c"))
        return files > 0 || options_find(options, "-l.*") ? MODE_LINK : MODE_CLANG;
    return sources == 1 || (sources > 1 && !options->output) ? MODE_COMPILE : MODE_CLANG;
}

void arguments_protect_inputs(const struct options *options)
{
    struct stat output, input;
    if (!options->output || stat(options->output, &output) != 0 || !S_ISREG(output.st_mode))
        return;
    FOR_EACH(struct argument, argument, options->arguments)
        if (is_file(argument) && stat(argument->word, &input) == 0 &&
            input.st_dev == output.st_dev && input.st_ino == output.st_ino)
            fail("the output would overwrite the input %s", argument->word);
}

void options_add_words(GPtrArray *words, const struct options *options, unsigned roles)
{
    FOR_EACH(struct argument, argument, options->arguments)
        if (argument->role & roles)
            WORDS_ADD(words, argument->word, argument->value);
}

const char *options_find(const struct options *options, const char *pattern)
{
    const char *found = NULL;
    FOR_EACH(struct argument, argument, options->arguments) {
        /* A word for the linker is looked for as -Wl gives it. */
        const char *word = strcmp(argument->word, "-Xlinker") == 0
                               ? arena_printf("-Wl,%s", argument->value)
                               : argument->word;
        if (!is_file(argument) && word_matches(word, pattern))
            found = word;
    }
    return found;
}
