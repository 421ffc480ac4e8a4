/*
 * A request as its handler sees it.
 *
 * A handler is a plain function inside a store transaction. It either replies, or names a topic to
 * wait for, and is then run again when that is announced or its time is up. Its reply is sent only
 * once the transaction has committed. It never touches the connection.
 */
#pragma once

#include "api/spec.h"
#include "server/http/access.h"
#include "server/service.h"

struct call;
typedef void call_handler(struct call *call, struct txn *txn);

enum call_mode {
    READS,
    WRITES,
    WRITES_CONCURRENTLY, /* under the locks of call_locks; store.h has the rules */
};

struct reply {
    unsigned status; /* 0 while there is none */
    const char *content_type;
    GString *text;
    int fd;                /* or -1; sent from offset in place of text */
    gint64 offset, length; /* a stream's length is 0 if it is not known */
    json_t *headers;
    bool streams;          /* the handler runs again whenever text has been sent */
    bool stream_ended;     /* nothing follows text */
    char *cacheable_scope; /* the reply will never change, and this scope may see it */
};

struct call {
    struct service *service;
    struct identity who;
    char address[64];
    char *id;       /* the path's first parameter */
    char *name;     /* its second */
    json_t *fields; /* from the query and a JSON body */
    char *retry_key, *range, *last_event_id;
    struct spool *upload; /* a body that was taken as it came */
    struct form *form;

    gint64 started_ms;
    gint64 deadline_ms; /* of wait= */
    bool cut_short;     /* the client has left, or the daemon is stopping */

    call_handler *handler;
    enum call_mode mode;
    unsigned runs;   /* of this handler before this one */
    gint64 state[4]; /* the handler's own, between runs */
    char *topic;
    gint64 wake_ms;
    struct reply reply;
};

void call_init(struct call *call, struct service *service);
void call_clear(struct call *call);

/* Forgets a reply that was not sent. */
void call_reset_reply(struct call *call);

/* Consumes body. */
void call_reply(struct call *call, unsigned status, json_t *body);
void call_reply_text(struct call *call, unsigned status, const char *content_type,
                     const char *text);

void call_reply_empty(struct call *call);

/* Starts a reply with the part of size bytes that the Range header asks for, or refuses. */
bool call_reply_range(struct call *call, const char *content_type, gint64 size);

/* Consumes fd, and honours the Range header. */
void call_reply_file(struct call *call, const char *content_type, int fd);

/* Starts or continues a streamed reply, and returns the text to append to. */
GString *call_stream(struct call *call, const char *content_type);

void call_header(struct call *call, const char *name, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Returns a new problem+json object. field is NULL or empty where none is at fault. */
json_t *problem_new(unsigned status, const char *field, const char *detail);

/* These three reply with a problem, and return false. */
bool call_refuse(struct call *call, unsigned status, const char *field, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
bool call_refuse_spec(struct call *call, unsigned status, const struct spec_error *error);
bool call_refuse_full_disk(struct call *call);

/* Whether the caller is the owner or an administrator; refuses the call if not. */
bool call_may_change(struct call *call, const char *owner);

/* Returns the new `next` of a page of limit rows, from a query by seq that asked for one more. */
json_t *call_next_cursor(const json_t *rows, gint64 limit);

/* Asks to be run again on topic, or at wake_ms. */
void call_wait_until(struct call *call, const char *topic, gint64 wake_ms);

/* Waits for topic within wait=, or returns false because that time is over. */
bool call_wait(struct call *call, const struct txn *txn, const char *topic);

/* Goes on with another handler, in a reading transaction, once this one has committed. */
void call_continue(struct call *call, call_handler *handler);

/* Locks for the path's first parameter, for a caller who is not an agent, and for each upload. */
struct db_locks call_locks(const struct call *call);

/* In a concurrent transaction, asks to be run again in one that is alone, and returns true. */
bool call_retry_alone(struct call *call, const struct txn *txn);

/* Each reads an optional field, and leaves *value alone if it is absent. False after a refusal. */
bool call_number(struct call *call, const char *field, double least, double most, double *value);
bool call_integer(struct call *call, const char *field, gint64 least, gint64 most, gint64 *value);
bool call_boolean(struct call *call, const char *field, gint64 *value);
bool call_text(struct call *call, const char *field, const char **value);
bool call_choice(struct call *call, const char *field, const char *const *choices,
                 const char **value);

/* Reads `wait` into deadline_ms. */
bool call_read_wait(struct call *call);

/* Adds to the audit log. detail may be NULL. */
void call_audit(struct call *call, struct txn *txn, const char *action, const char *subject,
                const char *detail);
