#include "agent/task.h"

#include "agent/error.h"
#include "agent/files.h"
#include "api/bounds.h"
#include "api/text.h"

#include <inttypes.h>

/* A build's and a run's together stay within LIMIT_ARTIFACTS. */
#define ATTACHED_FILES_MAX (LIMIT_ARTIFACTS / 2 - 20)

static json_t *G_GNUC_PRINTF(1, 0) format_text(const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    return text_to_json(text, strlen(text));
}

json_t *task_fail(struct task *task, const char *kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *message = format_text(format, arguments);
    va_end(arguments);
    json_decref(task->error);
    return task->error = json_pack("{s:s, s:o}", "kind", kind, "message", message);
}

void task_set_text(struct task *task, const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_object_set_new(task->result, key, format_text(format, arguments));
    va_end(arguments);
}

void task_note(struct task *task, const char *format, ...)
{
    if (!json_object_get(task->result, "notes")) {
        json_t *earlier = json_object_get(json_object_get(task->build, "result"), "notes");
        json_object_set_new(task->result, "notes", earlier ? json_copy(earlier) : json_array());
    }
    va_list arguments;
    va_start(arguments, format);
    json_array_append_new(json_object_get(task->result, "notes"), format_text(format, arguments));
    va_end(arguments);
}

char *limit_describe(enum limit passed, const struct limits *limits)
{
    switch (passed) {
    case OVER_TIME:
        return g_strdup_printf("passed the time limit of %g s", (double)limits->time_ms / 1000);
    case OVER_MEMORY:
        return g_strdup_printf("passed the memory limit of %" PRIu64 " MB",
                               limits->memory_bytes >> 20);
    case OVER_PROCESSES:
        return g_strdup_printf("passed the limit of %" PRIu64 " processes and threads",
                               limits->processes);
    case OVER_DISK:
        return g_strdup_printf("passed the disk limit of %" PRIu64 " MB", limits->disk_bytes >> 20);
    case OVER_FILES:
        return g_strdup_printf("passed the limit of %" PRIu64 " files", limits->files);
    case OVER_OUTPUT:
        return g_strdup_printf("passed the output limit of %" PRIu64 " MB",
                               limits->output_bytes >> 20);
    case OVER_DEPTH:
        return g_strdup_printf("passed the limit of %d nested folders", FOLDER_MAX_DEPTH);
    case WITHIN_LIMITS:
        break;
    }
    g_assert_not_reached();
}

void task_fail_limit(struct task *task, const char *subject, enum limit passed,
                     const struct limits *limits)
{
    static const char *const names[] = {
        [OVER_TIME] = "time",   [OVER_MEMORY] = "memory", [OVER_PROCESSES] = "processes",
        [OVER_DISK] = "disk",   [OVER_FILES] = "files",   [OVER_OUTPUT] = "output",
        [OVER_DEPTH] = "depth",
    };
    const char *kind = passed == OVER_TIME ? "timeout" : passed == OVER_MEMORY ? "memory" : "limit";
    const char *field = !task->build            ? ""
                        : passed == OVER_TIME   ? " (timeout_s)"
                        : passed == OVER_MEMORY ? " (memory_mb)"
                                                : "";
    g_autofree char *what = limit_describe(passed, limits);
    json_object_set_new(task_fail(task, kind, "%s %s%s", subject, what, field), "limit",
                        json_string(names[passed]));
}

/* Returns the file's digest, new. */
static char *enclose(struct task *task, int file)
{
    /* A run often follows its build on the same agent. */
    char *sha256 = task->build ? file_sha256(file) : cache_keep(task->cache, file);
    g_autoptr(GString) content = file_head(file, LIMIT_SMALL_BLOB_BYTES);
    g_autofree char *base64 = g_base64_encode((guchar *)content->str, content->len);
    json_object_set_new(task->blobs, sha256, json_string(base64));
    task->blobs_room -= content->len;
    return sha256;
}

bool task_attach(struct task *task, json_t *list, const char *name, int file, GError **error)
{
    bool fits = file_size(file) < MIN(task->blobs_room, LIMIT_SMALL_BLOB_BYTES);
    g_autofree char *sha256 =
        fits ? enclose(task, file) : cache_upload(task->cache, file, task->cancel, error);
    if (sha256)
        json_array_append_new(list, json_pack("{s:s, s:s}", "name", name, "sha256", sha256));
    return sha256 != NULL;
}

bool task_attach_files(struct task *task, json_t *list, const char *prefix, int folder,
                       const GPtrArray *paths, GError **error)
{
    unsigned attached = 0;
    for (unsigned i = 0; i < paths->len && attached < ATTACHED_FILES_MAX; i++) {
        g_autofree char *name = g_strconcat(prefix, paths->pdata[i], NULL);
        AUTO_FD int file = folder_open_file(folder, paths->pdata[i]);
        if (file < 0 || !text_is_relative_path(name) || file_size(file) > LIMIT_BLOB_BYTES)
            continue;
        if (!task_attach(task, list, name, file, error))
            return false;
        attached++;
    }
    if (attached < paths->len)
        task_note(task,
                  "only %u of %u files are kept under %s: at most %d are, and each needs a name "
                  "of at most %d bytes of printable UTF-8",
                  attached, paths->len, prefix, ATTACHED_FILES_MAX, LIMIT_NAME_BYTES);
    return true;
}

/* The build's artifacts, and then its other files; NULL past the last. */
static const json_t *built_entry(const struct task *task, size_t index)
{
    const json_t *artifacts = json_object_get(task->build, "artifacts");
    size_t count = json_array_size(artifacts);
    return index < count ? json_array_get(artifacts, index)
                         : json_array_get(json_object_get(task->build, "files"), index - count);
}

const char *task_built_file(const struct task *task, const char *name)
{
    const json_t *entry;
    for (size_t i = 0; (entry = built_entry(task, i)); i++)
        if (g_str_equal(text_of_member(entry, "name"), name))
            return text_of_member(entry, "sha256");
    return NULL;
}

GPtrArray *task_built_files(const struct task *task, const char *prefix)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
    const json_t *entry;
    for (size_t i = 0; (entry = built_entry(task, i)); i++) {
        const char *name = text_of_member(entry, "name");
        if (!g_str_has_prefix(name, prefix))
            continue;
        struct spec_file *file = g_new(struct spec_file, 1);
        file->name = (char *)name + strlen(prefix);
        g_strlcpy(file->sha256, text_of_member(entry, "sha256"), sizeof file->sha256);
        g_ptr_array_add(files, file);
    }
    return files;
}

bool task_measure_files(struct task *task, const GPtrArray *files, uint64_t *bytes, GError **error)
{
    *bytes = 0;
    for (unsigned i = 0; i < files->len; i++) {
        const struct spec_file *named = files->pdata[i];
        AUTO_FD int file = cache_open(task->cache, named->sha256, task->cancel, error);
        if (file < 0)
            return false;
        *bytes += file_size(file) + 4 * KIB; /* a file takes whole pages */
    }
    return true;
}

bool task_place_file(struct task *task, const char *sha256, int folder, const char *path,
                     unsigned mode, GError **error)
{
    AUTO_FD int file = cache_open(task->cache, sha256, task->cancel, error);
    return file >= 0 && folder_add_file(folder, path, file, mode, error);
}
