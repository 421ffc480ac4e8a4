#include "server/http/linger.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#define LINGER_MS 10000
#define LINGERING_MAX 256
#define DISCARD_BYTES (1 << 20)

struct leaver {
    GQueue *lingering;
    GList link;
    int socket;
    uv_poll_t poll;
    uv_timer_t timer;
    int open_handles;
};

static void handle_closed(uv_handle_t *handle)
{
    struct leaver *leaver = handle->data;
    if (--leaver->open_handles == 0)
        g_free(leaver);
}

static void stop(struct leaver *leaver)
{
    g_queue_unlink(leaver->lingering, &leaver->link);
    uv_close((uv_handle_t *)&leaver->poll, handle_closed);
    uv_close((uv_handle_t *)&leaver->timer, handle_closed);
    close(leaver->socket);
}

static void on_time(uv_timer_t *timer)
{
    stop(timer->data);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)events;
    struct leaver *leaver = poll->data;
    ssize_t discarded = recv(leaver->socket, NULL, DISCARD_BYTES, MSG_TRUNC);
    if (status < 0 || discarded == 0 || (discarded < 0 && errno != EAGAIN))
        stop(leaver);
}

void linger_start(GQueue *lingering, uv_loop_t *loop, int socket)
{
    int copy = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return;
    if (lingering->length >= LINGERING_MAX)
        stop(g_queue_peek_head(lingering));
    struct leaver *leaver = g_new(struct leaver, 1);
    *leaver = (struct leaver){ lingering, { .data = leaver }, copy, .open_handles = 2 };
    g_queue_push_tail_link(lingering, &leaver->link);
    uv_poll_init(loop, &leaver->poll, copy);
    uv_timer_init(loop, &leaver->timer);
    leaver->poll.data = leaver->timer.data = leaver;
    uv_poll_start(&leaver->poll, UV_READABLE, on_readable);
    uv_timer_start(&leaver->timer, on_time, LINGER_MS, 0);
}

void linger_stop_all(GQueue *lingering)
{
    while (!g_queue_is_empty(lingering))
        stop(g_queue_peek_head(lingering));
}
