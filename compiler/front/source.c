#include "compiler/front/source.h"

#include "compiler/ir/names.h"

#include <string.h>

/* Prefixes of flags under which C does not mean what the IR takes it to mean, or whose effect on
 * the code a kernel would lose. */
static const char *const opaque_flags[] = {
    "-ftrapv",
    "-frounding-math",
    "-ftrapping-math",
    "-ffp-model=strict",
    "-ffp-exception",
    "-ffp-eval-method",
    "-fsanitize=",
    "-fshort-wchar",
    "-fcx-",
    "-fcomplex-arithmetic",
    "-fblocks",
    "-fprofile-arcs",
    "--coverage",
    "-fprofile-instr-generate",
    "-finstrument-",
    "-mfpmath=387",
    "-mlong-double-64",
    "-mlong-double-128",
    "-mregparm",
    "-mrtd",
    "-freg-struct-return",
    "-fms-extensions",
    "-ftrivial-auto-var-init",
    "-Xclang",
    NULL,
};

static const char *const opaque_pragmas[] = {
    "STDC FENV_ACCESS ON", "STDC FENV_ROUND", "STDC FP_CONTRACT ON",
    "float_control",       "clang fp",        NULL,
};

static const char *const parsing_flags[] = {
    "-std", "--std", "-ansi", "-m", "-f", "--target=", NULL
};

/* libclang hides the code under an OpenMP directive, so we find the directives in the text. */
static const char *const withheld_flags[] = {
    "-fopenmp", "-mllvm", "-fplugin", "-fsanitize", "-fprofile", "-ftime-", "-fsave-", NULL,
};

static bool has_any_prefix(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (g_str_has_prefix(text, *prefixes))
            return true;
    return false;
}

static int line_end(const struct unit *unit, int offset)
{
    const char *newline = memchr(unit->text + offset, '\n', unit->length - offset);
    return (int)(newline ? (size_t)(newline - unit->text) : unit->length);
}

int source_next_token(const struct source *source, int offset)
{
    const struct unit *unit = source->unit;
    while ((size_t)offset < unit->length) {
        if (unit->text[offset] == '#')
            offset = line_end(unit, offset);
        else if (g_ascii_isspace(unit->text[offset]))
            offset++;
        else
            break;
    }
    return offset;
}

static unsigned read_pragma(struct source *source, const char *words, bool openmp)
{
    bool is_openmp = openmp && g_str_has_prefix(words, "omp ");
    if (has_any_prefix(words, opaque_pragmas) ||
        (is_openmp && (g_str_has_prefix(words, "omp threadprivate") ||
                       g_str_has_prefix(words, "omp declare variant"))))
        source->obstacle = arena_printf("#pragma %s", words);
    source->has_weak_pragma |= g_str_has_prefix(words, "weak ");
    if (is_openmp)
        return PRAGMA_OPENMP;
    if (g_str_equal(words, "weft parallel"))
        return PRAGMA_PARALLEL;
    return g_str_equal(words, "weft serial") ? PRAGMA_SERIAL : 0;
}

/* clang -E prints each pragma on a line of its own, with single spaces. */
static void read_pragmas(struct source *source, bool openmp)
{
    const struct unit *unit = source->unit;
    const char *const directive = "#pragma ";
    for (int at = 0, end; (size_t)at < unit->length; at = end + 1) {
        end = line_end(unit, at);
        while (at < end && unit->text[at] == ' ')
            at++;
        if (at == end || unit->text[at] != '#')
            continue;
        g_autofree char *line = g_strndup(unit->text + at, end - at);
        if (!g_str_has_prefix(line, directive))
            continue;
        unsigned found = read_pragma(source, g_strstrip(line + strlen(directive)), openmp);
        if (found) {
            int token = source_next_token(source, end);
            g_hash_table_insert(source->pragmas, GINT_TO_POINTER(token),
                                GUINT_TO_POINTER(found | source_pragmas_at(source, token)));
        }
    }
}

unsigned source_pragmas_at(const struct source *source, int offset)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(source->pragmas, GINT_TO_POINTER(offset)));
}

static void read_flags(struct source *source, GPtrArray *arguments)
{
    bool openmp = false;
    const char *previous = "";
    FOR_EACH(char, flag, source->unit->flags) {
        if (has_any_prefix(flag, opaque_flags) && !g_str_equal(flag, "-fsanitize=thread"))
            source->obstacle = flag;
        source->wraps |= names_include("-fwrapv -fno-strict-overflow", flag);
        openmp |= g_str_has_prefix(flag, "-fopenmp");
        if (g_str_equal(previous, "-target"))
            g_ptr_array_add(arguments, (char *)arena_printf("--target=%s", flag));
        else if (has_any_prefix(flag, parsing_flags) && !has_any_prefix(flag, withheld_flags) &&
                 !names_include("-Xclang -mllvm", previous))
            g_ptr_array_add(arguments, flag);
        previous = flag;
    }
    read_pragmas(source, openmp);
}

static bool has_errors(CXTranslationUnit parsed)
{
    bool found = false;
    for (unsigned i = 0; i < clang_getNumDiagnostics(parsed); i++) {
        CXDiagnostic diagnostic = clang_getDiagnostic(parsed, i);
        found |= clang_getDiagnosticSeverity(diagnostic) >= CXDiagnostic_Error;
        clang_disposeDiagnostic(diagnostic);
    }
    return found;
}

struct source *source_open(CXIndex index, struct unit *unit)
{
    struct source *source = NEW(struct source);
    source->unit = unit;
    source->pragmas = g_hash_table_new(NULL, NULL);

    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    read_flags(source, arguments);
    g_ptr_array_add(arguments, "-undef");
    g_ptr_array_add(arguments, "-Wno-everything");
    struct CXUnsavedFile file = { "unit.i", unit->text, unit->length };
    source->parsed = clang_parseTranslationUnit(
        index, file.Filename, (const char **)arguments->pdata, (int)arguments->len, &file, 1, 0);
    if (source->parsed && !has_errors(source->parsed))
        return source;
    source_close(source);
    return NULL;
}

void source_close(struct source *source)
{
    clang_disposeTranslationUnit(source->parsed);
    g_hash_table_unref(source->pragmas);
}

bool source_starts_with(const struct source *source, CXCursor cursor, const char *text)
{
    size_t begin = cursor_begin(cursor), length = strlen(text);
    return begin + length <= source->unit->length &&
           memcmp(source->unit->text + begin, text, length) == 0;
}

const char *source_text(const struct source *source, CXCursor cursor)
{
    int begin = cursor_begin(cursor);
    return arena_printf("%.*s", MAX(cursor_end(cursor) - begin, 0), source->unit->text + begin);
}

int source_statement_end(const struct source *source, CXCursor statement)
{
    for (;;) {
        switch (statement.kind) {
        case CXCursor_CompoundStmt:
        case CXCursor_NullStmt:
        case CXCursor_DeclStmt:
            return cursor_end(statement);
        case CXCursor_IfStmt:
        case CXCursor_ForStmt:
        case CXCursor_WhileStmt:
        case CXCursor_SwitchStmt:
        case CXCursor_LabelStmt:
        case CXCursor_CaseStmt:
        case CXCursor_DefaultStmt:
        case CXCursor_UnexposedStmt:
            statement = cursors_last(cursor_children(statement));
            break;
        default:
            return source_next_token(source, cursor_end(statement)) + 1;
        }
    }
}

/* A parameter can have no `auto`, and one of an old-style definition may have no other specifier.
 */
void source_drop_register(struct source *source, CXCursor variable)
{
    static const char keyword[] = "register";
    struct unit *unit = source->unit;
    int begin = cursor_begin(variable), length = cursor_name_end(variable) - begin;
    g_autofree char *head = g_strndup(unit->text + begin, MAX(length, 0));
    g_autoptr(GRegex) word = g_regex_new("\\bregister\\b", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int at;
    if (!g_regex_match(word, head, 0, &match) || !g_match_info_fetch_pos(match, 0, &at, NULL))
        return;
    if (!source->own_text)
        unit->text = source->own_text =
            memcpy(arena_alloc(unit->length + 1), unit->text, unit->length);
    bool is_alone = g_regex_match_simple("^register\\W+\\w+$", head, G_REGEX_RAW, 0);
    const char *blank = variable.kind == CXCursor_VarDecl ? "auto    " : "        ";
    memcpy(source->own_text + begin + at, is_alone ? "int     " : blank, sizeof keyword - 1);
}

static int skip_literal(const char *text, int offset)
{
    char quote = text[offset++];
    while (text[offset] != quote)
        offset += text[offset] == '\\' ? 2 : 1;
    return offset + 1;
}

int source_declarator_end(const struct source *source, CXCursor variable)
{
    const char *text = source->unit->text;
    int end = cursor_name_end(variable);
    for (int depth = 0;;) {
        int next = source_next_token(source, end);
        char c = text[next];
        bool opens_attribute = c == '[' && text[next + 1] == '[';
        if (depth == 0 && (opens_attribute || !strchr("()[", c)))
            return end;
        depth = MAX(depth + (c == '(' || c == '[') - (c == ')' || c == ']'), 0);
        end = c == '"' || (c == '\'' && !g_ascii_isdigit(text[next - 1])) ? skip_literal(text, next)
                                                                          : next + 1;
    }
}

/* `weak` of __weak__, and `aligned` of gnu::aligned(8). */
static char *attribute_name(const char *text)
{
    if (g_str_has_prefix(text, "gnu::") || g_str_has_prefix(text, "clang::"))
        text = strchr(text, ':') + 2;
    text += strspn(text, "_");
    size_t length = strcspn(text, "( \n");
    while (length && text[length - 1] == '_')
        length--;
    return g_strndup(text, length);
}

const char *source_attribute(const struct source *source, CXCursor declaration, const char *names)
{
    if (!clang_Cursor_hasAttrs(declaration))
        return NULL;
    struct cursors children = cursor_children(declaration);
    for (int i = 0; i < children.count; i++) {
        if (!clang_isAttribute(children.at[i].kind))
            continue;
        const char *text = source_text(source, children.at[i]);
        g_autofree char *name =
            attribute_name(children.at[i].kind == CXCursor_AsmLabelAttr ? "asm" : text);
        if (names_include(names, name))
            return text;
    }
    return NULL;
}
