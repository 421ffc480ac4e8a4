#include "server/store/bucket.h"

#include <curl/curl.h>
#include <string.h>

#define EMPTY_SHA256 "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
#define SILENCE_S 30L
#define REFUSAL_MAX_BYTES 1024
#define REMOVERS 4

struct bucket {
    char *url, *signing, *key_id, *secret;
    GAsyncQueue *idle; /* handles, which keep their connections open */
    GThreadPool *removers;
};

struct exchange {
    const char *method, *object, *sha256, *range;
    const char *sending; /* what is left of an upload */
    size_t unsent;
    GString *received;
    size_t most;
};

static size_t send_bytes(char *buffer, size_t size, size_t count, void *data)
{
    struct exchange *exchange = data;
    size_t length = MIN(size * count, exchange->unsent);
    memcpy(buffer, exchange->sending, length);
    exchange->sending += length;
    exchange->unsent -= length;
    return length;
}

static size_t receive_bytes(const char *bytes, size_t size, size_t count, void *data)
{
    struct exchange *exchange = data;
    if (exchange->received->len + size * count > exchange->most + REFUSAL_MAX_BYTES)
        return 0;
    g_string_append_len(exchange->received, bytes, (gssize)(size * count));
    return size * count;
}

/* Returns the answer's new body, or NULL. */
static GBytes *perform(struct bucket *bucket, struct exchange exchange, GError **error)
{
    g_autoptr(GString) received = exchange.received = g_string_sized_new(exchange.most);
    g_autofree char *url = g_strconcat(bucket->url, "/", exchange.object, NULL);

    /* Without this header libcurl would sign an upload as if it were empty. */
    g_autofree char *digest = g_strconcat(
        "x-amz-content-sha256: ", exchange.sha256 ? exchange.sha256 : EMPTY_SHA256, NULL);
    struct curl_slist *headers = curl_slist_append(NULL, digest);

    CURL *curl = g_async_queue_try_pop(bucket->idle);
    curl = curl ? curl : curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, exchange.method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_RANGE, exchange.range);
    curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, bucket->signing);
    curl_easy_setopt(curl, CURLOPT_USERNAME, bucket->key_id);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, bucket->secret);
    curl_easy_setopt(curl, CURLOPT_UPLOAD, (long)(exchange.sending != NULL));
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)exchange.unsent);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, send_bytes);
    curl_easy_setopt(curl, CURLOPT_READDATA, &exchange);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &exchange);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, SILENCE_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, SILENCE_S);
    CURLcode result = curl_easy_perform(curl);
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_reset(curl);
    g_async_queue_push_front(bucket->idle, curl);
    curl_slist_free_all(headers);

    if (result != CURLE_OK)
        fail_with(error, "%s %s: %s", exchange.method, url, curl_easy_strerror(result));
    else if (exchange.range ? status != 206 : status / 100 != 2)
        fail_with(error, "%s %s: status %ld: %.300s", exchange.method, url, status, received->str);
    else
        return g_string_free_to_bytes(g_steal_pointer(&received));
    return NULL;
}

bool bucket_put(struct bucket *bucket, const char *object, GBytes *content, const char *sha256,
                GError **error)
{
    struct exchange exchange = { .method = "PUT", .object = object, .sha256 = sha256 };
    exchange.sending = g_bytes_get_data(content, &exchange.unsent);
    exchange.sending = exchange.sending ? exchange.sending : "";
    g_autoptr(GBytes) answer = perform(bucket, exchange, error);
    return answer != NULL;
}

GBytes *bucket_read(struct bucket *bucket, const char *object, gint64 offset, size_t length,
                    GError **error)
{
    if (length == 0)
        return g_bytes_new_static("", 0);
    g_autofree char *range =
        g_strdup_printf("%lld-%lld", (long long)offset, (long long)(offset + length - 1));
    struct exchange exchange = {
        .method = "GET", .object = object, .range = range, .most = length
    };
    return perform(bucket, exchange, error);
}

static bool remove_now(struct bucket *bucket, const char *object, GError **error)
{
    g_autoptr(GBytes) answer =
        perform(bucket, (struct exchange){ .method = "DELETE", .object = object }, error);
    return answer != NULL;
}

static void remove_queued(void *object, void *bucket)
{
    g_autoptr(GError) error = NULL;
    if (!remove_now(bucket, object, &error))
        g_printerr("weftd: an unused object stays in the bucket: %s\n", error->message);
    g_free(object);
}

void bucket_remove(struct bucket *bucket, const char *object)
{
    g_thread_pool_push(bucket->removers, g_strdup(object), NULL);
}

static bool probe(struct bucket *bucket, GError **error)
{
    g_autofree char *object = random_hex(32);
    g_autoptr(GBytes) content = g_bytes_new(object, strlen(object));
    g_autofree char *sha256 = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, content);
    if (!bucket_put(bucket, object, content, sha256, error))
        return false;
    g_autoptr(GBytes) found = bucket_read(bucket, object, 1, 2, error);
    return found && remove_now(bucket, object, error);
}

struct bucket *bucket_open(const char *url, const char *region, GError **error)
{
    struct bucket *bucket = g_new(struct bucket, 1);
    *bucket = (struct bucket){
        .url = g_strndup(url, strlen(url) - g_str_has_suffix(url, "/")),
        .signing = g_strdup_printf("aws:amz:%s:s3", region),
        .key_id = g_strdup(g_getenv("AWS_ACCESS_KEY_ID")),
        .secret = g_strdup(g_getenv("AWS_SECRET_ACCESS_KEY")),
        .idle = g_async_queue_new_full(curl_easy_cleanup),
        .removers = g_thread_pool_new(remove_queued, bucket, REMOVERS, false, NULL),
    };
    if (!bucket->key_id || !bucket->secret)
        fail_with(error,
                  "--s3 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the environment");
    else if (probe(bucket, error))
        return bucket;
    bucket_close(bucket);
    return NULL;
}

void bucket_close(struct bucket *bucket)
{
    if (!bucket)
        return;
    g_thread_pool_free(bucket->removers, false, true);
    g_async_queue_unref(bucket->idle);
    g_free(bucket->url);
    g_free(bucket->signing);
    g_free(bucket->key_id);
    g_free(bucket->secret);
    g_free(bucket);
}
