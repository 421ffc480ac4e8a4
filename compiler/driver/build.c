#include "compiler/driver/build.h"

#include "compiler/analysis/library.h"
#include "compiler/analysis/summary.h"
#include "compiler/emit/edit.h"
#include "compiler/instrument/simulate.h"

#include <string.h>

/* Those of a unit's flags that are not about the meaning of its own text. */
static const char machine_flag[] =
    "-m(?!llvm).*|-g.*|--target=.*|--sysroot=.*|-pthread|-p|-pg|-f(no-)?(pic|PIC|pie|PIE|plt|"
    "sanitize.*|omit-frame-pointer|stack-protector.*|stack-clash-protection|cf-protection.*|"
    "(asynchronous-)?unwind-tables|exceptions|(function|data)-sections|(debug|file)-prefix-map=.*|"
    "rounding-math|wrapv|strict-overflow|(un)?signed-char)";

static GPtrArray *machine_flags(const struct unit *unit)
{
    GPtrArray *flags = words_new();
    for (const char *const *flag = WORDS_OF(unit->flags); *flag; flag++) {
        if (word_matches(*flag, "-target|--sysroot")) {
            WORDS_ADD(flags, flag[0], flag[1]);
            flag++;
        } else if (word_matches(*flag, "-X.*|-mllvm")) {
            flag++;
        } else if (word_matches(*flag, machine_flag)) {
            WORDS_ADD(flags, *flag);
        }
    }
    return flags;
}

static GPtrArray *kernel_flags(const struct options *options, const struct unit *unit)
{
    GPtrArray *flags = words_new();
    WORDS_ADD(flags, "-O3", "-fno-strict-aliasing", "-fno-math-errno", "-Wno-everything");
    if (options->target->vector_bytes == 64)
        WORDS_ADD(flags, "-mprefer-vector-width=512");
    words_extend(flags, options_exactness_flags(options));
    words_extend(flags, machine_flags(unit));
    return flags;
}

static struct part *add_part(GPtrArray *parts, const char *name, const char *text, size_t length)
{
    struct part *part = NEW(struct part);
    *part = (struct part){ .name = name, .text = text, .length = length };
    g_ptr_array_add(parts, part);
    return part;
}

static void add_units(struct build *build)
{
    int others = (int)build->inputs->units->len;
    FOR_EACH(struct unit, unit, build->inputs->units)
        unit->index = (int)unit_at;
    FOR_EACH(struct input, input, build->inputs->selected) {
        if (!input->capsule)
            continue;
        input->replaced = false;
        struct unit *unit = &input->capsule->unit;
        if (input->capsule->is_spe)
            unit->index = others++;
        struct part *part =
            add_part(build->parts, arena_printf("%s.i", unit_stem(unit)), unit->text, unit->length);
        part->input = input;
        part->is_spe = input->capsule->is_spe;
        part->flags = words_new();
        words_extend(part->flags, unit->flags);
        /* What is left in the text of a predefined name, such as `linux`, is the user's own. */
        WORDS_ADD(part->flags, "-undef");
    }
}

static void add_emitted(struct build *build, const struct emitted_file *file)
{
    if (file->kind == EMITTED_OTHER) {
        add_part(build->headers, file->name, file->text, file->length);
        return;
    }
    if (file->kind == EMITTED_UNIT) {
        FOR_EACH(struct part, part, build->parts) {
            if (part->input && &part->input->capsule->unit == file->unit) {
                part->text = file->text;
                part->length = file->length;
                part->is_generated = true;
            }
        }
        return;
    }
    struct part *part = add_part(build->parts, file->name, file->text, file->length);
    part->flags =
        kernel_flags(build->options, file->unit ? file->unit : build->inputs->units->pdata[0]);
    part->is_generated = true;
    part->is_runtime = file->is_runtime;
    part->is_spe = file->kind == EMITTED_SPE;
    part->spe_symbol = file->spe_symbol;
}

static void add_runtime_file(struct build *build, const char *path, bool is_code)
{
    size_t length;
    const char *text = file_read(support_path(path), &length);
    struct part *part =
        add_part(is_code ? build->parts : build->headers, strrchr(path, '/') + 1, text, length);
    part->is_runtime = true;
    part->flags = machine_flags(build->inputs->units->pdata[0]);
    WORDS_ADD(part->flags, RUNTIME_FLAGS);
    /* Debian keeps the kernel's headers for both widths here. */
    if (options_find(build->options, "-m32"))
        WORDS_ADD(part->flags, "-idirafter", "/usr/include/x86_64-linux-gnu");
}

/* Whether every block comes from the C library's allocator, and the program is the whole process.
 */
static bool owns_heap(const struct build *build, const struct program *program)
{
    FOR_EACH(struct function, function, program->functions)
        if (function->unit && !function->is_static && is_allocator(function->name))
            return false;
    return !build->inputs->reach.interposable && !build->inputs->has_foreign_allocator &&
           !options_simulate(build->options) && !build->options->hardware &&
           !options_find(build->options, "-fsanitize=.*");
}

static void add_huge_pages(struct build *build)
{
    add_runtime_file(build, "threads/heap.c", true);
    WORDS_ADD(build->link_flags, "-Wl,--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc",
              "-Wl,--wrap=posix_memalign,--undefined=__wrap_malloc");
}

/* The functions that runtime/threads/streams.c wraps. */
static const char *const stream_openers[] = {
    "fopen", "fopen64", "freopen", "fdopen", "popen", "tmpfile", NULL,
};

/* The same for random.c. */
static const char *const generators[] = { "rand", "random", "srand", "srandom", NULL };

/* Whether these are the library's functions, and no two threads can use their state at once. A
 * pragma may have hidden such a use. */
static bool calls_in_turn(const struct program *program, const char *const *names)
{
    FOR_EACH(struct function, function, program->functions)
        if (function->unit && g_strv_contains(names, function->name))
            return false;
    FOR_EACH(struct source_loop, loop, program->loops)
        if (g_ptr_array_find_with_equal_func(loop->transforms, "pragma", g_str_equal, NULL))
            return false;
    return !program->has_foreign_code && !program_habits()->starts_threads;
}

static void add_wrappers(struct build *build, const char *path, const char *const *names)
{
    add_runtime_file(build, path, true);
    WORDS_ADD(build->link_flags, arena_printf("-Wl,--undefined=__wrap_%s", names[0]));
    for (const char *const *name = names; *name; name++)
        WORDS_ADD(build->link_flags, arena_printf("-Wl,--wrap=%s", *name));
}

bool build_speeds_up_library(const struct program *program)
{
    bool draws = false;
    FOR_EACH(struct function, function, program->functions) {
        if (library_is_one_of(function, "initstate setstate"))
            return false;
        draws |= library_is_one_of(function, "rand random");
    }
    return draws && calls_in_turn(program, generators);
}

static void add_unlocked_library(struct build *build, const struct program *program)
{
    if (calls_in_turn(program, stream_openers))
        add_wrappers(build, "threads/streams.c", stream_openers);
    if (build_speeds_up_library(program))
        add_wrappers(build, "threads/random.c", generators);
}

static void add_claim_checker(struct build *build)
{
    FOR_EACH(struct part, part, build->parts) {
        if (part->is_runtime)
            continue;
        part->is_generated = true;
        WORDS_ADD(part->flags, "-fsanitize=thread", "-fno-sanitize-thread-atomics",
                  "-fno-sanitize-thread-func-entry-exit", "-fno-vectorize", "-fno-slp-vectorize",
                  "-O1", "-gdwarf-4", "-gline-tables-only");
    }
    add_runtime_file(build, "threads/claims.c", true);
    WORDS_ADD(build->link_flags, "-Wl,--wrap=free,--wrap=realloc,--wrap=weft_scratch_take");
}

static void add_link_flags(struct build *build)
{
    const struct options *options = build->options;
    WORDS_ADD(build->link_flags, "-pthread", "-Wl,--push-state,--as-needed", "-lm",
              "-Wl,--pop-state");
    /* The workers' code must outlast a dlclose. */
    if (build->inputs->reach.interposable)
        WORDS_ADD(build->link_flags, "-Wl,-z,nodelete");
    if (options->cores && !options_simulate(options)) {
        const char *text =
            arena_printf("__attribute__((visibility(\"hidden\"))) int weft_default_threads = %d;\n",
                         options->cores);
        add_emitted(build, &(struct emitted_file){ .kind = EMITTED_KERNEL,
                                                   .name = "weft_threads.c",
                                                   .text = text,
                                                   .length = strlen(text) });
    }
}

struct build *build_new(struct inputs *inputs, const struct emission *emission)
{
    struct build *build = NEW(struct build);
    build->options = inputs->options;
    build->inputs = inputs;
    build->parts = g_ptr_array_new();
    build->headers = g_ptr_array_new();
    build->link_flags = words_new();
    add_units(build);
    if (!emission)
        return build;
    FOR_EACH(struct emitted_file, file, emission->files)
        add_emitted(build, file);
    FOR_EACH(char, path, emission->runtime)
        add_runtime_file(build, path, g_str_has_suffix(path, ".c"));
    FOR_EACH(char, path, emission->included)
        add_runtime_file(build, path, false);
    add_link_flags(build);
    if (emission->repeats_definitions)
        WORDS_ADD(build->link_flags, "-Wl,--allow-multiple-definition");
    build->board_rules = emission->board_rules;
    if (!emission->plan)
        return build;
    bool has_plain_heap = owns_heap(build, emission->plan->program);
    if (!build->options->plan.check_claims) {
        if (has_plain_heap)
            add_huge_pages(build);
        if (has_plain_heap && !build->options->transcribe)
            add_unlocked_library(build, emission->plan->program);
    } else if (has_plain_heap) {
        add_claim_checker(build);
    } else if (!build->inputs->reach.interposable) {
        fail("--check-claims needs the C library's allocator, and no sanitizer");
    }
    return build;
}

static void write_parts(GPtrArray *parts, const char *folder)
{
    FOR_EACH(struct part, part, parts) {
        /* A doubled slash would outlast the prefix map, and start the name in profiles. */
        g_autofree char *path = g_build_filename(folder, part->name, NULL);
        part->path = arena_printf("%s", path);
        file_write(part->path, part->text, part->length);
    }
}

void build_write(struct build *build, const char *folder)
{
    write_parts(build->parts, folder);
    write_parts(build->headers, folder);
}
