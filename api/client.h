/* An HTTP client for the daemon's API. One thread at a time may use a client. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#define CLIENT_ERROR (g_quark_from_static_string("weft-client"))

enum client_error {
    CLIENT_ERROR_UNREACHABLE, /* no whole answer came; the call may be tried again */
    CLIENT_ERROR_CANCELED,
    CLIENT_ERROR_LOCAL, /* a bad address, or a file that cannot be read or written */
};

/* Everything is borrowed. Descriptors are given by address, so that zero means "none". */
struct client_request {
    const char *method;
    const char *path;           /* "/v1/jobs?wait=5", already escaped */
    const char *const *headers; /* "Name: value" lines */
    const json_t *json;         /* the body, */
    const int *upload;          /* or a file that is the body */
    const int *download;        /* a file that is emptied, and then gets the body of a 2xx answer */
    const int *cancel;          /* ends the call by becoming readable */
    /* Gets a 2xx answer as it comes, after a first call with NULL. */
    void (*on_bytes)(void *context, const char *bytes, size_t size);
    void *context;
    unsigned silence_s; /* how long nothing may move; 0: a minute */
};

struct client_response {
    long status;
    json_t *json; /* NULL if the body was downloaded or is not JSON */
};

struct client;

/* `ca_file` may be NULL. Proxy variables are obeyed, except for the loopback addresses. */
struct client *client_new(const char *server_url, const char *token, const char *ca_file,
                          GError **error);
void client_free(struct client *client);

/* True whenever the daemon answered, whatever the status. `response` must be zeroed or used. */
bool client_call(struct client *client, const struct client_request *request,
                 struct client_response *response, GError **error);

/* Returns new text that says why the daemon refused: "401: the token has expired". */
char *client_describe_refusal(const struct client_response *response);

void client_response_clear(struct client_response *response);

typedef struct client_response ClientResponse;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ClientResponse, client_response_clear)
