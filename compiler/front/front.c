#include "compiler/front/front.h"

#include "compiler/front/lower.h"

/* A parse takes megabytes, so units past this many are parsed again for the second pass. */
enum { MOST_KEPT_PARSES = 32 };

static struct cursors file_scope(const struct source *source)
{
    return cursor_children(clang_getTranslationUnitCursor(source->parsed));
}

static void survey_unit(struct symbols *symbols, struct source *source)
{
    symbols_enter_unit(symbols, source);
    struct cursors declarations = file_scope(source);
    for (int i = 0; i < declarations.count; i++)
        symbols_survey(symbols, declarations.at[i]);
}

static void lower_unit(struct symbols *symbols, struct source *source)
{
    symbols_enter_unit(symbols, source);
    struct cursors declarations = file_scope(source);
    for (int i = 0; i < declarations.count; i++) {
        CXCursor cursor = declarations.at[i];
        if (cursor.kind == CXCursor_VarDecl && symbols_defines_variable(cursor))
            lower_file_variable(symbols, cursor);
        else if (cursor.kind == CXCursor_FunctionDecl && clang_isCursorDefinition(cursor) &&
                 !symbols_is_on_demand(symbols, cursor))
            lower_function(symbols, cursor);
    }
    for (guint i = 0; i < symbols->wanted->len; i++)
        lower_function(symbols, g_array_index(symbols->wanted, CXCursor, i));
    g_array_set_size(symbols->wanted, 0);
}

/* A unit that we cannot read is foreign code, and may reach whatever its text names. */
static struct source *open_unit(struct symbols *symbols, CXIndex index, struct unit *unit)
{
    struct source *source = source_open(index, unit);
    if (!source || source->has_weak_pragma) {
        symbols->program->has_foreign_code = true;
        symbols_escape_words(symbols, unit->text, unit->length);
    }
    return source;
}

struct program *front_read(GPtrArray *units, const struct front_options *options)
{
    struct program *program = program_new();
    g_ptr_array_unref(program->units);
    program->units = units;
    program->has_foreign_code = options->has_foreign_code;
    types_set_complex_records(options->passes_complex_as_records);
    struct symbols *symbols = symbols_new(program, options);
    CXIndex index = clang_createIndex(false, false);
    struct source *kept[MOST_KEPT_PARSES] = { NULL };

    FOR_EACH(struct unit, unit, units) {
        unit->index = (int)unit_at;
        struct source *source = open_unit(symbols, index, unit);
        if (source)
            survey_unit(symbols, source);
        if (unit_at < MOST_KEPT_PARSES)
            kept[unit_at] = source;
        else if (source)
            source_close(source);
    }
    FOR_EACH(struct unit, unit, units) {
        struct source *source =
            unit_at < MOST_KEPT_PARSES ? kept[unit_at] : open_unit(symbols, index, unit);
        if (source) {
            lower_unit(symbols, source);
            source_close(source);
        }
    }
    symbols_finish(symbols);
    clang_disposeIndex(index);
    return program;
}
