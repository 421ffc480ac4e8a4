#include "server/http/body.h"

#include "api/bounds.h"
#include "server/http/form.h"

#include <errno.h>

#define MESSAGE_MAX_BYTES (64 * MIB)
#define MULTIPART_BUFFER_BYTES (32 * KIB)
#define QUICK_BYTES (8 * KIB)
#define ROOM_CHECK_BYTES (16 * MIB)

struct body {
    struct call *call;
    const struct route *route;
    gint64 received, limit;
    bool is_json;
    json_t *query; /* of a submission: pairs, since its fields may repeat */
    struct MHD_PostProcessor *multipart;
};

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static bool has_type(struct MHD_Connection *connection, const char *type)
{
    const char *given = header(connection, MHD_HTTP_HEADER_CONTENT_TYPE);
    return given && g_ascii_strncasecmp(given, type, strlen(type)) == 0;
}

gint64 body_declared_bytes(struct MHD_Connection *connection)
{
    if (header(connection, MHD_HTTP_HEADER_TRANSFER_ENCODING))
        return -1;
    const char *length = header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
    return length ? (gint64)MIN(g_ascii_strtoull(length, NULL, 10), G_MAXINT64) : 0;
}

static enum MHD_Result take_argument(void *data, enum MHD_ValueKind kind, const char *key,
                                     size_t key_size, const char *value, size_t value_size)
{
    (void)kind;
    struct body *body = data;
    value = value ? value : "";
    if (key_size == 0)
        return MHD_YES;
    if (body->query) {
        json_t *pair = json_array();
        json_array_append_new(pair, text_to_json(key, key_size));
        json_array_append_new(pair, json_stringn_nocheck(value, value_size));
        json_array_append_new(body->query, pair);
    } else if (route_check_field(body->route, body->call, key)) {
        json_object_set_new(body->call->fields, key, text_to_json(value, value_size));
    }
    return MHD_YES;
}

static enum MHD_Result take_piece(void *data, enum MHD_ValueKind kind, const char *key,
                                  const char *filename, const char *content_type,
                                  const char *encoding, const char *bytes, uint64_t offset,
                                  size_t length)
{
    (void)kind, (void)content_type, (void)encoding;
    form_add_piece(data, key, filename, bytes, offset, length);
    return MHD_YES;
}

static void begin_submission(struct body *body, struct MHD_Connection *connection)
{
    struct call *call = body->call;
    call->form = form_new(call->service->settings, body->route->body == BODY_BATCH);
    body->query = json_array();
    body->is_json = has_type(connection, "application/json");
    body->limit = body->is_json ? LIMIT_JSON_BYTES : LIMIT_SOURCE_BYTES;

    /* curl --data-binary labels raw C as a URL-encoded form, so only multipart is decoded. */
    if (!has_type(connection, MHD_HTTP_POST_ENCODING_MULTIPART_FORMDATA))
        return;
    body->limit = LIMIT_BLOB_BYTES;
    body->multipart =
        MHD_create_post_processor(connection, MULTIPART_BUFFER_BYTES, take_piece, call->form);
    if (!body->multipart)
        call_refuse(call, MHD_HTTP_BAD_REQUEST, "Content-Type", "names no usable boundary");
}

static bool check_size(struct body *body, gint64 bytes)
{
    return bytes <= body->limit ||
           call_refuse(body->call, MHD_HTTP_CONTENT_TOO_LARGE, NULL,
                       "the body is larger than this call's limit of %lld bytes",
                       (long long)body->limit);
}

/* The reserve is for agents, so that the jobs already accepted can finish. */
static bool check_room(struct body *body, gint64 bytes)
{
    struct call *call = body->call;
    bool adds_data = call->form || (body->route->body == BODY_BLOB && call->who.role != ROLE_AGENT);
    return !adds_data || spool_has_room(call->service->settings, bytes) ||
           call_refuse_full_disk(call);
}

struct body *body_begin(struct call *call, const struct route *route,
                        struct MHD_Connection *connection)
{
    struct body body = { .call = call, .route = route };
    switch (route->body) {
    case BODY_NONE:
        break;
    case BODY_FIELDS:
    case BODY_MESSAGE:
        body.is_json = true;
        body.limit = route->body == BODY_FIELDS ? LIMIT_FIELD_BYTES : MESSAGE_MAX_BYTES;
        break;
    case BODY_BLOB:
        body.limit = LIMIT_BLOB_BYTES;
        if (!text_is_sha256(call->id))
            call_refuse(call, MHD_HTTP_BAD_REQUEST, "sha256", "expected 64 lower-case hex digits");
        break;
    case BODY_JOB:
    case BODY_BATCH:
        begin_submission(&body, connection);
        break;
    }
    MHD_get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, take_argument, &body);

    gint64 declared = body_declared_bytes(connection);
    if (check_size(&body, declared))
        check_room(&body, MAX(declared, 0));
    if (route->body == BODY_NONE)
        return NULL;
    if (!body.multipart)
        call->upload = spool_new(call->service->settings);
    return g_memdup2(&body, sizeof body);
}

bool body_is_quick(const struct body *body, gint64 bytes)
{
    return body->route->body != BODY_BATCH && bytes <= QUICK_BYTES;
}

static void refuse_for_form(struct call *call)
{
    if (call->form && call->form->status != 0)
        call_refuse_spec(call, call->form->status, &call->form->error);
}

/* The query goes first, so that a fault in it is found before a long upload is stored. */
static void apply_query(struct body *body)
{
    json_auto_t *query = g_steal_pointer(&body->query);
    size_t i;
    json_t *pair;
    json_array_foreach(query, i, pair) {
        const json_t *value = json_array_get(pair, 1);
        form_add_text(body->call->form, json_string_value(json_array_get(pair, 0)),
                      json_string_value(value), json_string_length(value));
    }
    refuse_for_form(body->call);
}

static void refuse_multipart(struct call *call)
{
    form_fail(call->form, MHD_HTTP_BAD_REQUEST, "", "the multipart body is malformed or cut short");
}

void body_feed(struct body *body, const char *bytes, size_t length)
{
    struct call *call = body->call;
    apply_query(body);
    gint64 before = body->received;
    body->received += (gint64)length;
    if (call->reply.status != 0 || length == 0 || !check_size(body, body->received) ||
        (before / ROOM_CHECK_BYTES != body->received / ROOM_CHECK_BYTES && !check_room(body, 0)))
        return;
    if (!body->multipart)
        spool_write(call->upload, bytes, length);
    else if (MHD_post_process(body->multipart, bytes, length) != MHD_YES)
        refuse_multipart(call);
    refuse_for_form(call);
}

static bool is_shallow(json_t *value, int depth_left)
{
    if (!json_is_array(value) && !json_is_object(value))
        return true;
    if (depth_left == 0)
        return false;
    size_t i;
    const char *key;
    json_t *member;
    json_array_foreach(value, i, member)
        if (!is_shallow(member, depth_left - 1))
            return false;
    json_object_foreach(value, key, member)
        if (!is_shallow(member, depth_left - 1))
            return false;
    return true;
}

static json_t *parse_object(struct call *call, GBytes *bytes)
{
    json_error_t error;
    json_auto_t *value = json_loadb(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
                                    JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &error);
    if (!value)
        call_refuse(call, MHD_HTTP_BAD_REQUEST, NULL,
                    "the body is not JSON: %s (line %d, column %d)", error.text, error.line,
                    error.column);
    else if (!json_is_object(value))
        call_refuse(call, MHD_HTTP_BAD_REQUEST, NULL, "the body must be a JSON object");
    else if (!is_shallow(value, LIMIT_JSON_DEPTH))
        call_refuse(call, MHD_HTTP_BAD_REQUEST, NULL, "the JSON is nested more than %d deep",
                    LIMIT_JSON_DEPTH);
    else
        return json_incref(value);
    return NULL;
}

/* No C file starts with a brace, so JSON is recognized without its Content-Type. */
static bool looks_like_json(GBytes *bytes)
{
    size_t size;
    const char *text = g_bytes_get_data(bytes, &size);
    size_t i = 0;
    while (i < size && g_ascii_isspace(text[i]))
        i++;
    return i < size && text[i] == '{' && size <= LIMIT_JSON_BYTES;
}

static void finish_upload(struct body *body)
{
    struct call *call = body->call;
    int error = spool_seal(call->upload);
    g_autoptr(GBytes) bytes = error ? NULL : spool_contents(call->upload);
    if (error == ENOSPC)
        call_refuse_full_disk(call);
    else if (!bytes)
        call_refuse(call, MHD_HTTP_SERVICE_UNAVAILABLE, NULL, "cannot keep the body: %s",
                    g_strerror(error ? error : errno));
    if (!bytes || body->route->body == BODY_BLOB || call->upload->bytes == 0)
        return;
    if (!body->is_json && !looks_like_json(bytes)) {
        form_add_body(call->form, g_steal_pointer(&call->upload));
        return;
    }

    json_auto_t *object = parse_object(call, bytes);
    if (call->form) {
        form_add_json(call->form, object);
        return;
    }
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
        if (body->route->body == BODY_MESSAGE || route_check_field(body->route, call, key))
            json_object_set(call->fields, key, value);
}

static void publish(struct call *call, struct spool *spool)
{
    g_autoptr(GError) error = NULL;
    if (call->reply.status != 0 || spool_publish(spool, &error))
        return;
    g_printerr("weftd: %s\n", error->message);
    call_refuse(call, MHD_HTTP_SERVICE_UNAVAILABLE, NULL, "the file store failed; try again");
}

void body_finish(struct body *body)
{
    struct call *call = body->call;
    if (call->reply.status != 0)
        return;
    if (!body->multipart)
        finish_upload(body);
    else if (MHD_destroy_post_processor(g_steal_pointer(&body->multipart)) != MHD_YES)
        refuse_multipart(call);

    if (call->form && form_finish(call->form) && call->form->wait)
        set_text(call->fields, "wait", call->form->wait);
    refuse_for_form(call);
    for (guint i = 0; call->form && i < call->form->uploads->len; i++)
        publish(call, call->form->uploads->pdata[i]);
    if (body->route->body == BODY_BLOB)
        publish(call, call->upload);
}

void body_free(struct body *body)
{
    if (!body)
        return;
    if (body->multipart)
        MHD_destroy_post_processor(body->multipart);
    json_decref(body->query);
    g_free(body);
}
