#include "agent/cache.h"

#include "agent/error.h"
#include "agent/files.h"
#include "api/bounds.h"
#include "api/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#define CACHE_BYTES (4 * GIB)
#define CACHE_FILES 10000
/* Uploads up to this size are cached too: a run often follows its build on the same agent. */
#define KEEP_UPLOAD_BYTES (16 * MIB)
/* Below this size, sending a file costs no more than asking whether it is needed. */
#define ASK_FIRST_BYTES (16 * KIB)

struct cached {
    char sha256[SHA256_HEX_LENGTH + 1];
    uint64_t bytes;
    GList place;
};

struct cache {
    char *path;
    bool temporary;
    int folder;
    struct link *link;

    GMutex lock;
    GHashTable *by_digest; /* owns each struct cached */
    GQueue by_use;         /* the one used longest ago is at the head */
    uint64_t bytes;
};

static void empty_cache(const char *path, int folder)
{
    g_autoptr(GDir) files = g_dir_open(path, 0, NULL);
    for (const char *name; files && (name = g_dir_read_name(files));)
        if (text_is_sha256(name) || g_str_has_prefix(name, "part-"))
            unlinkat(folder, name, 0);
}

struct cache *cache_new(const char *given, struct link *link, GError **error)
{
    g_autofree char *path = given ? g_strdup(given) : g_dir_make_tmp("weft-XXXXXX", error);
    if (!path)
        return NULL;
    AUTO_FD int folder =
        g_mkdir_with_parents(path, 0700) < 0 ? -1 : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0) {
        error_from_errno(error, "cannot create %s", path);
        return NULL;
    }
    if (flock(folder, LOCK_EX | LOCK_NB) < 0) {
        error_set(error, "another agent is using %s; give each its own state folder", path);
        return NULL;
    }
    empty_cache(path, folder);

    struct cache *cache = g_new0(struct cache, 1);
    cache->path = g_steal_pointer(&path);
    cache->temporary = !given;
    cache->folder = g_steal_fd(&folder);
    cache->link = link;
    cache->by_digest = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_mutex_init(&cache->lock);
    return cache;
}

void cache_free(struct cache *cache)
{
    g_mutex_clear(&cache->lock);
    g_hash_table_unref(cache->by_digest);
    empty_cache(cache->path, cache->folder);
    close(cache->folder);
    if (cache->temporary)
        rmdir(cache->path);
    g_free(cache->path);
    g_free(cache);
}

int cache_scratch(struct cache *cache, GError **error)
{
    return file_temporary(cache->path, error);
}

static int open_cached(struct cache *cache, const char *sha256)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&cache->lock);
    struct cached *cached = g_hash_table_lookup(cache->by_digest, sha256);
    if (!cached)
        return -1;
    g_queue_unlink(&cache->by_use, &cached->place);
    g_queue_push_tail_link(&cache->by_use, &cached->place);
    return folder_open_file(cache->folder, sha256);
}

/* A file that is dropped stays whole for whoever has it open. */
static void keep(struct cache *cache, const char *part_path, const char *sha256, uint64_t bytes)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&cache->lock);
    if (renameat(AT_FDCWD, part_path, cache->folder, sha256) < 0 ||
        g_hash_table_contains(cache->by_digest, sha256))
        return;
    while (cache->by_use.length > 0 &&
           (cache->bytes + bytes > CACHE_BYTES || cache->by_use.length >= CACHE_FILES)) {
        struct cached *oldest = g_queue_pop_head_link(&cache->by_use)->data;
        cache->bytes -= oldest->bytes;
        unlinkat(cache->folder, oldest->sha256, 0);
        g_hash_table_remove(cache->by_digest, oldest->sha256);
    }
    struct cached *cached = g_new(struct cached, 1);
    *cached = (struct cached){ .bytes = bytes, .place.data = cached };
    g_strlcpy(cached->sha256, sha256, sizeof cached->sha256);
    g_hash_table_insert(cache->by_digest, cached->sha256, cached);
    g_queue_push_tail_link(&cache->by_use, &cached->place);
    cache->bytes += bytes;
}

static bool download(struct cache *cache, const char *sha256, int file, int cancel, GError **error)
{
    g_autofree char *path = g_strconcat("/v1/blobs/", sha256, NULL);
    struct client_request request = { "GET", path, .download = &file, .cancel = &cancel };
    g_auto(ClientResponse) response = { 0 };
    if (!link_call(cache->link, &request, &response, error) ||
        !link_accepted(&response, "cannot fetch a file of the job", error))
        return false;
    g_autofree char *actual = file_sha256(file);
    return g_str_equal(actual, sha256) || error_set(error, "the blob %s came damaged", sha256);
}

/* Adds a file to the cache, from `source` or else (-1) from the daemon. Returns it, or -1. */
static int add(struct cache *cache, const char *sha256, int source, int cancel, GError **error)
{
    g_autofree char *part_path = g_build_filename(cache->path, "part-XXXXXX", NULL);
    int file = g_mkstemp_full(part_path, O_RDWR | O_CLOEXEC, 0600);
    if (file < 0) {
        error_from_errno(error, "cannot create a file in %s", cache->path);
    } else if (source >= 0 ? file_copy(source, file, error)
                           : download(cache, sha256, file, cancel, error)) {
        keep(cache, part_path, sha256, file_size(file));
    } else {
        unlink(part_path);
        fd_close(&file);
    }
    return file;
}

int cache_open(struct cache *cache, const char *sha256, int cancel, GError **error)
{
    int file = sha256 ? open_cached(cache, sha256) : -1;
    if (file >= 0)
        return file;
    if (cache->link && sha256 && text_is_sha256(sha256))
        return add(cache, sha256, -1, cancel, error);
    error_set(error, "the task names a file that is not stored");
    return -1;
}

static bool upload(struct cache *cache, const char *sha256, int file, int cancel, GError **error)
{
    g_autofree char *path = g_strconcat("/v1/blobs/", sha256, NULL);
    g_auto(ClientResponse) response = { 0 };
    struct client_request ask = { "HEAD", path, .cancel = &cancel };
    struct client_request send = { "PUT", path, .upload = &file, .cancel = &cancel };
    if (file_size(file) >= ASK_FIRST_BYTES && !link_call(cache->link, &ask, &response, error))
        return false;
    if (response.status != 200 && !link_call(cache->link, &send, &response, error))
        return false;
    return link_accepted(&response, "cannot store a result", error);
}

char *cache_keep(struct cache *cache, int file)
{
    char *sha256 = file_sha256(file);
    AUTO_FD int cached = open_cached(cache, sha256);
    if (cached < 0 && file_size(file) <= KEEP_UPLOAD_BYTES)
        cached = add(cache, sha256, file, -1, NULL);
    return sha256;
}

char *cache_upload(struct cache *cache, int file, int cancel, GError **error)
{
    g_autofree char *sha256 = cache_keep(cache, file);
    return !cache->link || upload(cache, sha256, file, cancel, error) ? g_steal_pointer(&sha256)
                                                                      : NULL;
}
