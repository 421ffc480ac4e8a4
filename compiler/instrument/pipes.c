#include "compiler/instrument/pipes.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CYCLES = 100000 };

static const char library_group[] = "simulator.library";

static const char *const operation_keys[OPERATION_KINDS] = {
    "integer",
    "shift",
    "select",
    "short_multiply",
    "multiply",
    "divide",
    "float",
    "float_divide",
    "double",
    "double_divide",
    "square_root",
    "convert",
    "load",
    "store",
    "unaligned_load",
    "unaligned_store",
    "shuffle",
    "lane",
    "address",
    "atomic",
    "branch",
    "call",
    "high_multiply",
    "float_multiply",
    "double_multiply",
    "float_compare",
    "float_resize",
    "stepped_multiply",
    "offset",
};

struct reader {
    GKeyFile *file;
    const char *group;
    GError *error; /* the first */
};

static void reject(struct reader *reader, const char *key, const char *expected)
{
    if (!reader->error)
        g_set_error(&reader->error, G_KEY_FILE_ERROR, G_KEY_FILE_ERROR_INVALID_VALUE,
                    "the target file's [%s] needs %s to be %s", reader->group, key, expected);
}

static int parse_number(struct reader *reader, const char *key, const char *text, int least)
{
    gint64 number = least;
    if (!text || !g_ascii_string_to_signed(text, 10, least, MAX_CYCLES, &number, NULL))
        reject(reader, key, least ? "a positive number" : "a number");
    return (int)number;
}

static int read_number(struct reader *reader, const char *key, int least)
{
    g_autofree char *text = g_key_file_get_string(reader->file, reader->group, key, NULL);
    return parse_number(reader, key, text, least);
}

/* Cuts each "name:units" down to its name. */
static void read_units(struct reader *reader, struct pipes *pipes, char **names)
{
    for (; names && names[pipes->pipe_count] && pipes->pipe_count < MAX_PIPES;
         pipes->pipe_count++) {
        char *units = strchr(names[pipes->pipe_count], ':');
        if (units)
            *units++ = '\0';
        pipes->units[pipes->pipe_count] = parse_number(reader, "pipes", units, 1);
    }
}

static struct operation read_operation(struct reader *reader, const struct pipes *pipes,
                                       char **pipe_names, const char *key, bool is_required)
{
    gsize count = 0;
    g_auto(GStrv) fields =
        g_key_file_get_string_list(reader->file, reader->group, key, &count, NULL);
    if (!fields && !is_required)
        return (struct operation){ 0 };
    int pipe = 0;
    while (count == 3 && pipe < pipes->pipe_count && strcmp(pipe_names[pipe], fields[0]) != 0)
        pipe++;
    if (count != 3 || (pipe == pipes->pipe_count && strcmp(fields[0], "all") != 0)) {
        reject(reader, key, "a pipe, a latency and the cycles for which it holds the pipe");
        return (struct operation){ 0 };
    }
    return (struct operation){ .exists = true,
                               .pipe = pipe == pipes->pipe_count ? ALL_PIPES : pipe,
                               .latency_cycles = parse_number(reader, key, fields[1], 0),
                               .hold_cycles = parse_number(reader, key, fields[2], 0) };
}

static void read_operations(struct reader *reader, struct pipes *pipes)
{
    g_auto(GStrv) names =
        g_key_file_get_string_list(reader->file, reader->group, "pipes", NULL, NULL);
    read_units(reader, pipes, names);
    for (int kind = 0; kind < OPERATION_KINDS; kind++) {
        bool is_vector_only = kind >= OPERATION_UNALIGNED_LOAD && kind <= OPERATION_SHUFFLE;
        g_autofree char *vector_key = g_strconcat("vector_", operation_keys[kind], NULL);
        pipes->scalar[kind] = read_operation(reader, pipes, names, operation_keys[kind],
                                             !is_vector_only && kind < OPERATION_HIGH_MULTIPLY);
        pipes->vector[kind] =
            read_operation(reader, pipes, names, vector_key,
                           is_vector_only && pipes->vector[OPERATION_INTEGER].exists);
    }
}

static void read_library(struct reader *reader, struct pipes *pipes)
{
    reader->group = library_group;
    g_auto(GStrv) keys = g_key_file_get_keys(reader->file, library_group, NULL, NULL);
    for (char **key = keys; key && *key; key++) {
        g_auto(GStrv) names = g_strsplit(*key, ";", -1);
        int cycles = read_number(reader, *key, 1);
        for (char **name = names; *name; name++)
            g_hash_table_insert(pipes->library, g_strdup(*name), GINT_TO_POINTER(cycles));
    }
}

bool pipes_load(struct pipes *pipes, GKeyFile *file, const char *group, GError **error)
{
    struct reader reader = { .file = file, .group = group };
    g_autofree char *predictor = g_key_file_get_string(file, group, "predictor", NULL);
    *pipes = (struct pipes){
        .issue_width = read_number(&reader, "issue_width", 1),
        .in_order = g_key_file_get_boolean(file, group, "in_order", NULL),
        .truncates_float = g_key_file_get_boolean(file, group, "truncates_float", NULL),
        .inexact_vector_floats = g_key_file_get_boolean(file, group, "inexact_vector_floats", NULL),
        .word_bits = read_number(&reader, "word_bits", 1),
        .vector_bits = read_number(&reader, "vector_bits", 1),
        .registers = read_number(&reader, "registers", 1),
        .vector_registers = read_number(&reader, "vector_registers", 0),
        .predictor = g_strcmp0(predictor, "static") == 0    ? PREDICTOR_STATIC
                     : g_strcmp0(predictor, "counter") == 0 ? PREDICTOR_COUNTER
                                                            : PREDICTOR_PERFECT,
        .copy_bytes_per_cycle = read_number(&reader, "copy_bytes_per_cycle", 1),
        .library = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    if (pipes->predictor != PREDICTOR_PERFECT)
        pipes->mispredict_cycles = read_number(&reader, "mispredict_cycles", 0);
    else if (g_strcmp0(predictor, "perfect") != 0)
        reject(&reader, "predictor", "perfect, static or counter");
    read_operations(&reader, pipes);
    read_library(&reader, pipes);
    if (!reader.error)
        return true;
    g_propagate_error(error, reader.error);
    pipes_clear(pipes);
    return false;
}

void pipes_clear(struct pipes *pipes)
{
    g_clear_pointer(&pipes->library, g_hash_table_unref);
}

int pipes_library_cycles(const struct pipes *pipes, const char *name)
{
    int cycles = GPOINTER_TO_INT(g_hash_table_lookup(pipes->library, name));
    if (cycles || !g_str_has_suffix(name, "f"))
        return cycles;
    g_autofree char *stem = g_strndup(name, strlen(name) - 1);
    return GPOINTER_TO_INT(g_hash_table_lookup(pipes->library, stem));
}
