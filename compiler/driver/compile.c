#include "compiler/driver/compile.h"

#include "compiler/driver/capsule.h"
#include "compiler/driver/kernels.h"
#include "compiler/driver/pragmas.h"
#include "compiler/driver/process.h"
#include "compiler/instrument/simulate.h"
#include "compiler/oscar/translate.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct compilation {
    struct argument *source;
    const char *path;   /* to read it from */
    const char *folder; /* of the source, if that has been translated */
    struct capsule capsule;
    struct command *compiler, *preprocessor;
    bool is_draft; /* see needs_only_symbols */
};

void compile_add_target_flags(GPtrArray *words, const struct options *options)
{
    if (options_simulate(options))
        simulate_add_flags(words, options->target, CORE_MAIN, support_path(""));
}

static const char *with_ending(const char *path, const char *ending)
{
    const char *dot = strrchr(path, '.');
    int stem = dot && !strchr(dot, '/') ? (int)(dot - path) : (int)strlen(path);
    return arena_printf("%.*s%s", stem, path, ending);
}

static const char *object_path(const struct options *options, const char *source)
{
    g_autofree char *name = g_path_get_basename(source);
    if (options->mode == MODE_LINK)
        return work_path(with_ending(name, ".o"));
    return options->output ? options->output : with_ending(name, ".o");
}

/* A pipe can be read only once, so it is read into a file. */
static const char *readable_twice(const char *source)
{
    const char *path = strcmp(source, "-") == 0 ? "/dev/stdin" : source;
    if (!g_str_has_prefix(path, "/dev/") || g_str_has_prefix(path, "/dev/shm/"))
        return path;
    size_t length;
    const char *text = file_read(path, &length);
    const char *copy = work_path("stdin");
    file_write(copy, text, length);
    return copy;
}

static void add_source(struct command *command, const struct compilation *compilation)
{
    if (compilation->folder)
        WORDS_ADD(command->words, "-iquote", support_path("tile"), "-iquote", compilation->folder);
    else if (compilation->path != compilation->source->word)
        WORDS_ADD(command->words, "-iquote", ".");
    WORDS_ADD(command->words, "-x", compilation->source->language, compilation->path);
}

/* clang would name the list of dependencies after the temporary object. */
static void name_dependency_file(GPtrArray *words, const struct options *options,
                                 const char *source)
{
    if (options->mode != MODE_LINK || !options_find(options, "-MM?D"))
        return;
    g_autofree char *name = g_path_get_basename(source);
    const char *made = options->output ? options->output : with_ending(name, ".o");
    if (!options_find(options, "-MF.*"))
        WORDS_ADD(words, "-MF", with_ending(made, ".d"));
    if (!options_find(options, "-M[QT].*"))
        WORDS_ADD(words, "-MQ", made);
}

/* A simulated program is compiled anew from its units' text, so an object that only this link sees
 * is wanted for its symbols and clang's diagnostics, and need not be optimized. */
static bool needs_only_symbols(const struct compilation *compilation, const struct options *options)
{
    return options->mode == MODE_LINK && options_simulate(options) && compilation->capsule.source &&
           !options_find(options, "-O[0sz]|-fno-inline.*|-R.*");
}

static void start_compiler(struct compilation *compilation, const struct options *options)
{
    struct command *command = compilation->compiler = command_new();
    words_extend(command->words, compilation->capsule.unit.flags);
    if (isatty(STDERR_FILENO))
        WORDS_ADD(command->words, "-fcolor-diagnostics");
    options_add_words(command->words, options, ROLE_PREPROCESS | ROLE_REMARK);
    if (compilation->is_draft)
        WORDS_ADD(command->words, "-O0", "-D__OPTIMIZE__", "-U__NO_INLINE__");
    name_dependency_file(command->words, options, compilation->source->word);
    WORDS_ADD(command->words, "-Qunused-arguments", "-c", "-o", compilation->source->object);
    add_source(command, compilation);
    command_start(command);
}

static void start_preprocessor(struct compilation *compilation, const struct options *options)
{
    struct command *command = compilation->preprocessor = command_new();
    words_extend(command->words, compilation->capsule.unit.flags);
    options_add_words(command->words, options, ROLE_PREPROCESS);
    WORDS_ADD(command->words, "-Wno-everything", "-E");
    add_source(command, compilation);
    command->output_path = work_path("text.i");
    command_start(command);
}

/* A source may include the SDK through a header of its own. */
static enum core_kind kind_of_source(const struct compilation *compilation,
                                     const struct options *options)
{
    const char *text = compilation->capsule.source;
    enum core_kind kind = simulate_kind_of_source(options->target, text);
    if (kind == CORE_SPE || !options->target->simulated ||
        !g_regex_match_simple("include\\s*\"", text, G_REGEX_RAW, 0))
        return kind;
    struct command *command = command_new();
    options_add_words(command->words, options, ROLE_CODE | ROLE_PREPROCESS);
    compile_add_target_flags(command->words, options);
    WORDS_ADD(command->words, "-Wno-everything", "-E");
    add_source(command, compilation);
    command->output_path = work_path("headers.i");
    command_run(command);
    return simulate_kind_of_source(options->target, file_read(command->output_path, NULL));
}

static void translate_directives(struct compilation *compilation)
{
    const char *error;
    const char *text =
        oscar_translate(compilation->source->word, compilation->capsule.source, &error);
    if (!text) {
        fprintf(stderr, "%s\n", error);
        exit(EXIT_FAILURE);
    }
    g_autofree char *folder = g_path_get_dirname(compilation->source->word);
    compilation->folder = arena_printf("%s", folder);
    compilation->path = work_path("translated.c");
    file_write(compilation->path, text, strlen(text));
}

static struct compilation *start(struct argument *source, const struct options *options)
{
    struct compilation *compilation = NEW(struct compilation);
    compilation->source = source;
    compilation->path = readable_twice(source->word);
    source->object = object_path(options, source->word);

    struct capsule *capsule = &compilation->capsule;
    capsule->unit.path = source->word;
    capsule->unit.flags = words_new();
    options_add_words(capsule->unit.flags, options, ROLE_CODE);
    if (word_matches(source->language, "c|cpp-output") && access(compilation->path, R_OK) == 0 &&
        !g_file_test(compilation->path, G_FILE_TEST_IS_DIR))
        capsule->source = file_read(compilation->path, NULL);
    if (options->oscar && capsule->source)
        translate_directives(compilation);
    if (options_simulate(options)) {
        enum core_kind kind = capsule->source ? kind_of_source(compilation, options) : CORE_MAIN;
        capsule->is_spe = kind == CORE_SPE;
        simulate_add_flags(capsule->unit.flags, options->target, kind, support_path(""));
    }
    compilation->is_draft = needs_only_symbols(compilation, options);
    start_compiler(compilation, options);
    if (capsule->source && strcmp(source->language, "c") == 0)
        start_preprocessor(compilation, options);
    return compilation;
}

/* clang takes Weft's pragmas for unknown ones. */
static bool objects_to_own_pragma(const struct compilation *compilation)
{
    return compilation->preprocessor &&
           strstr(command_errors(compilation->compiler), "-Wunknown-pragmas") &&
           command_finish(compilation->preprocessor) &&
           g_regex_match_simple("^#pragma (weft (parallel|serial)|scm )",
                                file_read(compilation->preprocessor->output_path, NULL),
                                G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

static bool finish(struct compilation *compilation, const struct options *options)
{
    struct capsule *capsule = &compilation->capsule;
    struct command *preprocessor = compilation->preprocessor;
    /* Some code, such as assembly with constant operands, only compiles when it is optimized. */
    if (compilation->is_draft && !command_finish(compilation->compiler)) {
        compilation->is_draft = false;
        start_compiler(compilation, options);
    }
    bool compiled = command_finish(compilation->compiler);
    if (objects_to_own_pragma(compilation)) {
        struct command *again = command_new();
        again->words = compilation->compiler->words;
        WORDS_ADD(again->words, "-Wno-unknown-pragmas");
        compiled = command_run(compilation->compiler = again);
    }
    fputs(command_errors(compilation->compiler), stderr);
    if ((preprocessor && !command_finish(preprocessor)) || !compiled || !capsule->source ||
        !g_file_test(compilation->source->object, G_FILE_TEST_IS_REGULAR))
        return compiled;

    size_t length;
    capsule->unit.text =
        file_read(preprocessor ? preprocessor->output_path : compilation->path, &length);
    g_autofree char *folder = g_get_current_dir();
    capsule->folder = folder;
    /* The user has seen the warnings. */
    WORDS_ADD(capsule->unit.flags, "-Wno-everything");
    if (strlen(capsule->unit.text) != length)
        return true;
    if (options->target->scratchpad_beside_cache && options->parallelize &&
        !pragmas_prepare(&capsule->unit, preprocessor)) {
        unlink(compilation->source->object);
        return false;
    }
    capsule_attach(compilation->source->object, capsule);
    return true;
}

bool compile_sources(struct options *options)
{
    g_autoptr(GPtrArray) compilations = g_ptr_array_new();
    bool compiled = true;
    FOR_EACH(struct argument, argument, options->arguments) {
        if (argument->role != ROLE_SOURCE)
            continue;
        if (strcmp(argument->language, "cl") == 0) {
            argument->object = object_path(options, argument->word);
            compiled &= kernels_compile_if_whole(options, argument);
        } else {
            g_ptr_array_add(compilations, start(argument, options));
        }
    }
    FOR_EACH(struct compilation, compilation, compilations)
        compiled &= finish(compilation, options);
    return compiled;
}
