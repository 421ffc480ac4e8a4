/*
 * libFuzzer target: a submission's query and body, through libmicrohttpd over a socket pair.
 * The input is one byte of options, a line for the query, and the body.
 */
#include "server/http/body.h"

#include "server/http/form.h"

#include <sys/socket.h>
#include <unistd.h>

static struct settings settings;
static struct service service = { .settings = &settings };
static struct MHD_Daemon *server;
static struct route route;
static size_t piece_bytes;

struct request {
    struct call call;
    struct body *body;
};

static void check_specs(const struct form *form)
{
    g_assert(form->specs->len > 0);
    for (guint i = 0; i < form->specs->len; i++) {
        json_auto_t *sent = spec_to_json(form->specs->pdata[i]);
        struct spec_error error;
        g_autoptr(Spec) received = spec_from_json(sent, &error);
        g_assert(received);
    }
}

static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *bytes,
                                  size_t *length, void **context)
{
    (void)data, (void)path, (void)method, (void)version;
    struct request *request = *context;
    if (!request) {
        request = *context = g_new(struct request, 1);
        call_init(&request->call, &service);
        request->body = body_begin(&request->call, &route, connection);
        return MHD_YES;
    }
    bool ended = *length == 0;
    for (size_t done = 0; done == 0 || done < *length; done += piece_bytes)
        body_feed(request->body, ended ? NULL : bytes + done, MIN(piece_bytes, *length - done));
    *length = 0;
    if (!ended)
        return MHD_YES;
    body_finish(request->body);
    if (request->call.reply.status == 0)
        check_specs(request->call.form);
    else
        g_assert(request->call.reply.status / 100 == 4 && request->call.reply.text->len > 1);
    return MHD_NO;
}

static void on_completed(void *data, struct MHD_Connection *connection, void **context,
                         enum MHD_RequestTerminationCode reason)
{
    (void)data, (void)connection, (void)reason;
    g_autofree struct request *request = *context;
    if (!request)
        return;
    body_free(request->body);
    call_clear(&request->call);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    settings.state_dir = ".";
    spool_prepare(&settings, NULL);
    server = MHD_start_daemon(MHD_USE_NO_LISTEN_SOCKET, 0, NULL, NULL, on_request, NULL,
                              MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL, MHD_OPTION_END);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const types[] = { "multipart/form-data; boundary=XX", "application/json" };
    const uint8_t *body = size > 1 ? memchr(data + 1, '\n', size - 1) : NULL;
    if (!body)
        return -1;
    body++;
    route.body = data[0] & 1 ? BODY_BATCH : BODY_JOB;
    piece_bytes = data[0] & 8 ? 1U + (data[0] >> 4) : size;
    size_t length = data + size - body;

    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    dprintf(ends[0],
            "POST /?%.*s HTTP/1.1\r\nHost: x\r\nContent-Type: %s\r\nContent-Length: %zu\r\n\r\n",
            (int)(body - data - 2), data + 1, data[0] & 4 ? "text/plain" : types[data[0] >> 1 & 1],
            length);
    send(ends[0], body, length, 0);
    shutdown(ends[0], SHUT_WR);
    MHD_add_connection(server, ends[1], &(struct sockaddr){ AF_UNIX, "" }, sizeof(struct sockaddr));
    do
        MHD_run(server);
    while (MHD_get_daemon_info(server, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)->num_connections > 0);
    close(ends[0]);
    return 0;
}
