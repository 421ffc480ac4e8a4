/*
 * One listening socket, served by libmicrohttpd from the libuv loop.
 *
 * A connection that is not in the middle of an authenticated request is expendable: near the limit
 * the oldest of those is closed for each new one, so slow or idle clients cannot shut others out.
 */
#pragma once

#include "server/service.h"

#include <microhttpd.h>
#include <uv.h>

struct listener;

struct listener_hooks {
    MHD_AccessHandlerCallback handle;
    MHD_RequestCompletedCallback completed;
    void *data;
};

/* address is HOST:PORT. With tls, the settings' certificate is used. */
struct listener *listener_open(uv_loop_t *loop, struct service *service, const char *address,
                               bool tls, struct listener_hooks hooks, GError **error);

/* No connection may be suspended. */
void listener_close(struct listener *listener);

/* Such as "http://127.0.0.1:8420", with the port that was really taken. */
const char *listener_url(const struct listener *listener);

/* Resumes a suspended connection, and has it served on this turn of the loop or the next. */
void connection_resume(struct MHD_Connection *connection);

void connection_set_expendable(struct MHD_Connection *connection, bool expendable);
int connection_socket(struct MHD_Connection *connection);
const char *connection_address(struct MHD_Connection *connection);
