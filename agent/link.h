/* The worker's line to its daemon. Any thread may use it; connections are pooled. */
#pragma once

#include "api/client.h"

struct link;

struct link *link_new(const char *server_url, const char *token, const char *ca_file,
                      GError **error);
void link_free(struct link *link);

/* For handing the link to another process. The new object holds the token. */
json_t *link_to_json(const struct link *link);
struct link *link_from_json(const json_t *object, GError **error);

/* One try. Fails unless the daemon answers with a status below 500. */
bool link_try(struct link *link, const struct client_request *request,
              struct client_response *response, GError **error);

/* Tries again through an outage, however long, until the request's `cancel` flag is raised. */
bool link_call(struct link *link, const struct client_request *request,
               struct client_response *response, GError **error);

/* Whether the status is 2xx. If not, sets an error that starts with `action`. */
bool link_accepted(const struct client_response *response, const char *action, GError **error);
