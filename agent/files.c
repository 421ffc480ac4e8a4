#include "agent/files.h"

#include "agent/error.h"
#include "api/digest.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CHUNK_BYTES (1 << 16)

void fd_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

int file_temporary(const char *directory, GError **error)
{
    g_autofree char *path = g_build_filename(directory, "scratch-XXXXXX", NULL);
    int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        error_from_errno(error, "cannot create a file in %s", directory);
    else
        unlink(path);
    return fd;
}

int file_from_bytes(const void *bytes, size_t size, GError **error)
{
    AUTO_FD int fd = memfd_create("weft", MFD_CLOEXEC);
    if (fd < 0) {
        error_from_errno(error, "cannot create a file in memory");
        return -1;
    }
    if (!file_write(fd, bytes, size, error))
        return -1;
    lseek(fd, 0, SEEK_SET);
    return g_steal_fd(&fd);
}

uint64_t file_size(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? (uint64_t)status.st_size : 0;
}

bool file_write(int fd, const void *bytes, size_t size, GError **error)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (written < 0)
            return error_from_errno(error, "cannot write a file");
        done += written;
    }
    return true;
}

bool file_copy(int from, int to, GError **error)
{
    off_t offset = 0;
    ssize_t copied;
    do
        copied = TEMP_FAILURE_RETRY(sendfile(to, from, &offset, 1 << 30));
    while (copied > 0);
    return copied == 0 || error_from_errno(error, "cannot copy a file");
}

bool file_equal(int a, int b)
{
    if (file_size(a) != file_size(b))
        return false;
    g_autofree char *left = g_malloc(CHUNK_BYTES);
    g_autofree char *right = g_malloc(CHUNK_BYTES);
    for (off_t offset = 0;; offset += CHUNK_BYTES) {
        ssize_t size = pread(a, left, CHUNK_BYTES, offset);
        if (size <= 0)
            return size == 0;
        if (pread(b, right, CHUNK_BYTES, offset) != size || memcmp(left, right, size) != 0)
            return false;
    }
}

GString *file_read(int fd, uint64_t offset, size_t max_bytes)
{
    uint64_t total = file_size(fd);
    size_t wanted = total > offset ? MIN(total - offset, max_bytes) : 0;
    GString *text = g_string_set_size(g_string_new(NULL), wanted);
    ssize_t size = pread(fd, text->str, wanted, (off_t)offset);
    return g_string_truncate(text, MAX(size, 0));
}

GString *file_head(int fd, size_t max_bytes)
{
    return file_read(fd, 0, max_bytes);
}

GString *file_tail(int fd, size_t max_bytes)
{
    uint64_t total = file_size(fd);
    return file_read(fd, total - MIN(total, max_bytes), max_bytes);
}

GBytes *file_map(int fd, GError **error)
{
    g_autoptr(GMappedFile) mapping = g_mapped_file_new_from_fd(fd, FALSE, error);
    return mapping ? g_mapped_file_get_bytes(mapping) : NULL;
}

char *file_sha256(int fd)
{
    struct digest digest = digest_begin();
    g_autofree guchar *chunk = g_malloc(CHUNK_BYTES);
    ssize_t size;
    for (off_t offset = 0; (size = pread(fd, chunk, CHUNK_BYTES, offset)) > 0; offset += size)
        digest_add(&digest, chunk, size);
    char *sha256 = g_malloc(SHA256_HEX_LENGTH + 1);
    digest_write(&digest, sha256);
    return sha256;
}

static int open_beneath(int folder, const char *path, int flags, mode_t mode)
{
    struct open_how how = { .flags = flags | O_CLOEXEC | O_NONBLOCK,
                            .mode = mode,
                            .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS };
    long fd;
    do /* EAGAIN: a rename or mount somewhere on the machine interrupted the check of a ".." */
        fd = syscall(SYS_openat2, folder, path, &how, sizeof how);
    while (fd < 0 && errno == EAGAIN);
    return (int)fd;
}

int folder_open_file(int folder, const char *path)
{
    AUTO_FD int fd = open_beneath(folder, path, O_RDONLY, 0);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = EINVAL;
        return -1;
    }
    return g_steal_fd(&fd);
}

int folder_open_folder(int folder, const char *path)
{
    return open_beneath(folder, path, O_RDONLY | O_DIRECTORY, 0);
}

bool folder_add_file(int folder, const char *path, int source, mode_t mode, GError **error)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    AUTO_FD int parent = folder_open_folder(folder, ".");
    char **name = names;
    for (; name[0] && name[1] && parent >= 0; name++) {
        mkdirat(parent, *name, 0755);
        int child = folder_open_folder(parent, *name);
        fd_close(&parent);
        parent = child;
    }
    AUTO_FD int fd =
        parent < 0 ? -1 : open_beneath(parent, *name, O_WRONLY | O_CREAT | O_EXCL, mode);
    if (fd < 0 || fchmod(fd, mode) < 0)
        return error_from_errno(error, "cannot create %s", path);
    return file_copy(source, fd, error);
}

static void entry_free(void *data)
{
    struct folder_entry *entry = data;
    g_free(entry->path);
    g_free(entry);
}

static int entry_compare(const void *a, const void *b)
{
    return strcmp((*(struct folder_entry *const *)a)->path,
                  (*(struct folder_entry *const *)b)->path);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

static bool list_below(int parent, const char *name, const char *prefix, int depth,
                       GPtrArray *entries, GError **error)
{
    if (depth > FOLDER_MAX_DEPTH || strlen(prefix) >= PATH_MAX - NAME_MAX) {
        g_set_error(error, AGENT_ERROR, AGENT_ERROR_LIMIT,
                    "folders are nested past the limit of %d levels or %d bytes of path",
                    FOLDER_MAX_DEPTH, PATH_MAX - NAME_MAX);
        return false;
    }
    int fd = folder_open_folder(parent, name);
    g_autoptr(DIR) directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory)
        return error_from_errno(error, "cannot list the folder '%s'", prefix);

    for (struct dirent *found; (found = readdir(directory));) {
        if (g_str_equal(found->d_name, ".") || g_str_equal(found->d_name, ".."))
            continue;
        struct folder_entry *entry = g_new0(struct folder_entry, 1);
        entry->path = g_strconcat(prefix, found->d_name, NULL);
        g_ptr_array_add(entries, entry);
        if (fstatat(fd, found->d_name, &entry->status, AT_SYMLINK_NOFOLLOW) < 0)
            return error_from_errno(error, "cannot examine %s", entry->path);

        mode_t mode = entry->status.st_mode;
        mode_t needed = S_ISDIR(mode) ? S_IRWXU : S_ISREG(mode) ? S_IRUSR : 0;
        if ((mode & needed) != needed)
            fchmodat(fd, found->d_name, (mode | needed) & ACCESSPERMS, 0);
        if (S_ISDIR(mode)) {
            g_autofree char *inner = g_strconcat(entry->path, "/", NULL);
            if (!list_below(fd, found->d_name, inner, depth + 1, entries, error))
                return false;
        }
    }
    return true;
}

GPtrArray *folder_list(int folder, GError **error)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(entry_free);
    if (!list_below(folder, ".", "", 0, entries, error))
        return NULL;
    g_ptr_array_sort(entries, entry_compare);
    return g_steal_pointer(&entries);
}
