#include "server/http/waiters.h"

#include <sys/epoll.h>
#include <unistd.h>

struct waiters {
    uv_loop_t *loop;
    waiter_wake *wake;
    GHashTable *topics; /* a GQueue of waiters for each */

    /* libmicrohttpd does not notice when a suspended connection's client leaves. */
    int hangups;
    uv_poll_t hangup_poll;
};

static void rouse(struct waiter *waiter, bool client_left)
{
    waiter->missed = !waiter->asleep;
    if (!waiter->asleep)
        return;
    waiter->asleep = false;
    uv_timer_stop(waiter->timer);
    epoll_ctl(waiter->waiters->hangups, EPOLL_CTL_DEL, waiter->socket, NULL);
    waiter->waiters->wake(waiter, client_left);
}

static void on_hangup(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct waiters *waiters = poll->data;
    for (struct epoll_event event; epoll_wait(waiters->hangups, &event, 1, 0) == 1;)
        rouse(event.data.ptr, true);
}

static void on_time(uv_timer_t *timer)
{
    rouse(timer->data, false);
}

struct waiters *waiters_new(uv_loop_t *loop, waiter_wake *wake)
{
    struct waiters *waiters = g_new0(struct waiters, 1);
    waiters->loop = loop;
    waiters->wake = wake;
    waiters->topics =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_queue_free);
    waiters->hangups = epoll_create1(EPOLL_CLOEXEC);
    if (uv_poll_init(loop, &waiters->hangup_poll, waiters->hangups) != 0)
        g_error("cannot watch connections");
    waiters->hangup_poll.data = waiters;
    uv_poll_start(&waiters->hangup_poll, UV_READABLE, on_hangup);
    return waiters;
}

static void closed(uv_handle_t *handle)
{
    struct waiters *waiters = handle->data;
    close(waiters->hangups);
    g_hash_table_unref(waiters->topics);
    g_free(waiters);
}

void waiters_close(struct waiters *waiters)
{
    uv_close((uv_handle_t *)&waiters->hangup_poll, closed);
}

static void free_handle(uv_handle_t *handle)
{
    g_free(handle);
}

void waiter_clear(struct waiter *waiter)
{
    if (!waiter->topic)
        return;
    GQueue *queue = g_hash_table_lookup(waiter->waiters->topics, waiter->topic);
    g_queue_unlink(queue, &waiter->link);
    if (g_queue_is_empty(queue))
        g_hash_table_remove(waiter->waiters->topics, waiter->topic);
    uv_close((uv_handle_t *)waiter->timer, free_handle);
    g_free(waiter->topic);
    *waiter = (struct waiter){ 0 };
}

static void subscribe(struct waiters *waiters, struct waiter *waiter, const char *topic)
{
    waiter_clear(waiter);
    *waiter = (struct waiter){ .topic = g_strdup(topic),
                               .missed = true,
                               .timer = g_new(uv_timer_t, 1),
                               .waiters = waiters,
                               .link.data = waiter };
    uv_timer_init(waiters->loop, waiter->timer);
    waiter->timer->data = waiter;
    GQueue *queue = g_hash_table_lookup(waiters->topics, topic);
    if (!queue) {
        queue = g_queue_new();
        g_hash_table_insert(waiters->topics, g_strdup(topic), queue);
    }
    g_queue_push_tail_link(queue, &waiter->link);
}

bool waiter_sleep(struct waiters *waiters, struct waiter *waiter, const char *topic, gint64 for_ms,
                  int socket)
{
    if (g_strcmp0(waiter->topic, topic) != 0)
        subscribe(waiters, waiter, topic);
    if (waiter->missed) {
        waiter->missed = false;
        return false;
    }
    waiter->asleep = true;
    waiter->socket = socket;
    epoll_ctl(waiters->hangups, EPOLL_CTL_ADD, socket,
              &(struct epoll_event){ .events = EPOLLRDHUP, .data.ptr = waiter });
    uv_timer_start(waiter->timer, on_time, MAX(for_ms, 0) + 1, 0);
    return true;
}

/* Waking only starts work on another thread, so no waiter leaves the queue meanwhile. */
static void rouse_all(void *topic, void *queue, void *data)
{
    (void)topic, (void)data;
    for (GList *link = queue ? ((GQueue *)queue)->head : NULL; link; link = link->next)
        rouse(link->data, false);
}

void waiters_announce(struct waiters *waiters, const char *topic)
{
    if (topic)
        rouse_all(NULL, g_hash_table_lookup(waiters->topics, topic), NULL);
    else
        g_hash_table_foreach(waiters->topics, rouse_all, NULL);
}
