#include "server/http/listener.h"

#include "server/common.h"

#include <errno.h>
#include <netdb.h>
#include <sys/socket.h>

#define IDLE_TIMEOUT_S 60U

struct listener {
    struct service *service;
    struct MHD_Daemon *daemon;
    char *url, *certificate, *key;
    uv_poll_t poll;
    uv_timer_t timer;
    uv_idle_t idle; /* for work that is due at once: a timer of 0 would starve the loop */
    int open_handles;
    int connections;
    GQueue expendable; /* of struct peer, the oldest first */
};

struct peer {
    struct listener *listener;
    int socket;
    GList link; /* its data is NULL while the peer is not expendable */
    char address[64];
};

static void serve(struct listener *listener);

static void on_timer(uv_timer_t *timer)
{
    serve(timer->data);
}

static void on_idle(uv_idle_t *idle)
{
    serve(idle->data);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    serve(poll->data);
}

static void serve(struct listener *listener)
{
    uv_idle_stop(&listener->idle);
    uv_timer_stop(&listener->timer);
    MHD_run(listener->daemon);
    MHD_UNSIGNED_LONG_LONG timeout_ms;
    if (MHD_get_timeout(listener->daemon, &timeout_ms) != MHD_YES)
        return;
    if (timeout_ms == 0)
        uv_idle_start(&listener->idle, on_idle);
    else
        uv_timer_start(&listener->timer, on_timer, timeout_ms, 0);
}

static struct peer *peer_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void set_expendable(struct peer *peer, bool expendable)
{
    if (peer->link.data)
        g_queue_unlink(&peer->listener->expendable, &peer->link);
    peer->link.data = expendable ? peer : NULL;
    if (expendable)
        g_queue_push_tail_link(&peer->listener->expendable, &peer->link);
}

void connection_set_expendable(struct MHD_Connection *connection, bool expendable)
{
    set_expendable(peer_of(connection), expendable);
}

void connection_resume(struct MHD_Connection *connection)
{
    MHD_resume_connection(connection);
    uv_idle_start(&peer_of(connection)->listener->idle, on_idle);
}

int connection_socket(struct MHD_Connection *connection)
{
    return peer_of(connection)->socket;
}

const char *connection_address(struct MHD_Connection *connection)
{
    return peer_of(connection)->address;
}

static void on_connection(void *data, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode event)
{
    struct listener *listener = data;
    int change = event == MHD_CONNECTION_NOTIFY_STARTED ? 1 : -1;
    listener->connections += change;
    listener->service->connections += change;
    if (change < 0) {
        set_expendable(*context, false);
        g_free(*context);
        /* At its limit the library stops accepting, and starts again only when it is next run. */
        uv_idle_start(&listener->idle, on_idle);
        return;
    }

    struct peer *oldest = g_queue_peek_head(&listener->expendable);
    if (oldest && listener->connections > listener->service->settings->max_connections * 7 / 8) {
        set_expendable(oldest, false);
        shutdown(oldest->socket, SHUT_RDWR);
    }
    struct peer *peer = *context = g_new0(struct peer, 1);
    peer->listener = listener;
    peer->socket =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    uv_ip_name(MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr,
               peer->address, sizeof peer->address);
    set_expendable(peer, true);
}

/* Returns a listening socket or -1, and sets the listener's URL. */
static int open_socket(struct listener *listener, const char *address, bool tls, GError **error)
{
    g_autofree char *authority = g_strconcat("//", address, NULL);
    g_autofree char *host = NULL;
    int port;
    if (!g_uri_split(authority, G_URI_FLAGS_NONE, NULL, NULL, &host, &port, NULL, NULL, NULL,
                     NULL) ||
        !host || !*host || port < 0) {
        fail_with(error, "--listen takes HOST:PORT, such as 127.0.0.1:8420 or [::]:8420");
        return -1;
    }
    g_autofree char *service = g_strdup_printf("%d", port);
    struct addrinfo *found;
    int problem =
        getaddrinfo(host, service, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &found);
    if (problem) {
        fail_with(error, "cannot listen on %s: %s", address, gai_strerror(problem));
        return -1;
    }

    AUTO_FD int fd = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool listening =
        fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0 &&
        bind(fd, found->ai_addr, found->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, found->ai_addr, &found->ai_addrlen) == 0;
    if (listening) /* both families keep the port in the same place */
        listener->url =
            g_uri_join(G_URI_FLAGS_NONE, tls ? "https" : "http", NULL, host,
                       ntohs(((struct sockaddr_in *)found->ai_addr)->sin_port), "", NULL, NULL);
    else
        fail_with(error, "cannot listen on %s: %s", address, g_strerror(errno));
    freeaddrinfo(found);
    return listening ? g_steal_fd(&fd) : -1;
}

static bool start_daemon(struct listener *listener, const char *address, bool tls,
                         struct listener_hooks hooks, GError **error)
{
    const struct settings *settings = listener->service->settings;
    if (tls && (!g_file_get_contents(settings->tls_cert, &listener->certificate, NULL, error) ||
                !g_file_get_contents(settings->tls_key, &listener->key, NULL, error)))
        return false;
    int fd = open_socket(listener, address, tls, error);
    if (fd < 0)
        return false;

    struct MHD_OptionItem tls_options[] = {
        { tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, listener->certificate },
        { MHD_OPTION_HTTPS_MEM_KEY, 0, listener->key },
        { MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2" },
        { MHD_OPTION_END, 0, NULL },
    };
    listener->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (tls ? MHD_USE_TLS : 0), 0, NULL, NULL,
        hooks.handle, hooks.data, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_NOTIFY_COMPLETED,
        hooks.completed, hooks.data, MHD_OPTION_NOTIFY_CONNECTION, on_connection, listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)settings->max_connections,
        MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S, MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1,
        MHD_OPTION_ARRAY, tls_options, MHD_OPTION_END);
    return listener->daemon ||
           fail_with(error, "cannot start the HTTP server%s",
                     tls ? "; --tls-cert and --tls-key must be PEM files that belong together"
                         : "");
}

static void listener_free(struct listener *listener)
{
    g_free(listener->url);
    g_free(listener->certificate);
    g_free(listener->key);
    g_free(listener);
}

struct listener *listener_open(uv_loop_t *loop, struct service *service, const char *address,
                               bool tls, struct listener_hooks hooks, GError **error)
{
    struct listener *listener = g_new0(struct listener, 1);
    listener->service = service;
    if (!start_daemon(listener, address, tls, hooks, error)) {
        listener_free(listener);
        return NULL;
    }
    uv_poll_init(loop, &listener->poll,
                 MHD_get_daemon_info(listener->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    uv_timer_init(loop, &listener->timer);
    uv_idle_init(loop, &listener->idle);
    listener->poll.data = listener->timer.data = listener->idle.data = listener;
    listener->open_handles = 3;
    uv_poll_start(&listener->poll, UV_READABLE, on_readable);
    uv_idle_start(&listener->idle, on_idle);
    return listener;
}

static void handle_closed(uv_handle_t *handle)
{
    struct listener *listener = handle->data;
    if (--listener->open_handles == 0)
        listener_free(listener);
}

void listener_close(struct listener *listener)
{
    uv_close((uv_handle_t *)&listener->poll, handle_closed);
    MHD_stop_daemon(listener->daemon);
    uv_close((uv_handle_t *)&listener->timer, handle_closed);
    uv_close((uv_handle_t *)&listener->idle, handle_closed);
}

const char *listener_url(const struct listener *listener)
{
    return listener->url;
}
