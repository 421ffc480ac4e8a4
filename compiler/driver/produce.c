/* Compiles a build's parts, and links them. */
#include "compiler/driver/build.h"
#include "compiler/driver/kernels.h"
#include "compiler/instrument/simulate.h"
#include "compiler/opencl/compile.h"

#include <stdio.h>

/* With these the installed runtime library does not fit, and its sources are compiled instead. */
static const char needs_own_runtime[] = "-fsanitize=.*(thread|memory).*|" OTHER_MACHINE_FLAG;

static bool is_opencl(const struct part *part)
{
    return g_str_has_suffix(part->name, ".cl");
}

GPtrArray *build_describe_kernels(struct build *build)
{
    GPtrArray *words = words_new();
    for (guint i = build->parts->len; i-- > 0;) {
        struct part *part = build->parts->pdata[i];
        if (!is_opencl(part))
            continue;
        const char *path = work_path(part->name), *object = work_path("weft_kernels.o");
        file_write(path, part->text, part->length);
        if (!kernels_describe(build->options, path, object))
            fail("the generated kernels do not compile");
        WORDS_ADD(words, object, kernels_board_library());
        g_ptr_array_add(build->headers, g_ptr_array_steal_index(build->parts, i));
    }
    return words;
}

static struct command *start_compiling(const struct part *part, const char *folder,
                                       const char *object)
{
    struct command *command = command_new();
    words_extend(command->words, part->flags);
    WORDS_ADD(command->words, arena_printf("-ffile-prefix-map=%s=", folder), "-c", part->path, "-o",
              object);
    /* Its inline assembly may read files. */
    const char *home = part->input ? part->input->capsule->folder : NULL;
    if (home && g_file_test(home, G_FILE_TEST_IS_DIR))
        command->folder = home;
    command_start(command);
    return command;
}

bool build_native(struct build *build, const char *output)
{
    const char *folder = work_path("");
    GPtrArray *kernels = build_describe_kernels(build);
    build_write(build, folder);
    bool own_runtime = options_find(build->options, needs_own_runtime);
    g_autoptr(GPtrArray) commands = g_ptr_array_new();
    GPtrArray *added = words_new();
    /* Kernels stand last and take longest, so they start first. */
    for (guint i = build->parts->len; i-- > 0;) {
        struct part *part = build->parts->pdata[i];
        if (!part->is_generated && !(part->is_runtime && own_runtime))
            continue;
        const char *object = arena_printf("%s.o", part->path);
        g_ptr_array_add(commands, start_compiling(part, folder, object));
        if (part->input)
            input_replace(part->input, object);
        else
            WORDS_ADD(added, object);
    }
    FOR_EACH(struct command, command, commands)
        if (!command_finish_or_tell(command))
            return false;

    struct command *linker = link_command(build->options);
    words_extend(linker->words, added);
    inputs_add_words(linker->words, build->inputs);
    words_extend(linker->words, kernels);
    if (!own_runtime)
        WORDS_ADD(linker->words, support_path("libweft.a"));
    words_extend(linker->words, build->link_flags);
    WORDS_ADD(linker->words, "-o", output);
    command_start(linker);
    return command_finish_or_tell(linker);
}

struct kernels_job {
    const struct part *part;
    const char *object;
};

static int compile_kernels(void *data)
{
    const struct kernels_job *job = data;
    return !opencl_write_object(job->part->path, WORDS_OF(job->part->flags), job->object);
}

static void simulate_part(struct simulation *simulation, const struct part *part)
{
    if (part->input)
        input_replace(part->input, NULL);
    if (is_opencl(part)) {
        struct kernels_job job = { part, work_path("weft_kernels.o") };
        simulation_add_object(simulation, job.object, command_fork(compile_kernels, &job));
        return;
    }
    if (part->is_spe)
        simulation_add_spe_source(simulation, part->spe_symbol, part->path, WORDS_OF(part->flags));
    else if (part->is_runtime)
        simulation_add_runtime_source(simulation, part->path);
    else
        simulation_add_source(simulation, part->path, WORDS_OF(part->flags));
}

bool build_simulated(struct build *build, const char *output)
{
    const struct options *options = build->options;
    build_write(build, work_path(""));
    int cores = options->target->simulated ? options->target->cores : options->cores;
    struct simulation *simulation = simulation_new(options->target, cores, build->inputs->outline,
                                                   support_path(""), work_path(""));
    g_autoptr(GError) error = NULL;
    /* OpenCL C and the SPEs' code go through the most steps, so they start first. */
    for (int is_late = 0; is_late < 2; is_late++)
        FOR_EACH(struct part, part, build->parts)
            if ((is_opencl(part) || part->is_spe) != is_late)
                simulate_part(simulation, part);

    GPtrArray *words = words_new();
    inputs_add_words(words, build->inputs);
    words_extend(words, build->link_flags);
    bool built = simulation_link(simulation, WORDS_OF(words), output, &error);
    if (error)
        fprintf(stderr, "weftcc: error: %s\n", error->message);
    simulation_free(simulation);
    return built;
}
