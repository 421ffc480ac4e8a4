/* Each token gets text to stand before it, in its place and after it. A parallel region's block
 * moves to a function at the end of the file, where each section is a case of a switch. */
#include "compiler/oscar/translate.h"

#include "compiler/ir/arena.h"
#include "compiler/ir/print_literal.h"
#include "compiler/oscar/tokens.h"

#include <string.h>

enum { ANY = -1, LINE_BYTES = 64, PAGE_BYTES = 64 << 10 };

struct change {
    const char *before, *instead, *after;
    const struct token *moves_to; /* the last token of a region that starts here */
};

struct translation {
    const char *name, *error;
    const struct token *tokens;
    struct change *changes;
    GString *tail; /* definitions for the end of the file */
    const struct token *region_end, *transfer_end;
};

/* One #pragma line. */
struct directive {
    const struct token *token;
    const char *core; /* the N of vpe(N), or NULL */
    GPtrArray *arguments;
    const struct rule *rule;
};

enum place { IN_FILE, IN_FUNCTION, IN_TRANSFER, GOVERNS_STATEMENT };

struct rule {
    const char *name;
    enum place place;
    int arguments;
    /* The statement that it becomes, with $1 for its first argument and $* for all. */
    const char *statement;
    void (*translate)(struct translation *translation, const struct directive *directive);
    bool names_core;
};

static G_GNUC_PRINTF(3, 4) void refuse(struct translation *translation, const struct token *token,
                                       const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!translation->error)
        translation->error =
            arena_printf("%s:%d:1: error: %s", translation->name, token->line, message);
}

static struct change *change_of(const struct translation *translation, const struct token *token)
{
    return &translation->changes[token - translation->tokens];
}

static void put_before(struct translation *translation, const struct token *token, const char *text)
{
    struct change *change = change_of(translation, token);
    change->before = arena_printf("%s%s", change->before ? change->before : "", text);
}

static void put_after(struct translation *translation, const struct token *token, const char *text)
{
    struct change *change = change_of(translation, token);
    change->after = arena_printf("%s%s", text, change->after ? change->after : "");
}

static bool matches(const struct token *token, const char *pattern)
{
    return token->kind == TOKEN_DIRECTIVE &&
           g_regex_match_simple(pattern, token->text, G_REGEX_RAW, 0);
}

static bool starts_section(const struct token *token)
{
    return matches(token, "^#\\s*pragma\\s+omp\\s+section\\s*$");
}

/* NULL if the directive is not followed by a statement, or with `is_block` by a block. */
static const struct token *end_of_governed(struct translation *translation,
                                           const struct directive *directive, bool is_block)
{
    const struct token *first = directive->token + 1, *last = token_end_of_statement(first);
    if (last->kind != TOKEN_END && first->depth == directive->token->depth &&
        (!is_block || token_is(first, "{")))
        return last;
    refuse(translation, directive->token, "'%s' must be followed by a %s", directive->rule->name,
           is_block ? "block" : "statement");
    return NULL;
}

/* Once it has moved, a section would silently reach a global of the same name instead. */
static void refuse_locals(struct translation *translation, const struct token *directive,
                          const struct token *last)
{
    g_autoptr(GHashTable) locals = g_hash_table_new(g_str_hash, g_str_equal);
    int open_depth = directive->depth;
    for (const struct token *token = directive, *start = token_start_of_definition(directive);
         token >= start; token--) {
        open_depth = MIN(open_depth, token->depth);
        if (token->depth > 0 && token->depth <= open_depth + 1 && token_is_declared(token) &&
            (token->depth == open_depth || open_depth == 0))
            g_hash_table_add(locals, (char *)token->text);
    }
    for (const struct token *token = directive; token < last; token++) {
        if (token_is_declared(token))
            g_hash_table_remove(locals, token->text);
        else if (g_hash_table_contains(locals, token->text) && !token_is(token - 1, ".") &&
                 !(token_is(token - 1, ">") && token_is(token - 2, "-")))
            refuse(translation, token,
                   "a section cannot use '%s', which is local to the function around it",
                   token->text);
    }
}

static void translate_sections(struct translation *translation, const struct directive *directive)
{
    const struct token *last = end_of_governed(translation, directive, true);
    if (translation->region_end > directive->token)
        refuse(translation, directive->token, "parallel sections cannot nest");
    if (translation->error)
        return;
    const struct token *opening = directive->token + 1;
    int count = 0, line = directive->token->line;
    for (const struct token *token = opening + 1; token < last; token++) {
        bool is_marked = token->depth == opening->depth + 1 && starts_section(token);
        if (is_marked || count == 0)
            put_before(translation, token, arena_printf("} break; case %d: { ", count++));
        if (is_marked)
            change_of(translation, token)->instead = "";
    }
    if (count == 0)
        refuse(translation, directive->token, "there is no section");
    refuse_locals(translation, directive->token, last);
    translation->region_end = change_of(translation, opening)->moves_to = last;
    put_before(translation, directive->token,
               arena_printf("oscar_parallel_sections(oscar_region_%d, %d, %s);", line, count,
                            directive->arguments->len ? (char *)directive->arguments->pdata[0]
                                                      : arena_printf("%d", count)));
    put_before(translation, token_start_of_definition(directive->token),
               arena_printf("static void oscar_region_%d(int); ", line));
    put_before(translation, opening,
               arena_printf("static void oscar_region_%d(int oscar_section) "
                            "{ switch (oscar_section) { default: ",
                            line));
    put_after(translation, last, " } }");
}

static void translate_critical(struct translation *translation, const struct directive *directive)
{
    const struct token *last = end_of_governed(translation, directive, false);
    if (!last)
        return;
    put_before(translation, directive->token, "{ oscar_critical_enter();");
    put_after(translation, last, " oscar_critical_leave(); }");
}

static void translate_transfer(struct translation *translation, const struct directive *directive)
{
    translation->transfer_end = end_of_governed(translation, directive, true);
}

static bool is_listed(const struct directive *directive, const struct token *name)
{
    return g_ptr_array_find_with_equal_func(directive->arguments, name->text, g_str_equal, NULL);
}

static bool is_declarator(const struct token *token)
{
    return token->depth == 0 && token->kind == TOKEN_NAME && token[1].kind == TOKEN_OTHER &&
           strchr(";,=[", *token[1].text) && (token_is_declared(token) || token_is(token - 1, "}"));
}

/* The names that the declarations before the directive give to its variables. */
static GPtrArray *find_declarators(struct translation *translation,
                                   const struct directive *directive)
{
    GPtrArray *found = g_ptr_array_new();
    FOR_EACH(char, name, directive->arguments) {
        guint before = found->len;
        for (const struct token *token = translation->tokens; token < directive->token; token++)
            if (token_is(token, name) && is_declarator(token))
                g_ptr_array_add(found, (void *)token);
        if (found->len == before)
            refuse(translation, directive->token,
                   "'%s' is not a variable that this file declares above, outside functions", name);
    }
    return found;
}

static void translate_private(struct translation *translation, const struct directive *directive)
{
    g_autoptr(GPtrArray) names = find_declarators(translation, directive);
    FOR_EACH(const struct token, name, names) {
        const struct token *first = token_start_of_definition(name);
        for (const struct token *token = first; token < directive->token; token++) {
            if (token->depth == 0 && token_is(token, ";"))
                break;
            if (is_declarator(token) && !is_listed(directive, token))
                refuse(translation, token,
                       "'%s' is not threadprivate, so declare it apart from '%s'", token->text,
                       name->text);
        }
        bool has_class = token_is(first, "static") || token_is(first, "extern");
        change_of(translation, first)->instead =
            arena_printf(has_class ? "%s __thread" : "__thread %s", first->text);
    }
}

static void add_attribute(struct translation *translation, const struct token *name,
                          const char *attribute)
{
    while (token_is(name + 1, "[") && token_partner(name + 1)->kind != TOKEN_END)
        name = token_partner(name + 1);
    put_after(translation, name, arena_printf(" __attribute__((%s))", attribute));
}

static void translate_aligned(struct translation *translation, const struct directive *directive)
{
    g_autoptr(GPtrArray) names = find_declarators(translation, directive);
    FOR_EACH(const struct token, name, names)
        add_attribute(translation, name, arena_printf("aligned(%d)", LINE_BYTES));
}

/* A home is a page's, so each variable gets a section that is padded to whole pages. */
static void translate_placed(struct translation *translation, const struct directive *directive)
{
    g_autoptr(GPtrArray) names = find_declarators(translation, directive);
    FOR_EACH(const struct token, name, names) {
        if (token_is(token_start_of_definition(name), "extern"))
            continue;
        const char *section = arena_printf(".data.oscar.%s", name->text);
        add_attribute(translation, name,
                      arena_printf("aligned(%d), section(\"%s\")", PAGE_BYTES, section));
        g_string_append_printf(
            translation->tail,
            "#line %d %s\n__asm__(\".pushsection %s,\\\"aw\\\"\\n.subsection 1\\n.balign %d\\n"
            ".popsection\"); __attribute__((constructor)) static void oscar_place_%d(void) "
            "{ oscar_place(%s, &%s, sizeof %s); }\n",
            directive->token->line, print_string_literal(translation->name), section, PAGE_BYTES,
            (int)(name - translation->tokens), directive->core ? directive->core : "OSCAR_HASHED",
            name->text, name->text);
    }
}

static void refuse_section(struct translation *translation, const struct directive *directive)
{
    refuse(translation, directive->token,
           "a section must stand directly in 'omp parallel sections'");
}

#define FLUSH "oscar_flush();"

static const struct rule rules[] = {
    { "omp parallel sections", GOVERNS_STATEMENT, 0, .translate = translate_sections },
    { "omp parallel sections num_threads", GOVERNS_STATEMENT, 1, .translate = translate_sections },
    { "omp section", GOVERNS_STATEMENT, 0, .translate = refuse_section },
    { "omp critical", GOVERNS_STATEMENT, ANY, .translate = translate_critical },
    { "omp flush", IN_FUNCTION, ANY, .statement = FLUSH },
    { "omp threadprivate", IN_FILE, ANY, .translate = translate_private },
    { "oscar executions", IN_FILE, 0, .statement = "" },
    { "oscar execution", IN_FILE, 0, .statement = "", .names_core = true },
    { "oscar distributedshared", IN_FILE, ANY, .translate = translate_placed, .names_core = true },
    { "oscar onchipshared", IN_FILE, ANY, .translate = translate_placed },
    { "oscar aligncache", IN_FILE, ANY, .translate = translate_aligned },
    { "oscar home", IN_FUNCTION, 2, .statement = "oscar_home(omp_get_thread_num(), $*);" },
    { "oscar hash", IN_FUNCTION, 2, .statement = "oscar_home(OSCAR_HASHED, $*);" },
    { "oscar claim", IN_FUNCTION, 2, .statement = "oscar_claim($*);" },
    { "oscar scratch", IN_FUNCTION, 2, .statement = "oscar_scratch($*);" },
    { "oscar prefetch", IN_FUNCTION, 2, .statement = "oscar_prefetch($*);" },
    { "oscar cache_writeback", IN_FUNCTION, ANY, .statement = FLUSH },
    { "oscar cache_selfinvalidate", IN_FUNCTION, ANY, .statement = FLUSH },
    { "oscar complete_memop", IN_FUNCTION, 0, .statement = FLUSH },
    { "oscar dma_transfer", GOVERNS_STATEMENT, 0, .translate = translate_transfer },
    { "oscar dma_contiguous_parameter", IN_TRANSFER, 3,
      .statement = "oscar_transfer($*, 0, 0, 1);" },
    { "oscar dma_stride_parameter", IN_TRANSFER, 6, .statement = "oscar_transfer($*);" },
    { "oscar dma_flag_check", IN_TRANSFER, 2,
      .statement = "while (*(volatile __typeof__($1) *)&($1) != ($2)) {} " FLUSH },
    { "oscar dma_flag_send", IN_TRANSFER, 2,
      .statement = FLUSH " *(volatile __typeof__($1) *)&($1) = ($2);" },
    { "oscar groupbarrier", IN_FUNCTION, ANY,
      .statement = "oscar_group_barrier($#, (const int[$# + 1]){ $* });" },
    { "oscar get_current_time", IN_FUNCTION, 2, .statement = "($1) = oscar_time();" },
    { "oscar fvcontrol", IN_FUNCTION, ANY, .statement = "" },
    { "oscar get_fvstatus", IN_FUNCTION, 3, .statement = "($3) = 100;" },
};

static const char *fill_in(const char *statement, const GPtrArray *arguments)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *at = statement; *at; at++) {
        if (*at != '$')
            g_string_append_c(text, *at);
        else if (*++at == '#')
            g_string_append_printf(text, "%u", arguments->len);
        else
            FOR_EACH(char, argument, arguments)
                if (*at == '*' || *at == (char)('1' + argument_at))
                    g_string_append_printf(text, "%s%s", *at == '*' && argument_at ? ", " : "",
                                           argument);
    }
    return arena_copy(text->str, text->len + 1);
}

/* Reads `(a, b)` if it stands here, and returns the token after it; NULL if it is malformed. */
static const struct token *read_list(const struct token *opening, GPtrArray *items)
{
    if (!token_is(opening, "("))
        return opening;
    const struct token *closing = token_partner(opening), *first = opening + 1;
    if (!token_is(closing, ")"))
        return NULL;
    for (const struct token *token = first; token <= closing && closing > opening + 1; token++) {
        if (token < closing && !(token_is(token, ",") && token->depth == opening->depth + 1))
            continue;
        if (token == first)
            return NULL;
        g_ptr_array_add(
            items, (char *)arena_printf("%.*s", (int)(token[-1].end - first->start), first->start));
        first = token + 1;
    }
    return closing + 1;
}

static bool read_directive(struct translation *translation, struct directive *directive)
{
    const struct token *word = tokens_read(strstr(directive->token->text, "pragma")) + 1;
    g_autoptr(GString) name = g_string_new(NULL);
    for (; word->kind == TOKEN_NAME && !token_is(word, "vpe"); word++)
        g_string_append_printf(name, "%s%s", name->len ? " " : "", word->text);
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
        if (g_str_equal(rules[i].name, name->str))
            directive->rule = &rules[i];
    if (!directive->rule) {
        refuse(translation, directive->token, "'%s' is not a directive that Weft accepts",
               name->str);
        return false;
    }
    g_autoptr(GPtrArray) core = g_ptr_array_new();
    word = token_is(word, "vpe") ? read_list(word + 1, core) : word;
    word = word ? read_list(word, directive->arguments) : NULL;
    directive->core = core->len ? core->pdata[0] : NULL;
    const struct rule *rule = directive->rule;
    if (!word || word->kind != TOKEN_END)
        refuse(translation, directive->token, "'%s' has a malformed list, or a clause too many",
               rule->name);
    else if (core->len != (guint)rule->names_core)
        refuse(translation, directive->token, "'%s' takes %s vpe(N)", rule->name,
               rule->names_core ? "one" : "no");
    else if (rule->arguments != ANY && rule->arguments != (int)directive->arguments->len)
        refuse(translation, directive->token, "'%s' takes %d arguments", rule->name,
               rule->arguments);
    return !translation->error;
}

/* An OpenMP compiler would take the next statement as the body of `if (x)`, and so must we. */
static bool stands_as_body(const struct token *directive)
{
    const struct token *before = directive - 1;
    while (before->kind == TOKEN_DIRECTIVE)
        before--;
    return token_is(before, ")") || token_is(before, "else") || token_is(before, "do");
}

static const char *misplacement(const struct translation *translation,
                                const struct directive *directive)
{
    enum place place = directive->rule->place;
    if ((place == IN_FILE) != (directive->token->depth == 0))
        return place == IN_FILE ? "outside functions" : "inside a function";
    if (place == IN_TRANSFER && directive->token > translation->transfer_end)
        return "in the block of 'oscar dma_transfer'";
    if (place != IN_FILE && place != GOVERNS_STATEMENT && stands_as_body(directive->token))
        return "between the statements of a block";
    return NULL;
}

static void translate_directive(struct translation *translation, const struct token *token)
{
    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    struct directive directive = { token, .arguments = arguments };
    if (!read_directive(translation, &directive))
        return;
    const struct rule *rule = directive.rule;
    const char *place = misplacement(translation, &directive);
    change_of(translation, token)->instead =
        fill_in(rule->statement ? rule->statement : "", arguments);
    if (place)
        refuse(translation, token, "'%s' must stand %s", rule->name, place);
    else if (rule->translate)
        rule->translate(translation, &directive);
}

static void append_line_breaks(GString *text, const char *start, const char *end)
{
    for (; start < end; start++)
        if (*start == '\n')
            g_string_append_c(text, '\n');
}

static void append_token(GString *text, const struct change *change, const struct token *token)
{
    g_string_append(text, change->before ? change->before : "");
    if (change->instead) {
        g_string_append(text, change->instead);
        append_line_breaks(text, token->start, token->end);
    } else {
        /* Only the start of a line may hold a directive of the preprocessor's. */
        if (change->before && token->kind == TOKEN_DIRECTIVE)
            g_string_append_printf(text, "\n#line %d\n", token->line);
        g_string_append_len(text, token->start, token->end - token->start);
    }
    g_string_append(text, change->after ? change->after : "");
}

static const char *write_text(struct translation *translation)
{
    const char *name = print_string_literal(translation->name);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "#include \"oscar.h\"\n#line 1 %s\n", name);
    const struct token *moved_to = NULL, *token = translation->tokens - 1;
    do {
        token++;
        const struct change *change = change_of(translation, token);
        bool is_moved = moved_to && token <= moved_to;
        g_string_append_len(is_moved ? translation->tail : text, token[-1].end,
                            token->start - token[-1].end);
        if (change->moves_to) {
            moved_to = change->moves_to;
            append_line_breaks(text, token->start, moved_to->end);
            g_string_append_printf(translation->tail, "\n#line %d %s\n", token->line, name);
        }
        append_token(is_moved || change->moves_to ? translation->tail : text, change, token);
    } while (token->kind != TOKEN_END);
    return arena_printf("%s\n%s\n", text->str, translation->tail->str);
}

const char *oscar_translate(const char *name, const char *source, const char **error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    source += g_str_has_prefix(source, byte_order_mark) ? strlen(byte_order_mark) : 0;
    g_autoptr(GString) tail = g_string_new(NULL);
    const struct token *tokens = tokens_read(source), *end = tokens;
    while (end->kind != TOKEN_END)
        end++;
    g_autofree struct change *changes = g_new0(struct change, end - tokens + 1);
    struct translation translation = { name, NULL, tokens, changes, tail, tokens, tokens };
    for (const struct token *token = tokens; token < end && !translation.error; token++) {
        if (matches(token, "^#\\s*include\\s*<omp\\.h>"))
            change_of(&translation, token)->instead = "";
        else if (!change_of(&translation, token)->instead &&
                 matches(token, "^#\\s*pragma\\s+(omp|oscar)\\b"))
            translate_directive(&translation, token);
    }
    *error = translation.error;
    return translation.error ? NULL : write_text(&translation);
}
