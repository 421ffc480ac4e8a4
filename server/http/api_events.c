/*
 * Server-sent events, made from the job's history and its output rather than stored. An event's id
 * is a place in those: how many states have been sent, and how many bytes of each stream.
 */
#include "api/bounds.h"
#include "server/http/routes.h"
#include "server/jobs/output.h"

#include <microhttpd.h>

#define PIECE_BYTES (48 * KIB)
#define HEARTBEAT_MS (15 * SECOND_MS)

enum { STATES_SENT, STDOUT_SENT, STDERR_SENT, PLACE_PARTS };

static bool read_place(struct call *call)
{
    const char *text = call->last_event_id ? call->last_event_id : get_text(call->fields, "after");
    if (!text || !*text)
        return true;
    g_auto(GStrv) parts = g_strsplit(text, ".", -1);
    bool valid = g_strv_length(parts) == PLACE_PARTS;
    for (int i = 0; valid && i < PLACE_PARTS; i++)
        valid = g_ascii_string_to_signed(parts[i], 10, 0, G_MAXINT32, &call->state[i], NULL);
    return valid ||
           call_refuse(call, MHD_HTTP_BAD_REQUEST, call->last_event_id ? "Last-Event-ID" : "after",
                       "not the id of an event");
}

static void send_event(struct call *call, const char *name, const json_t *data)
{
    g_autofree char *text = dump(data);
    g_string_append_printf(call->reply.text, "id: %d.%d.%d\nevent: %s\ndata: %s\n\n",
                           (int)call->state[STATES_SENT], (int)call->state[STDOUT_SENT],
                           (int)call->state[STDERR_SENT], name, text);
}

static void send_states(struct call *call, const json_t *history, size_t count)
{
    while (call->state[STATES_SENT] < (gint64)count) {
        const json_t *entry = json_array_get(history, call->state[STATES_SENT]++);
        if (has_text(entry, "state", "running")) /* a retry's output starts afresh */
            call->state[STDOUT_SENT] = call->state[STDERR_SENT] = 0;
        send_event(call, "state", entry);
    }
}

/* The length without a last character whose other bytes are still to come. */
static size_t whole_characters(const char *bytes, size_t length)
{
    for (size_t back = 1; back <= MIN(length, 3); back++)
        if (g_utf8_get_char_validated(bytes + length - back, (gssize)back) == (gunichar)-2 &&
            !memchr(bytes + length - back, '\0', back))
            return length - back;
    return length;
}

/* Returns whether there was anything to send. */
static bool send_output(struct call *call, struct txn *txn, const struct job *job, int part)
{
    const char *stream = part == STDOUT_SENT ? "stdout" : "stderr";
    gint64 offset = call->state[part];
    g_autoptr(GBytes) piece = output_read(txn, job, stream, offset, PIECE_BYTES);
    size_t length;
    const char *bytes = g_bytes_get_data(piece, &length);
    if (job->progress || length == PIECE_BYTES)
        length = whole_characters(bytes, length);
    if (length == 0)
        return false;
    call->state[part] += (gint64)length;
    g_autofree char *base64 = g_base64_encode((const guchar *)bytes, length);
    json_auto_t *data = json_pack("{ss sI so ss}", "stream", stream, "offset", (json_int_t)offset,
                                  "text", text_to_json(bytes, length), "base64", base64);
    send_event(call, "output", data);
    return true;
}

void api_job_events(struct call *call, struct txn *txn)
{
    struct job job;
    if (call->runs == 0 && !read_place(call))
        return;
    if (!api_load_job(call, txn, &job)) {
        call->reply.stream_ended = true;
        return;
    }
    GString *text = call_stream(call, "text/event-stream");
    const json_t *history = json_object_get(job.document, "history");
    size_t states = json_array_size(history);
    bool ended = !job.progress;

    send_states(call, history, states - ended);
    bool more = send_output(call, txn, &job, STDOUT_SENT);
    more = send_output(call, txn, &job, STDERR_SENT) || more;
    if (ended && !more) {
        send_states(call, history, states);
        call->reply.stream_ended = true;
    } else if (!more) {
        if (text->len == 0 && txn->now_ms >= call->wake_ms)
            g_string_append(text, ":\n\n");
        call_wait_until(call, call->id, txn->now_ms + HEARTBEAT_MS);
    }
    api_watch_job(call, txn, job.document);
}
