/* The one daemon that this process talks to. A call that cannot be made ends the process. */
#pragma once

#include "api/cli/arguments.h"
#include "api/client.h"

void session_open(const struct arguments *arguments);

/* Tries again while the daemon is away. Returns the status, which is below 500. */
long session_try(struct client_request *request, json_t **answer);

/* The same, but a refusal ends the process. Returns the answer, new, or NULL if it is not JSON. */
json_t *session_send(struct client_request *request);
json_t *session_call(const char *method, const json_t *body, const char *path_format, ...)
    G_GNUC_PRINTF(3, 4);

/* Writes the body of a GET to a stream. */
void session_download(const char *path, FILE *stream);

/* Returns the job that a command line names: an id, or "last" for the newest. */
json_t *session_job(const char *name);

/* Posts a job or a batch, once whatever the retries. From then on, SIGINT and SIGTERM cancel it. */
json_t *session_submit(const char *path, const json_t *body);

/* Returns new text that is safe in a path or a query. */
char *session_escape(const char *text);
