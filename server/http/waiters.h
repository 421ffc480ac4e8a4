/* Suspended requests, each waiting for a topic, a time, or its client to leave. On the loop. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <uv.h>

struct waiters;

/* Part of a request; zeroed at first. */
struct waiter {
    char *topic; /* that it is subscribed to, awake or asleep */
    bool missed; /* the topic was announced while it was awake */
    bool asleep;
    int socket;
    uv_timer_t *timer;
    struct waiters *waiters;
    GList link;
};

typedef void waiter_wake(struct waiter *waiter, bool client_left);

struct waiters *waiters_new(uv_loop_t *loop, waiter_wake *wake);
void waiters_close(struct waiters *waiters);

/*
 * Sleeps, unless something may have happened since the caller last looked: the topic was announced,
 * or is new to this waiter. Then it returns false, and the caller looks again.
 */
bool waiter_sleep(struct waiters *waiters, struct waiter *waiter, const char *topic, gint64 for_ms,
                  int socket);

/* Ends an awake waiter's subscription. */
void waiter_clear(struct waiter *waiter);

/* Wakes those who wait for topic, or everybody for NULL. */
void waiters_announce(struct waiters *waiters, const char *topic);
