#include "compiler/driver/kernels.h"

#include "compiler/driver/process.h"
#include "compiler/opencl/compile.h"

#include <stdio.h>
#include <string.h>

static bool compile(const struct options *options, struct opencl_request request)
{
    if (!target_has_fabric(options->target))
        fail("OpenCL C needs --target=zynq");
    GPtrArray *flags = words_new();
    options_add_words(flags, options, ROLE_CODE | ROLE_PREPROCESS | ROLE_REMARK | ROLE_KERNEL);
    request.flags = WORDS_OF(flags);
    request.explains = options->plan.dump && strstr(options->plan.dump, "fabric");
    return opencl_compile(&request);
}

bool kernels_describe(const struct options *options, const char *path, const char *object)
{
    const char *tables = work_path("tables.c");
    if (!compile(options, (struct opencl_request){ .form = OPENCL_TABLES,
                                                   .paths = (const char *const[]){ path, NULL },
                                                   .output = tables }))
        return false;
    struct command *command = command_new();
    words_extend(command->words, options_hardware_flags(options));
    WORDS_ADD(command->words, "-I", support_path("opencl/include"), "-c", tables, "-o", object);
    command_start(command);
    if (!command_finish(command))
        fail("cannot describe the kernels of %s: %s", path, command_errors(command));
    return true;
}

const char *kernels_board_library(void)
{
    return support_path("opencl/libOpenCL-arm.a");
}

static bool compile_source(const struct options *options, const struct argument *source)
{
    if (options->hardware)
        return kernels_describe(options, source->word, source->object);
    return compile(options,
                   (struct opencl_request){ .form = OPENCL_OBJECT,
                                            .paths = (const char *const[]){ source->word, NULL },
                                            .output = source->object });
}

bool kernels_build(const struct options *options)
{
    GPtrArray *paths = words_new();
    options_add_words(paths, options, ROLE_SOURCE);
    struct opencl_request request = { .form = strcmp(options->kernels, "image") == 0 ? OPENCL_IMAGE
                                              : strcmp(options->kernels, "tables") == 0
                                                  ? OPENCL_TABLES
                                                  : OPENCL_BITCODE,
                                      .paths = WORDS_OF(paths),
                                      .output = options->output,
                                      .has_wide_pointers = options_find(options, "-m64") };
    if (!options->output || paths->len == 0 || (request.form == OPENCL_TABLES && paths->len > 1))
        fail("--kernels needs -o and a source; only an image or bitcode may have several");
    return compile(options, request);
}

static bool host_defines_macros(const struct options *options)
{
    FOR_EACH(struct argument, source, options->arguments) {
        if (source->role != ROLE_SOURCE || strcmp(source->language, "c") != 0 ||
            !g_file_test(source->word, G_FILE_TEST_IS_REGULAR))
            continue;
        /* An option -D within a string. */
        if (g_regex_match_simple("\"([^\"\\n]* )?-D[ \\w%]", file_read(source->word, NULL),
                                 G_REGEX_RAW, 0))
            return true;
    }
    return false;
}

struct attempt {
    const struct options *options;
    const struct argument *source;
};

static int try_to_compile(void *data)
{
    const struct attempt *attempt = data;
    return !compile_source(attempt->options, attempt->source);
}

bool kernels_compile_if_whole(const struct options *options, const struct argument *source)
{
    if (!host_defines_macros(options))
        return compile_source(options, source);
    const char *errors = work_path("errors");
    if (process_isolate(try_to_compile, &(struct attempt){ options, source }, errors) == 0) {
        fputs(file_read(errors, NULL), stderr);
        return true;
    }
    fprintf(stderr,
            "%s:1:1: warning: this file does not compile on its own, so it is left to "
            "clBuildProgram and the host's -D options\n",
            source->word);
    struct argument empty = { .word = work_path("empty.cl"), .object = source->object };
    file_write(empty.word, "", 0);
    return compile_source(options, &empty);
}
