#include "server/store/spool.h"

#include "api/bounds.h"
#include "server/store/bucket.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define FOLDER "incoming"

bool spool_prepare(const struct settings *settings, GError **error)
{
    g_autofree char *folder = g_build_filename(settings->state_dir, FOLDER, NULL);
    g_mkdir_with_parents(folder, 0700);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, error);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        unlink(path);
    }
    return dir != NULL;
}

bool spool_has_room(const struct settings *settings, gint64 bytes)
{
    struct statvfs disk;
    return statvfs(settings->state_dir, &disk) == 0 &&
           ((gint64)(disk.f_bavail * disk.f_frsize) - bytes) / MIB >= settings->min_free_mb;
}

struct spool *spool_new(const struct settings *settings)
{
    struct spool spool = {
        .settings = settings, .memory = g_string_new(NULL), .fd = -1, .digest = digest_begin()
    };
    return g_memdup2(&spool, sizeof spool);
}

static void write_file(struct spool *spool, const char *bytes, size_t length)
{
    while (length > 0 && !spool->error) {
        ssize_t written = write(spool->fd, bytes, length);
        if (written >= 0) {
            bytes += written;
            length -= written;
        } else if (errno != EINTR) {
            spool->error = errno;
        }
    }
}

void spool_spill(struct spool *spool)
{
    g_autoptr(GString) memory = g_steal_pointer(&spool->memory);
    if (!memory)
        return;
    spool->path = g_build_filename(spool->settings->state_dir, FOLDER, "XXXXXX", NULL);
    spool->fd = g_mkstemp_full(spool->path, O_WRONLY | O_CLOEXEC, 0600);
    if (spool->fd < 0) {
        spool->error = errno;
        g_clear_pointer(&spool->path, g_free);
    }
    write_file(spool, memory->str, memory->len);
}

void spool_write(struct spool *spool, const void *bytes, size_t length)
{
    spool->bytes += (gint64)length;
    digest_add(&spool->digest, bytes, length);
    if (spool->bytes > LIMIT_SMALL_BLOB_BYTES)
        spool_spill(spool);
    if (spool->memory)
        g_string_append_len(spool->memory, bytes, (gssize)length);
    else
        write_file(spool, bytes, length);
}

int spool_seal(struct spool *spool)
{
    digest_write(&spool->digest, spool->sha256);
    if (spool->fd >= 0 && !spool->error && fsync(spool->fd) != 0)
        spool->error = errno;
    descriptor_close(&spool->fd);
    spool->fd = -1;
    return spool->error;
}

GBytes *spool_contents(const struct spool *spool)
{
    if (spool->memory)
        return g_bytes_new_static(spool->memory->str, spool->memory->len);
    g_autoptr(GMappedFile) file = g_mapped_file_new(spool->path, false, NULL);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

/* Each upload has a name of its own, so removing an earlier copy can never hit this one. */
bool spool_publish(struct spool *spool, GError **error)
{
    if (!spool->settings->bucket || spool->memory)
        return true;
    g_autoptr(GBytes) content = spool_contents(spool);
    if (!content)
        return fail_with(error, "cannot read %s", spool->path);
    g_autofree char *suffix = random_hex(12);
    spool->object = g_strconcat(spool->sha256, "-", suffix, NULL);
    return bucket_put(spool->settings->bucket, spool->object, content, spool->sha256, error);
}

void spool_free(struct spool *spool)
{
    if (!spool)
        return;
    descriptor_close(&spool->fd);
    if (spool->path)
        unlink(spool->path);
    if (spool->object)
        bucket_remove(spool->settings->bucket, spool->object);
    if (spool->memory)
        g_string_free(spool->memory, true);
    g_free(spool->object);
    g_free(spool->path);
    g_free(spool);
}
