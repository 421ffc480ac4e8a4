#include "api/cli/session.h"

#include "api/cli/local.h"
#include "api/cli/output.h"

#include <errno.h>
#include <glib-unix.h>
#include <signal.h>
#include <unistd.h>

#define DEFAULT_URL "http://127.0.0.1:8420"
/* How long to wait for a daemon that has never answered, and for one that has gone away. */
#define FIRST_PATIENCE_S 5
#define PATIENCE_S 600
#define RETRY_PAUSE_US (G_USEC_PER_SEC / 4)
#define CANCEL_SILENCE_S 5

static struct client *client;
static bool has_answered;
static char *cancel_path; /* of what this process has submitted */
static int interruption[2];
static volatile sig_atomic_t interrupted_by;

void session_open(const struct arguments *arguments)
{
    g_autofree char *url = NULL;
    g_autofree char *token = NULL;
    g_autoptr(GError) error = NULL;
    const char *token_file = arguments_value(arguments, "token_file");
    if (arguments_switch(arguments, "local")) {
        local_start(&url, &token);
    } else {
        const char *given = arguments_value(arguments, "url");
        url = g_strdup(given ? given : g_getenv("WEFT_URL"));
        if (!token_file)
            token = g_strdup(g_getenv("WEFT_TOKEN"));
        else if (!g_file_get_contents(token_file, &token, NULL, &error))
            quit(STATUS_USAGE, "%s", error->message);
    }
    if (!token || !*token)
        quit(STATUS_USAGE, "set WEFT_URL and WEFT_TOKEN, or use --local to run on this machine");
    client =
        client_new(url ? url : DEFAULT_URL, g_strstrip(token), g_getenv("WEFT_CA_FILE"), &error);
    if (!client)
        quit(STATUS_USAGE, "%s", error->message);
}

static void on_signal(int number)
{
    interrupted_by = number;
    (void)!write(interruption[1], "", 1);
}

static _Noreturn void cancel_and_quit(void)
{
    json_auto_t *nothing = json_object();
    struct client_request request = { "POST", cancel_path, .json = nothing,
                                      .silence_s = CANCEL_SILENCE_S };
    g_auto(ClientResponse) response = { 0 };
    bool canceled =
        cancel_path && client_call(client, &request, &response, NULL) && response.status == 200;
    quit(STATUS_SIGNAL_BASE + interrupted_by,
         canceled ? "canceled" : "interrupted; the job may still run");
}

long session_try(struct client_request *request, json_t **answer)
{
    request->cancel = cancel_path ? &interruption[0] : NULL;
    for (gint64 failing_since_us = 0;; g_usleep(RETRY_PAUSE_US)) {
        g_autoptr(GError) error = NULL;
        g_auto(ClientResponse) response = { 0 };
        bool answered = client_call(client, request, &response, &error);
        has_answered |= response.status != 0;
        if (answered && response.status < 500 && response.status != 429) {
            *answer = json_incref(response.json);
            return response.status;
        }
        if (interrupted_by)
            cancel_and_quit();
        g_autofree char *cause =
            error ? g_strdup(error->message) : client_describe_refusal(&response);
        gint64 now_us = g_get_monotonic_time();
        if (!failing_since_us && has_answered)
            say(stderr, YELLOW, "weft: waiting for the daemon: %s\n", cause);
        if (!failing_since_us || response.status == 200) /* a stream that had begun */
            failing_since_us = now_us;
        gint64 patience_s = has_answered ? PATIENCE_S : FIRST_PATIENCE_S;
        if (g_error_matches(error, CLIENT_ERROR, CLIENT_ERROR_LOCAL) ||
            now_us - failing_since_us > patience_s * G_USEC_PER_SEC)
            quit(STATUS_FARM, "%s", cause);
    }
}

json_t *session_send(struct client_request *request)
{
    json_t *answer;
    long status = session_try(request, &answer);
    if (status / 100 != 2)
        quit(STATUS_USAGE, "the daemon refuses (%ld): %s", status, text_at(answer, "detail"));
    return answer;
}

json_t *session_call(const char *method, const json_t *body, const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    g_autofree char *path = g_strdup_vprintf(path_format, arguments);
    va_end(arguments);
    return session_send(&(struct client_request){ method, path, .json = body });
}

char *session_escape(const char *text)
{
    return g_uri_escape_string(text, NULL, FALSE);
}

struct download {
    FILE *stream;
    guint64 written, received; /* a transfer that starts again brings the same bytes */
};

static _Noreturn void quit_writing(void)
{
    quit(STATUS_USAGE, "cannot write the file: %s", g_strerror(errno));
}

static void write_new_bytes(void *context, const char *bytes, size_t length)
{
    struct download *download = context;
    download->received = bytes ? download->received + length : 0;
    if (download->received <= download->written)
        return;
    size_t fresh = download->received - download->written;
    if (fwrite(bytes + length - fresh, 1, fresh, download->stream) != fresh)
        quit_writing();
    download->written += fresh;
}

void session_download(const char *path, FILE *stream)
{
    struct download download = { .stream = stream };
    json_decref(session_send(&(struct client_request){ "GET", path, .on_bytes = write_new_bytes,
                                                       .context = &download }));
    if (fflush(stream) != 0)
        quit_writing();
}

json_t *session_job(const char *name)
{
    json_auto_t *me = NULL;
    json_auto_t *newest = NULL;
    if (g_str_equal(name, "last")) {
        me = session_call("GET", NULL, "/v1/me");
        newest = session_call("GET", NULL, "/v1/jobs?limit=1&owner=%s", text_at(me, "name"));
        name = text_at(json_array_get(at(newest, "jobs"), 0), "id");
    }
    if (!*name)
        quit(STATUS_USAGE, "there is no such job");
    g_autofree char *id = session_escape(name);
    return session_call("GET", NULL, "/v1/jobs/%s", id);
}

json_t *session_submit(const char *path, const json_t *body)
{
    /* A second signal ends the process at once. */
    struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESETHAND };
    g_unix_open_pipe(interruption, FD_CLOEXEC, NULL);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);

    g_autofree char *key = g_uuid_string_random();
    g_autofree char *header = g_strconcat("Idempotency-Key: ", key, NULL);
    json_t *made = session_send(
        &(struct client_request){ "POST", path, (const char *[]){ header, NULL }, .json = body });
    cancel_path = g_strdup_printf("%s/%s/cancel", path, text_at(made, "id"));
    if (interrupted_by)
        cancel_and_quit();
    return made;
}
