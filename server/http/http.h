/*
 * Carries each request through its steps: check the headers, read the body, run the handler as
 * often as it asks, send the reply. All of that is decided on the loop and done elsewhere. While
 * another thread has a request, or it waits, its connection is suspended and so cannot go away.
 */
#pragma once

#include "server/service.h"

#include <uv.h>

struct http;

struct http *http_new(uv_loop_t *loop, struct service *service);

/* Serves one more address. Returns its URL, borrowed, or NULL. */
const char *http_listen(struct http *http, const char *address, bool tls, GError **error);

/* Passes on an announcement of the store. */
void http_announce(struct http *http, const char *topic);

/* Refuses new requests and ends all waiting. Returns whether http_close may be called yet. */
bool http_drain(struct http *http);
void http_close(struct http *http);
