/*
 * Closing a socket with unread bytes resets the connection, and a client that is still sending a
 * refused body would lose the refusal. So such a socket is read to its end first, for a while.
 */
#pragma once

#include <glib.h>
#include <uv.h>

/* Keeps a copy of the socket open, as a member of lingering. */
void linger_start(GQueue *lingering, uv_loop_t *loop, int socket);
void linger_stop_all(GQueue *lingering);
