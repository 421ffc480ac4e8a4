#include "compiler/instrument/simulate.h"

#include "compiler/driver/process.h"
#include "compiler/instrument/backend.h"
#include "compiler/instrument/description.h"
#include "compiler/instrument/instrument.h"
#include "compiler/instrument/prebuilt.h"
#include "compiler/instrument/spe_float.h"
#include "compiler/instrument/spe_layout.h"
#include "compiler/instrument/spe_programs.h"
#include "compiler/instrument/split.h"
#include "compiler/oscar/team.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const core_groups[] = { "simulator.core", "simulator.spe" };

struct source {
    enum core_kind kind;
    const char *spe_symbol;
    const char *path;
    const char *const *own_flags;
    GPtrArray *flags;
    LLVMModuleRef module; /* once `bitcode` has been read */
    bool is_shared;       /* a main core's source that SPE programs have a copy of */
    const char *object;   /* only for the runtime's files, which are not split */
    const char *bitcode;  /* the file that `compiler` writes */
    struct command *compiler;
};

struct simulation {
    const struct target *target;
    int cores;
    const GArray *outline;
    const char *support_dir, *work_dir;
    int file_count;
    LLVMContextRef context;
    GPtrArray *sources;
    GPtrArray *generators; /* of struct command: each compiles instrumented code to an object */
    GPtrArray *objects;
    GPtrArray *runtime_objects;
};

static void add_listed_flags(GPtrArray *flags, const struct target *target, const char *group)
{
    g_auto(GStrv) listed = g_key_file_get_string_list(target->file, group, "flags", NULL, NULL);
    for (char **flag = listed; flag && *flag; flag++)
        g_ptr_array_add(flags, g_strdup(*flag));
}

void simulate_add_flags(GPtrArray *flags, const struct target *target, enum core_kind kind,
                        const char *support_dir)
{
    add_listed_flags(flags, target, "simulator");
    add_listed_flags(flags, target, core_groups[kind]);
    /* OpenMP's threads would be real ones, which the engine cannot run. */
    g_ptr_array_add(flags, g_strdup("-fno-openmp"));
    g_ptr_array_add(flags, g_strdup("-DWEFT_SIMULATED"));
    g_autofree char *sdk = g_key_file_get_string(target->file, "simulator", "sdk", NULL);
    if (sdk) {
        g_autofree char *folder = g_build_filename(support_dir, "sim", "sdk", sdk, NULL);
        g_ptr_array_add(flags, g_strconcat("-isystem", folder, NULL));
    }
}

enum core_kind simulate_kind_of_source(const struct target *target, const char *text)
{
    static const char spu_header[] = "^[ \\t]*#[ \\t]*(include[ \\t]*[<\"]|[0-9]+ \".*/)"
                                     "spu_(mfcio|intrinsics)\\.h";
    static const char spu_main[] = "\\bmain\\s*\\(\\s*(unsigned\\s+long\\s+long|uint64_t)\\b";
    static const char ppe_header[] = "^[ \\t]*#.*libspe2\\.h";
    GRegexCompileFlags mode = G_REGEX_MULTILINE | G_REGEX_RAW;
    bool is_spe = g_key_file_has_group(target->file, core_groups[CORE_SPE]) &&
                  (g_regex_match_simple(spu_header, text, mode, 0) ||
                   g_regex_match_simple(spu_main, text, mode, 0)) &&
                  !g_regex_match_simple(ppe_header, text, mode, 0);
    return is_spe ? CORE_SPE : CORE_MAIN;
}

struct simulation *simulation_new(const struct target *target, int cores, const GArray *outline,
                                  const char *support_dir, const char *work_dir)
{
    struct simulation *simulation = g_new(struct simulation, 1);
    *simulation = (struct simulation){ .target = target,
                                       .cores = cores,
                                       .outline = outline,
                                       .support_dir = support_dir,
                                       .work_dir = work_dir,
                                       .context = LLVMContextCreate(),
                                       .sources = g_ptr_array_new_with_free_func(g_free),
                                       .generators = g_ptr_array_new(),
                                       .objects = words_new(),
                                       .runtime_objects = words_new() };
    return simulation;
}

void simulation_free(struct simulation *simulation)
{
    LLVMContextDispose(simulation->context);
    g_ptr_array_unref(simulation->sources);
    g_ptr_array_unref(simulation->generators);
    g_free(simulation);
}

static const char *new_path(struct simulation *simulation, const char *ending)
{
    return arena_printf("%s/%d%s", simulation->work_dir, simulation->file_count++, ending);
}

static void start_compiler(struct simulation *simulation, struct source *source, const char *input,
                           bool optimizes)
{
    struct command *command = source->compiler = command_new();
    source->module = NULL;
    source->bitcode = new_path(simulation, ".bc");
    words_extend(command->words, source->flags);
    if (!optimizes)
        WORDS_ADD(command->words, "-Xclang", "-disable-llvm-passes");
    WORDS_ADD(command->words, "-emit-llvm", "-c", input, "-o", source->bitcode);
    command_start(command);
}

static struct source *add_source(struct simulation *simulation, enum core_kind kind,
                                 const char *spe_symbol, const char *path, const char *const *flags)
{
    struct source *source = g_new(struct source, 1);
    *source = (struct source){ .kind = kind,
                               .spe_symbol = spe_symbol,
                               .path = path,
                               .own_flags = flags,
                               .flags = words_new() };
    words_add_all(source->flags, flags);
    simulate_add_flags(source->flags, simulation->target, kind, simulation->support_dir);
    /* The profile names files as the user did, and never by a temporary folder. */
    g_autofree char *folder = g_path_get_dirname(path);
    WORDS_ADD(source->flags, "-g", "-fdebug-compilation-dir=.",
              arena_printf("-ffile-prefix-map=%s/=", folder), "-fno-pic", "-fno-pie", "-fno-lto",
              "-fno-sanitize=all", "-Qunused-arguments");
    /* Where local variables live is of no interest, and costs the optimizer time to follow. */
    WORDS_ADD(source->flags, "-Xclang", "-fexperimental-assignment-tracking=disabled");
    g_ptr_array_add(simulation->sources, source);
    start_compiler(simulation, source, path, kind != CORE_SPE);
    return source;
}

void simulation_add_source(struct simulation *simulation, const char *path,
                           const char *const *flags)
{
    add_source(simulation, CORE_MAIN, NULL, path, flags);
}

const char *simulation_add_runtime_source(struct simulation *simulation, const char *path)
{
    const char *object = new_path(simulation, ".o");
    WORDS_ADD(simulation->runtime_objects, object);
    g_autofree char *name = g_path_get_basename(path);
    g_autoptr(GBytes) prebuilt = prebuilt_find(simulation->support_dir, simulation->target, name);
    if (prebuilt) {
        file_write(object, g_bytes_get_data(prebuilt, NULL), g_bytes_get_size(prebuilt));
        return object;
    }
    GPtrArray *flags = words_new();
    WORDS_ADD(flags, RUNTIME_FLAGS);
    if (strcmp(name, TEAM_NAME ".c") == 0)
        WORDS_ADD(flags, TEAM_FLAGS);
    /* The object is the same wherever the SDK's headers were. */
    WORDS_ADD(flags, arena_printf("-ffile-prefix-map=%s=/usr/lib/weft", simulation->support_dir));
    add_source(simulation, CORE_MAIN, NULL, path, WORDS_OF(flags))->object = object;
    return object;
}

void simulation_add_spe_source(struct simulation *simulation, const char *symbol, const char *path,
                               const char *const *flags)
{
    add_source(simulation, CORE_SPE, symbol, path, flags);
}

void simulation_add_object(struct simulation *simulation, const char *path, struct command *maker)
{
    g_ptr_array_add(simulation->generators, maker);
    WORDS_ADD(simulation->objects, path);
}

static bool finish_command(struct command *command, const char *task, GError **error)
{
    if (command_finish_or_tell(command))
        return true;
    g_set_error(error, G_SPAWN_ERROR, G_SPAWN_ERROR_FAILED, "%s for the simulator failed", task);
    return false;
}

static LLVMModuleRef read_module(struct simulation *simulation, struct source *source,
                                 GError **error)
{
    if (source->module || !finish_command(source->compiler, "compiling", error))
        return source->module;
    source->module = backend_read_bitcode(simulation->context, source->bitcode);
    if (!source->module)
        fail("cannot read the bitcode that clang wrote");
    return source->module;
}

struct generation {
    LLVMModuleRef module;
    const char *object;
};

static int generate(void *data)
{
    const struct generation *generation = data;
    backend_write_object(generation->module, BACKEND_EXECUTABLE, generation->object);
    return EXIT_SUCCESS;
}

static struct command *start_generator(LLVMModuleRef module, const char *object)
{
    return command_fork(generate, &(struct generation){ module, object });
}

static void generate_part(LLVMModuleRef part, void *simulation)
{
    const char *object = new_path(simulation, ".o");
    simulation_add_object(simulation, object, start_generator(part, object));
}

static void generate_in_parts(struct simulation *simulation, LLVMModuleRef module, int max_parts)
{
    split_module(module, max_parts, simulation->file_count, generate_part, simulation);
}

static bool defines(const struct source *source, const char *name)
{
    LLVMValueRef function = source->module ? LLVMGetNamedFunction(source->module, name) : NULL;
    return function && !LLVMIsDeclaration(function) &&
           LLVMGetLinkage(function) != LLVMInternalLinkage;
}

/* Nothing marks a file of plain C as an SPE's, except that an SPE source calls it. */
static void share_callees(struct simulation *simulation, const struct source *caller)
{
    FOR_EACH_FUNCTION(function, caller->module) {
        struct source *library = NULL;
        bool is_missing = LLVMIsDeclaration(function);
        FOR_EACH(struct source, source, simulation->sources) {
            if (!is_missing || !defines(source, llvm_name(function)))
                continue;
            is_missing =
                source->kind == CORE_MAIN && !source->is_shared && !defines(source, "main");
            library = source;
        }
        if (is_missing && library) {
            library->is_shared = true;
            add_source(simulation, CORE_SPE, NULL, library->path, library->own_flags);
        }
    }
}

static bool is_whole_program(const struct simulation *simulation, const struct source *source)
{
    int files = 0;
    FOR_EACH(struct source, other, simulation->sources)
        files += other->kind == CORE_SPE && g_strcmp0(other->spe_symbol, source->spe_symbol) == 0;
    return files == 1 && defines(source, SPE_MAIN);
}

/* SPE code is optimized in a second step, after its float operations are marked. */
static bool start_optimizing_spe_sources(struct simulation *simulation, GError **error)
{
    FOR_EACH(struct source, caller, simulation->sources) {
        if (caller->kind != CORE_SPE || caller->spe_symbol)
            continue;
        FOR_EACH(struct source, source, simulation->sources)
            if (!read_module(simulation, source, error))
                return false;
        share_callees(simulation, caller);
    }
    FOR_EACH(struct source, source, simulation->sources) {
        if (source->kind != CORE_SPE)
            continue;
        LLVMModuleRef module = read_module(simulation, source, error);
        if (!module)
            return false;
        spe_float_mark(module);
        spe_layout_end_main(module);
        if (is_whole_program(simulation, source))
            spe_layout_spare_unreached(module);
        const char *marked = new_path(simulation, ".bc");
        backend_write_bitcode(module, marked);
        start_compiler(simulation, source, marked, true);
    }
    return true;
}

static bool build_main_sources(struct simulation *simulation, GPtrArray *modules, GError **error)
{
    struct pipes pipes;
    struct l1_shape l1;
    if (!description_l1(simulation->target, &l1, error) ||
        !pipes_load(&pipes, simulation->target->file, core_groups[CORE_MAIN], error))
        return false;
    FOR_EACH(struct source, source, simulation->sources) {
        if (source->kind != CORE_MAIN)
            continue;
        if (g_strv_contains(source->own_flags, "-fassociative-math"))
            pipes.inexact_vector_floats = false;
        LLVMModuleRef module = read_module(simulation, source, error);
        if (!module)
            break;
        instrument_cached(module, &pipes, l1);
        if (source->object)
            g_ptr_array_add(simulation->generators, start_generator(module, source->object));
        else
            generate_in_parts(simulation, module, SPLIT_MAX_PARTS);
        g_ptr_array_add(modules, module);
    }
    pipes_clear(&pipes);
    return !*error;
}

static bool build_spe_programs(struct simulation *simulation, GPtrArray *main_modules,
                               GError **error)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH(struct source, source, simulation->sources) {
        if (source->kind != CORE_SPE)
            continue;
        struct spe_file file = { source->spe_symbol, read_module(simulation, source, error) };
        if (!file.module)
            return false;
        g_ptr_array_add(files, g_memdup2(&file, sizeof file));
    }
    if (!files->len)
        return true;
    struct pipes pipes;
    g_autoptr(GPtrArray) programs = spe_programs_link(files, main_modules, error);
    if (!programs || !pipes_load(&pipes, simulation->target->file, core_groups[CORE_SPE], error))
        return false;
    FOR_EACH(struct spe_program, program, programs) {
        instrument_spe_program(program->module, &pipes, program->symbol, program->name);
        generate_in_parts(simulation, program->module,
                          MAX(SPLIT_MAX_PARTS / (int)programs->len, 1));
    }
    pipes_clear(&pipes);
    return true;
}

static bool build_description(struct simulation *simulation, GError **error)
{
    struct description description = { .target = simulation->target,
                                       .cores = simulation->cores,
                                       .outline = simulation->outline };
    /* The OpenCL library runs weftcc for a program that is built from source. */
    if (target_has_fabric(simulation->target))
        description.compiler_path = arena_printf("%s/../../bin/weftcc", simulation->support_dir);
    LLVMModuleRef module = description_module(&description, simulation->context, error);
    if (!module)
        return false;
    const char *object = new_path(simulation, ".o");
    backend_write_object(module, BACKEND_EXECUTABLE, object);
    WORDS_ADD(simulation->objects, object);
    return true;
}

static bool link_objects(struct simulation *simulation, const char *const *link_args,
                         const char *output, GError **error)
{
    int pointer_bytes =
        g_key_file_get_integer(simulation->target->file, "simulator", "pointer_bytes", NULL);
    struct command *linker = command_new();
    add_listed_flags(linker->words, simulation->target, "simulator");
    WORDS_ADD(linker->words, "-fno-pic", "-Qunused-arguments");
    words_extend(linker->words, simulation->objects);
    words_extend(linker->words, simulation->runtime_objects);
    WORDS_ADD(linker->words,
              arena_printf("%s/sim/simulator%d.o", simulation->support_dir, pointer_bytes));
    words_add_all(linker->words, link_args);
    if (target_has_fabric(simulation->target))
        WORDS_ADD(linker->words,
                  arena_printf("%s/opencl/libOpenCL-sim.a", simulation->support_dir));
    /* The local stores lie below the image. Its variables start afresh, whatever comes before. */
    WORDS_ADD(linker->words, "-fuse-ld=lld", "-no-pie", "-Wl,--wrap=main,--image-base=0x1000000",
              "-Wl,-z,separate-loadable-segments,-z,max-page-size=65536",
              "-Wl,-z,nostart-stop-gc,-z,now", "-lm", "-o", output);
    command_start(linker);
    return finish_command(linker, "linking", error);
}

bool simulation_compile(struct simulation *simulation, GError **error)
{
    g_autoptr(GPtrArray) main_modules = g_ptr_array_new();
    if (!start_optimizing_spe_sources(simulation, error) ||
        !build_main_sources(simulation, main_modules, error) ||
        !build_spe_programs(simulation, main_modules, error))
        return false;
    FOR_EACH(struct command, generator, simulation->generators)
        if (!finish_command(generator, "generating code", error))
            return false;
    return true;
}

bool simulation_link(struct simulation *simulation, const char *const *link_args,
                     const char *output, GError **error)
{
    return build_description(simulation, error) && simulation_compile(simulation, error) &&
           link_objects(simulation, link_args, output, error);
}
