/* Reads a request's query and body into its call. A fault becomes the call's reply. */
#pragma once

#include "server/http/routes.h"

#include <microhttpd.h>

struct body;

/* On the loop, with the headers: refuses whatever can be refused before the body has come. */
struct body *body_begin(struct call *call, const struct route *route,
                        struct MHD_Connection *connection);

/* Whether a whole body of this size is handled at once and in memory, and so may be on the loop. */
bool body_is_quick(const struct body *body, gint64 bytes);

/* Otherwise these two write files, and so run off the loop, one at a time. A NULL body needs
 * neither. */
void body_feed(struct body *body, const char *bytes, size_t length);
void body_finish(struct body *body);

void body_free(struct body *body);

/* The Content-Length, 0 without a body, or -1 if the body comes in chunks. */
gint64 body_declared_bytes(struct MHD_Connection *connection);
