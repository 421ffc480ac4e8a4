#include "agent/link.h"

#include "agent/error.h"
#include "agent/flag.h"

#define FIRST_PAUSE_MS 20
#define LONGEST_PAUSE_MS 2000
#define STATUS_TOO_MANY_REQUESTS 429

struct link {
    char *server_url, *token, *ca_file;
    GAsyncQueue *idle; /* struct client */
    int outage;        /* so that each one is logged once */
};

struct link *link_new(const char *server_url, const char *token, const char *ca_file,
                      GError **error)
{
    struct client *first = client_new(server_url, token, ca_file, error);
    if (!first)
        return NULL;
    struct link *link = g_new(struct link, 1);
    *link = (struct link){ g_strdup(server_url), g_strdup(token), g_strdup(ca_file),
                           g_async_queue_new_full((GDestroyNotify)client_free), false };
    g_async_queue_push(link->idle, first);
    return link;
}

void link_free(struct link *link)
{
    g_async_queue_unref(link->idle);
    g_free(link->server_url);
    g_free(link->token);
    g_free(link->ca_file);
    g_free(link);
}

json_t *link_to_json(const struct link *link)
{
    return json_pack("{s:s, s:s, s:s*}", "server", link->server_url, "token", link->token,
                     "ca_file", link->ca_file);
}

struct link *link_from_json(const json_t *object, GError **error)
{
    const char *server_url, *token, *ca_file = NULL;
    if (json_unpack((json_t *)object, "{s:s, s:s, s?s}", "server", &server_url, "token", &token,
                    "ca_file", &ca_file) == 0)
        return link_new(server_url, token, ca_file, error);
    error_set(error, "no daemon was named");
    return NULL;
}

bool link_try(struct link *link, const struct client_request *request,
              struct client_response *response, GError **error)
{
    struct client *client = g_async_queue_try_pop(link->idle);
    if (!client)
        client = client_new(link->server_url, link->token, link->ca_file, NULL);
    bool answered = client_call(client, request, response, error);
    g_async_queue_push_front(link->idle, client);
    if (answered && (response->status >= 500 || response->status == STATUS_TOO_MANY_REQUESTS)) {
        g_autofree char *refusal = client_describe_refusal(response);
        g_set_error(error, CLIENT_ERROR, CLIENT_ERROR_UNREACHABLE, "the daemon answers %s",
                    refusal);
        return false;
    }
    return answered;
}

bool link_call(struct link *link, const struct client_request *request,
               struct client_response *response, GError **error)
{
    for (int pause_ms = FIRST_PAUSE_MS;; pause_ms = MIN(2 * pause_ms, LONGEST_PAUSE_MS)) {
        g_autoptr(GError) cause = NULL;
        if (link_try(link, request, response, &cause)) {
            if (g_atomic_int_compare_and_exchange(&link->outage, true, false))
                g_message("the daemon is back");
            return true;
        }
        if (cause->code == CLIENT_ERROR_LOCAL)
            return error_set(error, "%s", cause->message);
        if (flag_wait(*request->cancel, g_random_int_range(pause_ms / 2, pause_ms)))
            return error_canceled(error);
        if (pause_ms > 4 * FIRST_PAUSE_MS &&
            g_atomic_int_compare_and_exchange(&link->outage, false, true))
            g_message("waiting for the daemon: %s", cause->message);
    }
}

bool link_accepted(const struct client_response *response, const char *action, GError **error)
{
    if (response->status / 100 == 2)
        return true;
    g_autofree char *refusal = client_describe_refusal(response);
    return error_set(error, "%s: the daemon answers %s", action, refusal);
}
