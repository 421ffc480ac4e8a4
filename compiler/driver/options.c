#include "compiler/driver/options.h"

#include "compiler/driver/arguments.h"
#include "compiler/driver/plans.h"
#include "compiler/driver/process.h"
#include "compiler/oscar/emit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CORES_MAX = 1024 };

static const char usage[] =
    "usage: weftcc [cc's options] [options] files...\n"
    "\n"
    "Compiles serial C into a parallel program that gives the same results.\n"
    "\n"
    "  --target=NAME       host (the default), ps3, tile, scima, zynq, or a target file\n"
    "  --hardware          build for the target's board, not its simulator (zynq)\n"
    "  --cores=N           how many cores parallel code runs on\n"
    "  --no-parallelize    build the sources as they are\n"
    "  --profile           build the cache model in; WEFT_PROFILE=FILE then gets a profile\n"
    "  --fp=exact|fast     fast lets floating-point results change\n"
    "  --dma=auto|each|near|whole\n"
    "                      how data reaches a local store\n"
    "  --scm=auto|paper    on scima: paper places hinted arrays only, in single buffers\n"
    "  --scm-ways=N        on scima: N ways are SCM for the whole run\n"
    "  --memory-latency=CYCLES, --memory-bandwidth=BYTES_PER_CYCLE, --line-bytes=N\n"
    "                      on scima: the off-chip memory, and the cache's line\n"
    "  --tune              run the program under a few plans, and keep the fastest\n"
    "  --tune-args=WORDS, --tune-input=FILE\n"
    "                      its arguments and its standard input for that\n"
    "  --plan=NAME         use a plan that --tune has found\n"
    "  --homing=auto|all|allbutstack|static|ro|none\n"
    "                      on tile: Weft chooses each object's home, or one mode is forced\n"
    "  --oscar             on tile: translate the sources' own OSCAR directives\n"
    "  --kernels=image|bitcode|tables\n"
    "                      on zynq: build OpenCL C alone, for the library or for a board\n"
    "  --report=FILE       write each loop's verdict as JSON\n"
    "  --report-dir=DIR    the same, as DIR/OUTPUT.json\n"
    "  --emit=DIR          keep the generated sources, with a Makefile\n"
    "  --emit-root=DIR     the same, in DIR/OUTPUT/\n"
    "  --check-claims      make a slow program that stops at a false #pragma weft parallel\n"
    "  --force             parallelize all that is legal, whatever it costs\n"
    "  --strict            fail, rather than build serial code, if Weft itself fails\n"
    "  --transcribe=functions|loops|normal\n"
    "                      pass these through the compiler unchanged, to test it\n"
    "  --dump=STAGE,...    print stages of the compiler on standard error\n"
    "\n"
    "WEFTCC_OPTIONS holds more options, which the command line's override.\n";

/* Weft's own options as they were given. */
struct given {
    const char *scm, *scm_ways, *latency, *bandwidth, *line_bytes;
    const char *target, *cores, *fp, *report_root, *emit_root, *tune_args;
    bool no_parallelize, tune, help;
};

static bool take_own_option(struct options *options, const char *word, void *data)
{
    struct given *given = data;
    const struct {
        const char *name;
        const char **value;
        bool *flag;
    } table[] = {
        { "--target", &given->target, NULL },
        { "--cores", &given->cores, NULL },
        { "--fp", &given->fp, NULL },
        { "--dma", &options->plan.dma, NULL },
        { "--scm", &given->scm, NULL },
        { "--scm-ways", &given->scm_ways, NULL },
        { "--memory-latency", &given->latency, NULL },
        { "--memory-bandwidth", &given->bandwidth, NULL },
        { "--line-bytes", &given->line_bytes, NULL },
        { "--homing", &options->plan.homing, NULL },
        { "--oscar", NULL, &options->oscar },
        { "--dump", &options->plan.dump, NULL },
        { "--transcribe", &options->transcribe, NULL },
        { "--kernels", &options->kernels, NULL },
        { "--report", &options->report_path, NULL },
        { "--report-dir", &given->report_root, NULL },
        { "--emit", &options->emit_folder, NULL },
        { "--emit-root", &given->emit_root, NULL },
        { "--plan", &options->plan_name, NULL },
        { "--tune-args", &given->tune_args, NULL },
        { "--tune-input", &options->tune_input, NULL },
        { "--tune", NULL, &given->tune },
        { "--no-parallelize", NULL, &given->no_parallelize },
        { "--hardware", NULL, &options->hardware },
        { "--profile", NULL, &options->profile },
        { "--check-claims", NULL, &options->plan.check_claims },
        { "--force", NULL, &options->plan.force },
        { "--strict", NULL, &options->strict },
        { "--help", NULL, &given->help },
    };
    /* A triple is for clang. */
    if (word_matches(word, "--target=\\w+-[\\w.-]+(?<!\\.conf)"))
        return false;
    size_t length = strcspn(word, "=");
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        if (strlen(table[i].name) != length || strncmp(word, table[i].name, length) != 0)
            continue;
        if (table[i].flag && word[length])
            fail("%s takes no value", table[i].name);
        if (table[i].value && (!word[length] || !word[length + 1]))
            fail("%s needs a value, as in %s=VALUE", table[i].name, table[i].name);
        if (table[i].flag)
            *table[i].flag = true;
        else
            *table[i].value = word + length + 1;
        return true;
    }
    return false;
}

/* clang 19 vectorizes some loops on the assumption that a narrow value, such as the subscript in
 * a[3 * i % 64], does not wrap around, and its run-time test of that overlooks steps above one.
 * These keep it from assuming; the planner's own vectorizer takes such loops. */
static const char *const no_assumptions[] = {
    "-mllvm=-vectorize-scev-check-threshold=0",
    "-mllvm=-pragma-vectorize-scev-check-threshold=0",
    "-mllvm=-loop-load-elimination-scev-check-threshold=0",
    "-mllvm=-enable-interleaved-mem-accesses=false",
    NULL,
};

GPtrArray *options_exactness_flags(const struct options *options)
{
    GPtrArray *flags = words_new();
    words_add_all(flags, no_assumptions);
    if (!options->plan.fast_math) {
        WORDS_ADD(flags, "-ffp-contract=off");
        /* Unlike the loop vectorizer, this one would put floats in NEON's lanes. A later -O would
         * undo -fno-slp-vectorize. */
        if (options->hardware && options->target->inexact_vector_floats)
            WORDS_ADD(flags, "-mllvm=-vectorize-slp=false");
        return flags;
    }
    /* Not -ffast-math: infinities, NaNs and denormals keep working. */
    WORDS_ADD(flags, "-ffp-contract=fast", "-fassociative-math", "-freciprocal-math",
              "-fno-signed-zeros", "-fno-trapping-math", "-fapprox-func", "-fno-math-errno");
    if (!options_simulate(options) && !options_find(options, OTHER_MACHINE_FLAG))
        WORDS_ADD(flags, "-fveclib=libmvec");
    return flags;
}

GPtrArray *options_hardware_flags(const struct options *options)
{
    GPtrArray *flags = words_new();
    char **listed =
        g_key_file_get_string_list(options->target->file, "hardware", "flags", NULL, NULL);
    if (listed)
        words_add_all(flags, (const char *const *)listed);
    return flags;
}

static void add_defaults(struct options *options)
{
    if (options->hardware) {
        GPtrArray *flags = options_hardware_flags(options);
        FOR_EACH(char, flag, flags)
            arguments_add_default(options, flag);
    }
    if (!options->target->simulated &&
        !options_find(options, "-m(arch|cpu)=.*|-target|--target=.*"))
        arguments_add_default(options, "-march=native");
    g_autoptr(GPtrArray) exactness = options_exactness_flags(options);
    FOR_EACH(char, flag, exactness)
        arguments_add_default(options, flag);
    arguments_add_default(options, "-O3");
}

static void check_choice(const char *option, const char *value, const char *choices)
{
    if (!word_matches(value, choices))
        fail("%s=%s is not one of %s", option, value, choices);
}

static int number_between(const char *option, const char *value, int least, int most)
{
    gint64 number;
    if (!g_ascii_string_to_signed(value, 10, least, most, &number, NULL))
        fail("%s=%s is not a number from %d to %d", option, value, least, most);
    return (int)number;
}

/* The planner and the simulator both read the memory's figures from the target's file. */
static void shape_memory(struct options *options, const struct given *given)
{
    struct target *target = options->target;
    if (!target->scratchpad_beside_cache &&
        (given->scm || given->scm_ways || given->latency || given->bandwidth || given->line_bytes))
        fail("--scm, --scm-ways, --memory-latency, --memory-bandwidth and --line-bytes are for "
             "--target=scima");
    if (given->scm)
        check_choice("--scm", given->scm, "auto|paper");
    options->plan.scm_follows_paper = g_strcmp0(given->scm, "paper") == 0;
    int ways = g_key_file_get_integer(target->file, "simulator.cache", "l1_ways", NULL);
    if (given->scm_ways)
        options->plan.scm_ways = number_between("--scm-ways", given->scm_ways, 1, ways - 1);
    if (given->latency)
        g_key_file_set_integer(target->file, "simulator.scima", "latency_cycles",
                               number_between("--memory-latency", given->latency, 0, 10000));
    if (given->bandwidth)
        g_key_file_set_integer(target->file, "simulator.scima", "bytes_per_cycle",
                               number_between("--memory-bandwidth", given->bandwidth, 1, 512));
    if (given->line_bytes) {
        check_choice("--line-bytes", given->line_bytes, "16|32|64|128|256|512");
        target->line_bytes = number_between("--line-bytes", given->line_bytes, 16, 512);
        g_key_file_set_integer(target->file, "simulator.cache", "line_bytes", target->line_bytes);
    }
}

static void choose_target(struct options *options, const struct given *given)
{
    g_autoptr(GError) error = NULL;
    struct target *target = target_load(given->target, support_path(""), &error);
    if (!target)
        fail("%s", error->message);
    options->target = target;
    if (options->hardware && (options->profile || !options_hardware_flags(options)->len))
        fail("--hardware is for a board that clang can compile for, such as zynq, without "
             "--profile");
    target->simulated &= !options->hardware;
    if (!given->cores)
        return;
    int most = target->cores ? target->cores : CORES_MAX;
    options->cores = target->cores = number_between("--cores", given->cores, 1, most);
}

/* A forced mode is built into a simulated program; a board takes it from LD_CACHE_HASH. */
static void choose_homing(struct options *options)
{
    static const char *const modes[] = { "all", "allbutstack", "static", "ro", "none" };
    const char *mode = options->plan.homing ? options->plan.homing : "auto";
    check_choice("--homing", mode, "auto|all|allbutstack|static|ro|none");
    if ((options->oscar || strcmp(mode, "auto") != 0) && !oscar_suits(options->target))
        fail("%s is for --target=tile", options->oscar ? "--oscar" : "--homing");
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++)
        if (strcmp(mode, modes[i]) == 0)
            g_key_file_set_integer(options->target->file, "simulator.tile", "mode", (int)i);
}

static void place_by_products(struct options *options, const struct given *given)
{
    g_autofree char *name = g_path_get_basename(options->output ? options->output : "a.out");
    if (given->report_root && !options->report_path) {
        g_mkdir_with_parents(given->report_root, 0777);
        options->report_path = arena_printf("%s/%s.json", given->report_root, name);
    }
    if (given->emit_root && !options->emit_folder)
        options->emit_folder = arena_printf("%s/%s", given->emit_root, name);
}

static void prepare_tuning(struct options *options, const struct given *given)
{
    plans_check(options->plan_name);
    if (!given->tune && (given->tune_args || options->tune_input))
        fail("--tune-args and --tune-input need --tune");
    if (!given->tune || options->mode != MODE_LINK || options_find(options, "--?shared"))
        return;
    char **words = NULL;
    g_autoptr(GError) error = NULL;
    if (given->tune_args && !g_shell_parse_argv(given->tune_args, NULL, &words, &error))
        fail("--tune-args: %s", error->message);
    options->tune_arguments = words_new();
    if (words)
        words_add_all(options->tune_arguments, (const char *const *)words);
}

struct options *options_parse(char **argv)
{
    struct options *options = NEW(struct options);
    options->arguments = g_ptr_array_new();
    options->plan.dma = "auto";
    options->plan_name = DEFAULT_PLAN;
    struct given given = { .target = "host", .fp = "exact" };
    arguments_read(options, WORDS_OF(arguments_words(argv)), take_own_option, &given);
    if (given.help) {
        fputs(usage, stdout);
        exit(EXIT_SUCCESS);
    }
    check_choice("--fp", given.fp, "exact|fast");
    check_choice("--dma", options->plan.dma, "auto|each|near|whole");
    if (options->transcribe)
        check_choice("--transcribe", options->transcribe, "functions|loops|normal");
    if (options->kernels)
        check_choice("--kernels", options->kernels, "image|bitcode|tables");
    options->plan.fast_math = strcmp(given.fp, "fast") == 0;
    options->parallelize = !given.no_parallelize && !options->oscar;
    choose_target(options, &given);
    shape_memory(options, &given);
    choose_homing(options);
    if (options->plan.check_claims) {
        if (options_simulate(options) || options->hardware)
            fail("--check-claims is for the host, without --profile");
        options->cores = 1;
        options->strict = true; /* a serial program would pass for a checked one */
    }
    options->mode = arguments_mode(options);
    prepare_tuning(options, &given);
    add_defaults(options);
    arguments_protect_inputs(options);
    if (options->mode == MODE_LINK)
        place_by_products(options, &given);
    return options;
}

bool options_simulate(const struct options *options)
{
    return options->profile || options->target->simulated;
}
