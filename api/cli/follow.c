#include "api/cli/follow.h"

#include "api/cli/output.h"
#include "api/cli/session.h"

struct follower {
    bool with_output, with_states;
    GString *pending;
    char resume_header[128];
    gsize printed_bytes[2];
};

/* After a retry the output starts again; what was printed is not printed twice. */
static void relay_output(struct follower *follower, const json_t *data)
{
    bool is_error = g_str_equal(text_at(data, "stream"), "stderr");
    FILE *stream = is_error ? stderr : stdout;
    gsize size, offset = (gsize)number_at(data, "offset"),
                *printed = &follower->printed_bytes[is_error];
    g_autofree guchar *bytes = g_base64_decode(text_at(data, "base64"), &size);
    gsize old = *printed > offset ? MIN(*printed - offset, size) : 0;
    *printed += fwrite(bytes + old, 1, size - old, stream);
    fflush(stream);
}

static void show_state(struct follower *follower, const json_t *data)
{
    const char *state = text_at(data, "state");
    if (at(data, "fault")) {
        g_autofree char *fault = plain_text(at(data, "fault"));
        say(stderr, YELLOW, "weft: trying again after a fault: %s\n", fault);
    } else if (follower->with_states && words_hold("building running", state)) {
        say(stderr, PLAIN, "weft: %s\n", state);
    }
}

static void take_line(struct follower *follower, const char *line, char **id)
{
    if (g_str_has_prefix(line, "id: ")) {
        g_free(*id);
        *id = g_strdup(line + strlen("id: "));
    } else if (g_str_has_prefix(line, "data: ")) {
        json_auto_t *data = json_loads(line + strlen("data: "), JSON_ALLOW_NUL, NULL);
        if (at(data, "state"))
            show_state(follower, data);
        else if (follower->with_output)
            relay_output(follower, data);
    }
}

static void on_bytes(void *context, const char *bytes, size_t size)
{
    struct follower *follower = context;
    if (!bytes) {
        g_string_truncate(follower->pending, 0);
        return;
    }
    g_string_append_len(follower->pending, bytes, (gssize)size);
    for (char *end; (end = strstr(follower->pending->str, "\n\n"));) {
        *end = '\0';
        g_auto(GStrv) lines = g_strsplit(follower->pending->str, "\n", -1);
        g_autofree char *id = NULL;
        for (char **line = lines; *line; line++)
            take_line(follower, *line, &id);
        if (id)
            g_snprintf(follower->resume_header, sizeof follower->resume_header, "Last-Event-ID: %s",
                       id);
        g_string_erase(follower->pending, 0, end + 2 - follower->pending->str);
    }
}

json_t *follow_job(const json_t *job, bool with_output, bool with_states)
{
    g_autoptr(GString) pending = g_string_new(NULL);
    struct follower follower = { .with_output = with_output,
                                 .with_states = with_states,
                                 .pending = pending,
                                 .resume_header = "Last-Event-ID: 0.0.0" };
    g_autofree char *path = g_strconcat(text_at(job, "url"), "/events", NULL);
    /* A daemon that stops closes the stream too: only one opened after the end is surely whole. */
    for (bool ended = at(job, "ended_at");; g_usleep(ended ? 0 : G_USEC_PER_SEC / 4)) {
        session_send(&(struct client_request){ "GET", path,
                                               (const char *[]){ follower.resume_header, NULL },
                                               .on_bytes = on_bytes, .context = &follower });
        if (ferror(stdout))
            quit(STATUS_USAGE, "cannot write the program's output");
        json_auto_t *now = session_job(text_at(job, "id"));
        if (ended)
            return json_incref(now);
        ended = at(now, "ended_at");
    }
}
