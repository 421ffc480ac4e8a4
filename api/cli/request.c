#include "api/cli/request.h"

#include "api/cli/output.h"
#include "api/cli/session.h"
#include "api/digest.h"
#include "api/spec.h"
#include "api/text.h"

#include <errno.h>

bool request_is_field(const char *name)
{
    for (size_t i = 0; spec_field_name(i); i++)
        if (g_str_equal(spec_field_name(i), name))
            return !g_str_equal(name, "source");
    return false;
}

/* Returns "sha256:HEX", new. "-" is standard input. */
static char *upload(const char *path)
{
    FILE *source = g_str_equal(path, "-") ? stdin : fopen(path, "rb");
    /* A pipe cannot be read twice. */
    FILE *file = source && (source == stdin || fseek(source, 0, SEEK_SET) < 0) ? tmpfile() : source;
    struct digest digest = digest_begin();
    guchar chunk[1 << 16];
    for (size_t size; file && (size = fread(chunk, 1, sizeof chunk, source));) {
        digest_add(&digest, chunk, size);
        if (file != source)
            fwrite(chunk, 1, size, file);
    }
    if (!file || ferror(source) || fflush(file) != 0 || ferror(file))
        quit(STATUS_USAGE, "cannot read %s: %s", path, g_strerror(errno));

    char sha256[SHA256_HEX_LENGTH + 1];
    digest_write(&digest, sha256);
    int fd = fileno(file);
    g_autofree char *address = g_strconcat("/v1/blobs/", sha256, NULL);
    json_auto_t *answer = NULL;
    if (session_try(&(struct client_request){ .method = "HEAD", .path = address }, &answer) != 200)
        json_decref(session_send(&(struct client_request){ "PUT", address, .upload = &fd }));
    if (file != source)
        fclose(file);
    fclose(source);
    return g_strconcat("sha256:", sha256, NULL);
}

static void set(struct spec *spec, const char *field, const char *value)
{
    struct spec_error error;
    if (!spec_set(spec, field, value, &error))
        quit(STATUS_USAGE, "%s: %s", error.field, error.message);
}

static void add_file(struct spec *spec, const char *field, const char *name, const char *path)
{
    g_autofree char *blob = spec_blob_reference(path) ? g_strdup(path) : upload(path);
    g_autofree char *value = g_strconcat(name, "=", blob, NULL);
    set(spec, field, value);
}

static bool holds_all(const char *folder, const GPtrArray *words)
{
    for (unsigned i = 0; i < words->len; i++) {
        g_autofree char *path = g_canonicalize_filename(words->pdata[i], NULL);
        if (!text_is_path_within(path, folder))
            return false;
    }
    return true;
}

char *request_source_root(const struct arguments *arguments)
{
    const GPtrArray *words = arguments->words;
    char *root = g_canonicalize_filename(words->pdata[0], NULL);
    g_autofree char *here = g_get_current_dir();
    bool sole_folder = words->len == 1 && g_file_test(root, G_FILE_TEST_IS_DIR);
    if (!sole_folder && holds_all(here, words)) {
        g_free(root);
        return g_steal_pointer(&here);
    }
    while (!g_file_test(root, G_FILE_TEST_IS_DIR) || !holds_all(root, words)) {
        g_autofree char *below = root;
        root = g_path_get_dirname(below);
    }
    return root;
}

/* Leaves out hidden files, and the folders that links lead to. */
static void add_sources(struct spec *spec, const char *root, const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    if (!folder)
        add_file(spec, "source", path + strlen(root) + !g_str_equal(root, "/"), path);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *inner = g_build_filename(path, name, NULL);
        bool real_folder =
            g_file_test(inner, G_FILE_TEST_IS_DIR) && !g_file_test(inner, G_FILE_TEST_IS_SYMLINK);
        if (*name != '.' && (real_folder || g_file_test(inner, G_FILE_TEST_IS_REGULAR)))
            add_sources(spec, root, inner);
    }
}

/* FILE, or NAME=FILE. */
static void add_input(struct spec *spec, const char *value)
{
    const char *equals = g_file_test(value, G_FILE_TEST_EXISTS) ? NULL : strchr(value, '=');
    const char *relative = value + (g_str_has_prefix(value, "./") ? 2 : 0);
    g_autofree char *name = equals                            ? g_strndup(value, equals - value)
                            : text_is_relative_path(relative) ? g_strdup(relative)
                                                              : g_path_get_basename(value);
    add_file(spec, "input", name, equals ? equals + 1 : value);
}

static void add_option(struct spec *spec, const char *name, const char *value)
{
    bool is_file = (g_str_equal(name, "stdin") && !spec_blob_reference(value)) ||
                   (g_str_equal(name, "baseline") && g_str_has_suffix(value, ".json"));
    g_autofree char *blob = is_file ? upload(value) : NULL;
    if (g_str_equal(name, "input"))
        add_input(spec, value);
    else
        set(spec, name, blob ? blob : value);
}

static void add_words(struct spec *spec, const char *field, char **words, unsigned count)
{
    g_autoptr(GString) quoted = g_string_new(NULL);
    for (unsigned i = 0; i < count; i++) {
        g_autofree char *word = g_shell_quote(words[i]);
        g_string_append_printf(quoted, " %s", word);
    }
    set(spec, field, quoted->str);
}

json_t *request_build(const struct arguments *arguments, const char *varied)
{
    g_autoptr(Spec) spec = spec_new();
    json_auto_t *lists = json_object();
    add_words(spec, "cflags", (char **)arguments->flags->pdata, arguments->flags->len);
    for (unsigned i = 0; i < arguments->options->len; i++) {
        const struct option_value *option =
            &g_array_index(arguments->options, struct option_value, i);
        if (words_hold(varied, option->name) && strchr(option->value, ','))
            json_object_set_new(lists, option->name,
                                text_to_json(option->value, strlen(option->value)));
        else if (request_is_field(option->name))
            add_option(spec, option->name, option->value);
    }
    add_words(spec, "args", arguments->rest, g_strv_length(arguments->rest));
    g_autofree char *root = request_source_root(arguments);
    for (unsigned i = 0; i < arguments->words->len; i++) {
        g_autofree char *path = g_canonicalize_filename(arguments->words->pdata[i], NULL);
        add_sources(spec, root, path);
    }

    json_t *body = spec_to_json(spec), *list;
    const char *field;
    json_object_foreach(lists, field, list) {
        g_autofree char *each = g_strconcat("each_", field, NULL);
        json_object_del(body, field);
        json_object_set(body, each, list);
    }
    return body;
}
