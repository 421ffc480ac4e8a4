#include "compiler/driver/inputs.h"

#include "compiler/driver/compile.h"
#include "compiler/driver/kernels.h"

#include <ar.h>
#include <fcntl.h>
#include <libelf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The C library and the compiler's own: the analyses know what they do. */
static const char toolchain_file[] =
    "/(usr/(\\w+-linux-\\w+/)?)?lib.*/([Sr]?crt\\w*\\.o|ld-linux.*|libclang_rt\\..*|"
    "lib(c|c_nonshared|m|m-[\\d.]+|mvec|pthread|dl|rt|util|gcc|gcc_s|gcc_eh)\\.(a|so[\\d.]*))";

/* A program may define these for the C library to call. */
static const char *const allocators[] = {
    "malloc", "calloc", "realloc", "free", "memalign", "aligned_alloc", "posix_memalign", NULL,
};

/* The simulator has its own. */
static const char board_library[] = "-l(spe2?|tmc|misc|simdmath|OpenCL)";

bool is_allocator(const char *name)
{
    return g_strv_contains(allocators, name);
}

struct command *link_command(const struct options *options)
{
    struct command *command = command_new();
    /* GNU ld lets a version script name symbols that do not exist, and projects rely on that. */
    WORDS_ADD(command->words, "-fuse-ld=lld", "-Wl,--undefined-version", "-Qunused-arguments");
    options_add_words(command->words, options, ROLE_CODE);
    compile_add_target_flags(command->words, options);
    return command;
}

static const char *path_of(const struct argument *argument)
{
    return argument->object ? argument->object : argument->word;
}

static bool names_archive(const struct argument *argument, const char *path)
{
    if (argument->role != ROLE_LINK || !g_str_has_prefix(argument->word, "-l"))
        return false;
    const char *name = argument->value ? argument->value : argument->word + 2;
    return g_str_has_suffix(path, *name == ':' ? arena_printf("/%s", name + 1)
                                               : arena_printf("/lib%s.a", name));
}

/* What is known while the linker's trace is read. */
struct reader {
    struct inputs *inputs;
    GHashTable *arguments; /* path -> the first argument that is that file */
    GHashTable *archives;  /* path -> its members */
};

static const struct argument *argument_naming(const struct reader *reader, const char *path)
{
    const struct argument *named = g_hash_table_lookup(reader->arguments, path);
    if (named)
        return named;
    FOR_EACH(struct argument, argument, reader->inputs->options->arguments)
        if (names_archive(argument, path))
            return argument;
    return NULL;
}

/* The mapping lasts as long as the process. */
static bool map_file(const char *path, struct input *input)
{
    GMappedFile *file = g_mapped_file_new(path, FALSE, NULL);
    if (!file)
        return false;
    input->contents = g_mapped_file_get_contents(file);
    input->bytes = g_mapped_file_get_length(file);
    return true;
}

/* Name -> the members of that name, as struct input. NULL for a thin archive, which only lists
 * files. */
static GHashTable *read_members(const char *path)
{
    struct input whole;
    if (!map_file(path, &whole) || whole.bytes < SARMAG ||
        memcmp(whole.contents, ARMAG, SARMAG) != 0)
        return NULL;
    GHashTable *members = g_hash_table_new(g_str_hash, g_str_equal);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    elf_version(EV_CURRENT);
    Elf *archive = elf_begin(file, ELF_C_READ_MMAP, NULL);
    Elf_Cmd next = ELF_C_READ_MMAP;
    for (Elf *member; (member = elf_begin(file, next, archive)); elf_end(member)) {
        struct input *input = NEW(struct input);
        const Elf_Arhdr *header = elf_getarhdr(member);
        input->member = arena_printf("%s", header->ar_name);
        input->contents = (const char *)whole.contents + elf_getbase(member);
        input->bytes = header->ar_size;
        GSList *namesakes = g_hash_table_lookup(members, input->member);
        g_hash_table_insert(members, (char *)input->member, g_slist_append(namesakes, input));
        next = elf_next(member);
    }
    elf_end(archive);
    close(file);
    return members;
}

static bool is_defined_function(const GElf_Sym *symbol)
{
    return symbol->st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol->st_info) != STT_OBJECT;
}

static void note_foreign_symbol(const char *name, const GElf_Sym *symbol, void *data)
{
    struct inputs *inputs = data;
    g_hash_table_add(inputs->reach.reachable, (char *)g_intern_string(name));
    inputs->has_foreign_allocator |= is_defined_function(symbol) && is_allocator(name);
}

/* The C library calls its own functions directly, whatever a program names its own. */
static void note_toolchain_symbol(const char *name, const GElf_Sym *symbol, void *inputs)
{
    if (!is_defined_function(symbol))
        note_foreign_symbol(name, symbol, inputs);
}

static void add_foreign(struct inputs *inputs, const struct input *input, const char *file)
{
    g_autofree char *path = g_canonicalize_filename(file, NULL);
    if (word_matches(path, toolchain_file)) {
        object_visit_symbols(input->contents, input->bytes, note_toolchain_symbol, inputs);
        return;
    }
    inputs->reach.has_foreign_code = true;
    /* Bitcode, say, may name anything. */
    if (!object_visit_symbols(input->contents, input->bytes, note_foreign_symbol, inputs))
        inputs->reach.all_reachable = inputs->has_foreign_allocator = true;
}

/* Without an argument to stand in for, an object cannot be replaced, and counts as foreign. */
static void add_input(struct inputs *inputs, struct input *input, const char *file)
{
    if (input->argument) {
        input->capsule = capsule_read(input->contents, input->bytes);
        g_ptr_array_add(inputs->selected, input);
    }
    if (!input->capsule)
        add_foreign(inputs, input, file);
    else if (!input->capsule->is_spe)
        g_ptr_array_add(inputs->units, &input->capsule->unit);
}

static void add_member(struct reader *reader, const char *archive, const char *name)
{
    if (!g_hash_table_contains(reader->archives, archive))
        g_hash_table_insert(reader->archives, (char *)archive, read_members(archive));
    GHashTable *members = g_hash_table_lookup(reader->archives, archive);
    GSList *namesakes = members ? g_hash_table_lookup(members, name) : NULL;
    if (namesakes && namesakes->next) {
        /* The trace does not say which of them the linker took. */
        for (GSList *each = namesakes; each; each = each->next)
            add_foreign(reader->inputs, each->data, archive);
        return;
    }
    struct input *input = namesakes ? namesakes->data : NEW(struct input);
    if (!namesakes) {
        g_autofree char *folder = g_path_get_dirname(archive);
        input->member = name;
        input->path = g_path_is_absolute(name) ? name : arena_printf("%s/%s", folder, name);
        map_file(input->path, input);
    }
    input->argument = argument_naming(reader, archive);
    add_input(reader->inputs, input, archive);
}

/* A line of the trace is a file, or archive(member). */
static void read_trace_line(struct reader *reader, const char *line)
{
    struct input *input = NEW(struct input);
    if (map_file(line, input)) {
        input->path = line;
        input->argument = g_hash_table_lookup(reader->arguments, line);
        add_input(reader->inputs, input, line);
        return;
    }
    for (const char *open = line; g_str_has_suffix(line, ")") && (open = strchr(open + 1, '('));) {
        const char *archive = arena_printf("%.*s", (int)(open - line), line);
        if (g_file_test(archive, G_FILE_TEST_IS_REGULAR)) {
            add_member(reader, archive, arena_printf("%.*s", (int)strlen(open) - 2, open + 1));
            return;
        }
    }
    /* The user has asked the linker to say something, or a name holds a line break. */
    puts(line);
    reader->inputs->reach.has_foreign_code = reader->inputs->reach.all_reachable = true;
}

static void read_trace(struct inputs *inputs, const char *trace)
{
    g_autoptr(GHashTable) arguments = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) archives = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH(struct argument, argument, inputs->options->arguments)
        if (argument->role & (ROLE_SOURCE | ROLE_OBJECT) &&
            !g_hash_table_contains(arguments, path_of(argument)))
            g_hash_table_insert(arguments, (char *)path_of(argument), argument);

    struct reader reader = { inputs, arguments, archives };
    g_auto(GStrv) lines = g_strsplit(trace, "\n", -1);
    for (char **line = lines; *line; line++)
        if (**line && g_hash_table_add(seen, *line))
            read_trace_line(&reader, arena_printf("%s", *line));
}

static struct inputs *inputs_new(const struct options *options)
{
    struct inputs *inputs = NEW(struct inputs);
    inputs->options = options;
    inputs->selected = g_ptr_array_new();
    inputs->units = g_ptr_array_new();
    inputs->reach.reachable = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; allocators[i]; i++)
        g_hash_table_add(inputs->reach.reachable, (char *)allocators[i]);
    inputs->reach.interposable = options_find(options, "--?shared|-Wl,(.*,)?--?shared(,.*)?");
    inputs->reach.all_reachable =
        inputs->reach.interposable ||
        options_find(options, "-rdynamic|-e.*|-T.*|-Wl,(.*,)?(-E|--?export-dynamic.*|"
                              "--?dynamic-list.*|-e|--entry.*|-init|-fini|-T.*)(,.*)?");
    return inputs;
}

struct inputs *inputs_select(const struct options *options, const char *output)
{
    struct inputs *inputs = inputs_new(options);
    struct command *command = link_command(options);
    options_add_words(command->words, options, ROLE_REMARK);
    inputs_add_words(command->words, inputs);
    WORDS_ADD(command->words, "-Wl,--trace", "-o", output);
    /* The simulator's library is still to come, and each SPE program has a main(). */
    if (options_simulate(options))
        WORDS_ADD(command->words,
                  "-Wl,--unresolved-symbols=ignore-all,--allow-multiple-definition");
    command->output_path = work_path("trace");
    if (!command_run_and_tell(command))
        return NULL;
    read_trace(inputs, file_read(command->output_path, NULL));
    return inputs;
}

void input_replace(struct input *input, const char *object)
{
    input->replacement = object;
    input->replaced = true;
}

static void add_object(GPtrArray *words, struct input *input)
{
    if (!input->path && !input->replaced) {
        input->path = work_path(input->member);
        file_write(input->path, input->contents, input->bytes);
    }
    WORDS_ADD(words, input->replaced ? input->replacement : input->path);
}

/* The members that the linker chose stand in for an archive of which one is replaced. The archive
 * follows them, for anything more that they need. */
static void add_replacements(GPtrArray *words, const struct argument *argument, GSList *selected)
{
    for (GSList *each = selected; each; each = each->next)
        add_object(words, each->data);
    if (((struct input *)selected->data)->member) {
        WORDS_ADD(words, "-Wl,--push-state,--no-whole-archive", argument->word, argument->value);
        WORDS_ADD(words, "-Wl,--pop-state");
    }
}

void inputs_add_words(GPtrArray *words, const struct inputs *inputs)
{
    g_autoptr(GHashTable) selected = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) changed = g_hash_table_new(NULL, NULL);
    FOR_EACH(struct input, input, inputs->selected) {
        void *argument = (void *)input->argument;
        g_hash_table_insert(selected, argument,
                            g_slist_append(g_hash_table_lookup(selected, argument), input));
        if (input->replaced)
            g_hash_table_add(changed, argument);
    }
    FOR_EACH(struct argument, argument, inputs->options->arguments) {
        g_autoptr(GSList) own = g_hash_table_lookup(selected, argument);
        if (g_hash_table_contains(changed, argument))
            add_replacements(words, argument, own);
        else if (inputs->options->hardware && g_str_equal(argument->word, "-lOpenCL"))
            WORDS_ADD(words, kernels_board_library());
        else if (inputs->options->target->simulated && word_matches(argument->word, board_library))
            continue;
        else if (argument->role & (ROLE_SOURCE | ROLE_OBJECT | ROLE_LINK))
            WORDS_ADD(words, path_of(argument), argument->value);
    }
}
