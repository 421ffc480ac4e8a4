#include "server/http/responses.h"

#include "api/bounds.h"

#define STREAM_BLOCK_BYTES (16 * KIB)
#define CACHE_BYTES (16 * MIB)
#define CACHE_ENTRY_OVERHEAD_BYTES KIB

struct MHD_Response *response_new(struct reply *reply, MHD_ContentReaderCallback reader, void *data)
{
    struct MHD_Response *response;
    if (reply->streams) {
        response = MHD_create_response_from_callback(reply->length ? (uint64_t)reply->length
                                                                   : MHD_SIZE_UNKNOWN,
                                                     STREAM_BLOCK_BYTES, reader, data, NULL);
    } else if (reply->fd >= 0) {
        response = MHD_create_response_from_fd_at_offset64(reply->length, reply->fd, reply->offset);
        reply->fd = -1;
    } else {
        size_t length = reply->text->len;
        response = MHD_create_response_from_buffer_with_free_callback(
            length, g_string_free(g_steal_pointer(&reply->text), false), g_free);
    }

    /* Nothing but our own pages may ever act as a page, whatever a job has written. */
    static const char *const defaults[][2] = {
        { "Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox" },
        { "X-Content-Type-Options", "nosniff" },
        { "Cache-Control", "no-store" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(defaults); i++)
        if (!json_object_get(reply->headers, defaults[i][0]))
            MHD_add_response_header(response, defaults[i][0], defaults[i][1]);
    if (reply->content_type)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply->content_type);
    const char *name;
    json_t *value;
    json_object_foreach(reply->headers, name, value)
        MHD_add_response_header(response, name, json_string_value(value));
    return response;
}

struct entry {
    char *scope;
    struct MHD_Response *response;
};

struct response_cache {
    GHashTable *entries; /* by job id */
    size_t bytes;
    unsigned era;
};

static void entry_free(void *data)
{
    struct entry *entry = data;
    MHD_destroy_response(entry->response);
    g_free(entry->scope);
    g_free(entry);
}

struct response_cache *response_cache_new(void)
{
    struct response_cache *cache = g_new0(struct response_cache, 1);
    cache->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free);
    return cache;
}

void response_cache_free(struct response_cache *cache)
{
    g_hash_table_unref(cache->entries);
    g_free(cache);
}

struct MHD_Response *response_cache_find(struct response_cache *cache, const char *id,
                                         const struct identity *who)
{
    const struct entry *entry = g_hash_table_lookup(cache->entries, id);
    return entry && access_may_see(who, entry->scope) ? entry->response : NULL;
}

unsigned response_cache_era(const struct response_cache *cache)
{
    return cache->era;
}

bool response_cache_add(struct response_cache *cache, unsigned era, const char *id,
                        const char *scope, struct MHD_Response *response, size_t bytes)
{
    if (era != cache->era || bytes > CACHE_BYTES / 8)
        return false;
    if (cache->bytes > CACHE_BYTES)
        response_cache_clear(cache);
    cache->bytes += bytes + CACHE_ENTRY_OVERHEAD_BYTES;
    struct entry entry = { g_strdup(scope), response };
    g_hash_table_replace(cache->entries, g_strdup(id), g_memdup2(&entry, sizeof entry));
    return true;
}

void response_cache_clear(struct response_cache *cache)
{
    g_hash_table_remove_all(cache->entries);
    cache->bytes = 0;
    cache->era++;
}
