#include "compiler/front/scm_pragmas.h"

#include "compiler/front/source.h"
#include "compiler/ir/names.h"

#include <string.h>

static const char directives[] = "begin end load store";
/* The paper spells its hints in more than one way. */
static const char opening_hints[] = "opt_reuseable opt_reusable opt_notreuseable opt_notreusable";
static const char closing_hints[] = "opt_end optend";

static bool is_directive(const struct scm_pragma *pragma)
{
    return names_include(directives, pragma->keyword);
}

/* Splits "(a, f(b, c))" at its outer commas. False if it is anything but one such list. */
static bool split_arguments(const char *text, GPtrArray *arguments)
{
    const char *start = text + 1;
    int depth = 0;
    for (const char *at = text; *text == '(' && *at; at++) {
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        if (depth > 1 || (depth == 1 && *at != ','))
            continue;
        g_autofree char *argument = g_strstrip(g_strndup(start, at - start));
        if (!*argument || strpbrk(argument, ";{}"))
            return false;
        g_ptr_array_add(arguments, (char *)arena_printf("%s", argument));
        start = at + 1;
        if (depth == 0)
            return *at == ')' && !*start;
    }
    return false;
}

static const char *misuse_of(const struct scm_pragma *pragma, const char *rest, char before)
{
    const char *keyword = pragma->keyword;
    if (g_str_equal(keyword, "element"))
        return *rest ? "scm element takes no arguments" : NULL;
    if (!is_directive(pragma) && !names_include(opening_hints, keyword) &&
        !names_include(closing_hints, keyword))
        return arena_printf("there is no #pragma scm %s", keyword);
    guint count = split_arguments(rest, pragma->arguments) ? pragma->arguments->len : 0;
    bool has_box = count > 1 && count % 2 == 1;
    if (g_str_equal(keyword, "begin") && !has_box)
        return "scm begin takes (array, a size for each dimension, a stride for each)";
    if (g_str_equal(keyword, "load") && !has_box)
        return "scm load takes (array, an index for each dimension, a size for each)";
    if (g_str_equal(keyword, "store") && !has_box && count != 1)
        return "scm store takes (array), or (array, an index for each dimension, a size for each)";
    if (!names_include("begin load store", keyword) && count != 1)
        return arena_printf("scm %s takes (array)", keyword);
    if (is_directive(pragma) && !strchr(";{}:", before))
        return arena_printf("scm %s must stand between the statements of a block", keyword);
    return NULL;
}

/* `before` is the last character of code ahead of it. */
static struct scm_pragma *read_pragma(const char *words, char before)
{
    struct scm_pragma *pragma = NEW(struct scm_pragma);
    size_t length = strcspn(words, " (");
    pragma->keyword = arena_printf("%.*s", (int)length, words);
    pragma->arguments = g_ptr_array_new();
    pragma->error = misuse_of(pragma, words + length + strspn(words + length, " "), before);
    return pragma;
}

/* # 12 "file.c" 2 */
static void read_marker(const char *line, struct srcloc *loc)
{
    char *rest;
    long number = strtol(line + 1, &rest, 10);
    const char *open = strchr(rest, '"'), *close = strrchr(rest, '"');
    if (rest == line + 1 || open == close)
        return;
    g_autofree char *escaped = g_strndup(open + 1, close - open - 1);
    g_autofree char *file = g_strcompress(escaped);
    *loc = (struct srcloc){ g_intern_string(file), (int)number - 1, 1 };
}

GPtrArray *scm_pragmas_find(const char *text)
{
    static const char prefix[] = "#pragma scm";
    GPtrArray *pragmas = g_ptr_array_new();
    if (!strstr(text, prefix))
        return pragmas;
    struct srcloc loc = { "", 1, 1 };
    char before = ' ';
    for (size_t at = 0, end; text[at]; at = end + (text[end] != '\0'), loc.line++) {
        end = at + strcspn(text + at, "\n");
        g_autofree char *line = g_strstrip(g_strndup(text + at, end - at));
        const char *words = line + strlen(prefix);
        if (g_str_has_prefix(line, prefix) && (*words == ' ' || !*words)) {
            struct scm_pragma *pragma = read_pragma(words + strspn(words, " "), before);
            pragma->loc = loc;
            pragma->begin = at;
            pragma->end = end;
            g_ptr_array_add(pragmas, pragma);
        } else if (*line == '#') {
            read_marker(line, &loc);
        } else if (*line) {
            before = line[strlen(line) - 1];
        }
    }
    return pragmas;
}

char *scm_pragmas_respell(const char *text, GPtrArray *pragmas, scm_speller *spell)
{
    g_autoptr(GString) result = g_string_new(NULL);
    size_t copied = 0;
    FOR_EACH(struct scm_pragma, pragma, pragmas) {
        g_string_append_len(result, text + copied, (gssize)(pragma->begin - copied));
        copied = pragma->end;
        pragma->begin = result->len;
        g_string_append(result, spell(pragma));
        pragma->end = result->len;
    }
    g_string_append(result, text + copied);
    return arena_copy(result->str, result->len + 1);
}

const char *scm_pragma_text(const struct scm_pragma *pragma)
{
    g_autoptr(GString) text = g_string_new(NULL);
    FOR_EACH(char, argument, pragma->arguments)
        g_string_append_printf(text, "%s%s", argument_at ? ", " : "(", argument);
    return arena_printf("#pragma scm %s%s%s", pragma->keyword, text->str, text->len ? ")" : "");
}

const char *scm_pragma_as_call(const struct scm_pragma *pragma)
{
    if (!is_directive(pragma))
        return scm_pragma_text(pragma);
    const char *name = arena_printf(SCM_DIRECTIVE_PREFIX "%s", pragma->keyword);
    g_autoptr(GString) text = g_string_new(NULL);
    FOR_EACH(char, argument, pragma->arguments)
        g_string_append_printf(text, argument_at ? ", (int)(%s)" : ", (%s)", argument);
    const char *part = arena_printf("(%s)", (char *)pragma->arguments->pdata[0]);
    for (guint i = 0; g_str_equal(pragma->keyword, "begin") && i < pragma->arguments->len / 2; i++)
        g_string_append_printf(text, ", (int)sizeof %s", part = arena_printf("%s[0]", part));
    return arena_printf("{ void %s(int, ...); %s(0%s); }", name, name, text->str);
}

GPtrArray *scm_pragmas_expose(struct unit *unit)
{
    GPtrArray *pragmas = scm_pragmas_find(unit->text);
    /* An object that was compiled with --no-parallelize has not had them checked. */
    FOR_EACH(struct scm_pragma, pragma, pragmas)
        if (pragma->error)
            return pragmas;
    if (pragmas->len > 0) {
        unit->text = scm_pragmas_respell(unit->text, pragmas, scm_pragma_as_call);
        unit->length = strlen(unit->text);
    }
    return pragmas;
}

/* A hint while its loops are looked for. */
struct scope_of_hint {
    const struct scm_pragma *pragma;
    size_t end;
    struct source_loop *first; /* in the text, of those that it covers */
    bool is_used;
};

static bool give_hint(struct stmt *loop, void *data)
{
    struct scope_of_hint *scope = data;
    struct source_loop *origin = loop->origin;
    if (!origin || (size_t)origin->text_begin < scope->pragma->end ||
        (size_t)origin->text_begin > scope->end)
        return false;
    if (!scope->first || origin->text_begin < scope->first->text_begin)
        scope->first = origin;
    g_autoptr(GPtrArray) vars = stmt_free_vars(loop);
    FOR_EACH(struct var, var, vars) {
        if (scope->pragma->arguments->len == 0 ||
            !g_str_equal(var->name, scope->pragma->arguments->pdata[0]))
            continue;
        struct array_hint hint = { var, !strstr(scope->pragma->keyword, "not") };
        origin->hints = origin->hints ? origin->hints : g_ptr_array_new();
        g_ptr_array_insert(origin->hints, 0, arena_copy(&hint, sizeof hint));
        scope->is_used = true;
    }
    return false;
}

static struct function *function_at(struct program *program, struct unit *unit, size_t offset)
{
    FOR_EACH(struct function, function, program->functions)
        if (function->unit == unit && function->body &&
            (size_t)function->body->text_begin <= offset &&
            offset < (size_t)function->body->text_end)
            return function;
    return NULL;
}

/* A hint lasts until its opt_end, or else to the end of its function. */
static void take_hint(struct program *program, struct unit *unit, const GPtrArray *pragmas,
                      guint at)
{
    const struct scm_pragma *pragma = pragmas->pdata[at];
    struct function *function = function_at(program, unit, pragma->begin);
    struct scope_of_hint scope = { pragma, SIZE_MAX, NULL, false };
    for (guint later = pragmas->len; pragma->arguments->len && later-- > at;) {
        const struct scm_pragma *other = pragmas->pdata[later];
        if (names_include(closing_hints, other->keyword) &&
            g_str_equal(other->arguments->pdata[0], pragma->arguments->pdata[0]))
            scope.end = other->begin;
    }
    if (function)
        stmt_any(function->body, give_hint, &scope);
    if (pragma->arguments->len == 0 && scope.first)
        scope.first->is_element = true;
    else if (!scope.is_used)
        program_complain(program, pragma->loc, false,
                         arena_printf("scm %s is ignored: no loop after it uses such a variable",
                                      pragma->keyword));
}

static bool calls_directive_at(struct stmt *stmt, void *data)
{
    const struct srcloc *loc = data;
    return stmt->loc.line == loc->line && stmt_calls_name_starting(stmt, SCM_DIRECTIVE_PREFIX);
}

void scm_pragmas_finish(struct program *program, struct unit *unit, const GPtrArray *pragmas)
{
    FOR_EACH(struct scm_pragma, pragma, pragmas)
        if (pragma->error) {
            program_complain(program, pragma->loc, true, pragma->error);
            return;
        }
    FOR_EACH(struct scm_pragma, pragma, pragmas) {
        if (!is_directive(pragma)) {
            if (!names_include(closing_hints, pragma->keyword))
                take_hint(program, unit, pragmas, pragma_at);
            continue;
        }
        struct function *function = function_at(program, unit, pragma->begin);
        if (!function || !stmt_any(function->body, calls_directive_at, &pragma->loc))
            program_complain(
                program, pragma->loc, true,
                arena_printf("scm %s stands in code that Weft does not analyse", pragma->keyword));
        /* The text is the arena's copy, and a call is longer than its pragma. */
        const char *text = scm_pragma_text(pragma);
        int width = (int)(pragma->end - pragma->begin);
        memcpy((char *)unit->text + pragma->begin, arena_printf("%-*s", width, text), width);
    }
}
