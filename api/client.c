#include "api/client.h"

#include "api/bounds.h"

#include <curl/curl.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_BUFFER_BYTES (256L << 10)
#define CONNECT_TIMEOUT_S 10L
#define DEFAULT_SILENCE_S 60
#define ANSWER_MAX_BYTES (4 * LIMIT_JSON_BYTES)

struct client {
    char *server_url, *authorization, *ca_file;
    bool on_loopback;
    CURL *easy;
    CURLM *multi; /* keeps the connection between calls */
};

struct transfer {
    CURL *easy;
    const struct client_request *request;
    GString *answer;
    off_t uploaded_bytes, downloaded_bytes;
    int file_errno;
};

static bool is_loopback(const char *host)
{
    return g_str_equal(host, "localhost") || g_str_equal(host, "::1") ||
           (g_hostname_is_ip_address(host) && g_str_has_prefix(host, "127."));
}

struct client *client_new(const char *server_url, const char *token, const char *ca_file,
                          GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(server_url, G_URI_FLAGS_NONE, NULL);
    if (!uri || !g_uri_get_host(uri) ||
        !g_strv_contains((const char *[]){ "http", "https", NULL }, g_uri_get_scheme(uri))) {
        g_set_error(error, CLIENT_ERROR, CLIENT_ERROR_LOCAL,
                    "'%s' is not an address such as http://127.0.0.1:8420", server_url);
        return NULL;
    }
    if (!*token || strpbrk(token, " \t\r\n")) {
        g_set_error(error, CLIENT_ERROR, CLIENT_ERROR_LOCAL, "a token must be a single word");
        return NULL;
    }
    struct client *client = g_new(struct client, 1);
    *client = (struct client){
        .server_url = g_strndup(server_url, strlen(server_url) - g_str_has_suffix(server_url, "/")),
        .authorization = g_strconcat("Authorization: Bearer ", token, NULL),
        .ca_file = g_strdup(ca_file),
        .on_loopback = is_loopback(g_uri_get_host(uri)),
    };
    curl_global_init(CURL_GLOBAL_DEFAULT);
    client->easy = curl_easy_init();
    client->multi = curl_multi_init();
    return client;
}

void client_free(struct client *client)
{
    curl_easy_cleanup(client->easy);
    curl_multi_cleanup(client->multi);
    curl_global_cleanup();
    g_free(client->server_url);
    g_free(client->authorization);
    g_free(client->ca_file);
    g_free(client);
}

static size_t on_upload(char *bytes, size_t size, size_t count, void *data)
{
    struct transfer *transfer = data;
    ssize_t got = pread(*transfer->request->upload, bytes, size * count, transfer->uploaded_bytes);
    if (got < 0) {
        transfer->file_errno = errno;
        return CURL_READFUNC_ABORT;
    }
    transfer->uploaded_bytes += got;
    return got;
}

/* libcurl starts a body again when a kept connection turns out to be closed. */
static int on_rewind(void *data, curl_off_t offset, G_GNUC_UNUSED int origin)
{
    ((struct transfer *)data)->uploaded_bytes = offset;
    return CURL_SEEKFUNC_OK;
}

static size_t on_answer(char *bytes, size_t size, size_t count, void *data)
{
    struct transfer *transfer = data;
    size_t length = size * count;
    long status;
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
    if (transfer->request->on_bytes && status / 100 == 2) {
        transfer->request->on_bytes(transfer->request->context, bytes, length);
        return length;
    }
    if (!transfer->request->download || status / 100 != 2) {
        g_string_append_len(transfer->answer, bytes, (gssize)length);
        return transfer->answer->len <= ANSWER_MAX_BYTES ? length : 0;
    }
    ssize_t written =
        pwrite(*transfer->request->download, bytes, length, transfer->downloaded_bytes);
    if (written != (ssize_t)length) {
        transfer->file_errno = written < 0 ? errno : ENOSPC;
        return 0;
    }
    transfer->downloaded_bytes += written;
    return length;
}

static void set_connection_options(const struct client *client,
                                   const struct client_request *request)
{
    CURL *easy = client->easy;
    g_autofree char *url = g_strconcat(client->server_url, request->path, NULL);
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "weft/" WEFT_VERSION);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(easy, CURLOPT_LOW_SPEED_TIME,
                     (long)(request->silence_s ? request->silence_s : DEFAULT_SILENCE_S));
    if (request->upload || request->download || request->on_bytes) {
        curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, FILE_BUFFER_BYTES);
        curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, FILE_BUFFER_BYTES);
    }
    if (client->on_loopback)
        curl_easy_setopt(easy, CURLOPT_PROXY, "");
    if (client->ca_file)
        curl_easy_setopt(easy, CURLOPT_CAINFO, client->ca_file);
}

/* Returns the request's headers, which must outlive the transfer. */
static struct curl_slist *set_message_options(const struct client *client,
                                              struct transfer *transfer)
{
    CURL *easy = client->easy;
    const struct client_request *request = transfer->request;
    struct curl_slist *headers = curl_slist_append(NULL, client->authorization);
    for (const char *const *header = request->headers; header && *header; header++)
        headers = curl_slist_append(headers, *header);

    struct stat file;
    if (request->json) {
        g_autofree char *body = json_dumps(request->json, JSON_COMPACT);
        headers = curl_slist_append(headers, "Content-Type: application/json");
        curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, body);
    } else if (request->upload && fstat(*request->upload, &file) == 0) {
        curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(easy, CURLOPT_INFILESIZE_LARGE, (curl_off_t)file.st_size);
        curl_easy_setopt(easy, CURLOPT_READFUNCTION, on_upload);
        curl_easy_setopt(easy, CURLOPT_READDATA, transfer);
        curl_easy_setopt(easy, CURLOPT_SEEKFUNCTION, on_rewind);
        curl_easy_setopt(easy, CURLOPT_SEEKDATA, transfer);
    }
    curl_easy_setopt(easy, CURLOPT_NOBODY, (long)g_str_equal(request->method, "HEAD"));
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_answer);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    return headers;
}

/* Returns false if the call was canceled. */
static bool perform(const struct client *client, const int *cancel, CURLcode *result)
{
    struct curl_waitfd watched = { .fd = cancel ? *cancel : -1, .events = CURL_WAIT_POLLIN };
    int running, queued;
    curl_multi_add_handle(client->multi, client->easy);
    while (curl_multi_perform(client->multi, &running) == CURLM_OK && running && !watched.revents)
        curl_multi_poll(client->multi, &watched, cancel ? 1 : 0, G_MAXINT, NULL);
    CURLMsg *message = curl_multi_info_read(client->multi, &queued);
    *result = message ? message->data.result : CURLE_ABORTED_BY_CALLBACK;
    curl_multi_remove_handle(client->multi, client->easy);
    return message || !watched.revents;
}

bool client_call(struct client *client, const struct client_request *request,
                 struct client_response *response, GError **error)
{
    client_response_clear(response);
    g_autoptr(GString) answer = g_string_new(NULL);
    struct transfer transfer = { .easy = client->easy, .request = request, .answer = answer };
    if (request->download && ftruncate(*request->download, 0) < 0)
        transfer.file_errno = errno;

    if (request->on_bytes)
        request->on_bytes(request->context, NULL, 0);

    char detail[CURL_ERROR_SIZE] = "";
    curl_easy_setopt(client->easy, CURLOPT_ERRORBUFFER, detail);
    set_connection_options(client, request);
    struct curl_slist *headers = set_message_options(client, &transfer);
    CURLcode result;
    bool finished = perform(client, request->cancel, &result);
    curl_easy_getinfo(client->easy, CURLINFO_RESPONSE_CODE, &response->status);
    curl_easy_reset(client->easy);
    curl_slist_free_all(headers);

    if (!finished) {
        g_set_error(error, CLIENT_ERROR, CLIENT_ERROR_CANCELED, "canceled");
    } else if (transfer.file_errno) {
        g_set_error(error, CLIENT_ERROR, CLIENT_ERROR_LOCAL, "cannot transfer %s: %s",
                    request->path, g_strerror(transfer.file_errno));
    } else if (result != CURLE_OK) {
        g_set_error(error, CLIENT_ERROR, CLIENT_ERROR_UNREACHABLE, "%s: %s", client->server_url,
                    *detail ? detail : curl_easy_strerror(result));
    } else {
        response->json = json_loadb(answer->str, answer->len, JSON_ALLOW_NUL, NULL);
        return true;
    }
    return false;
}

char *client_describe_refusal(const struct client_response *response)
{
    const char *detail = json_string_value(json_object_get(response->json, "detail"));
    return g_strdup_printf("%ld: %s", response->status, detail ? detail : "no reason given");
}

void client_response_clear(struct client_response *response)
{
    json_decref(response->json);
    *response = (struct client_response){ 0 };
}
