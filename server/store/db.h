/*
 * One connection to the database, used by one thread.
 *
 * Rows come back as JSON objects, keyed by column, that the connection owns until db_release. The
 * first failure sticks: later statements do nothing and find nothing, and db_commit reports it. So
 * code inside a transaction checks no errors and frees no rows.
 */
#pragma once

#include "server/common.h"

enum db_status { DB_OK, DB_FULL, DB_FAILED };

struct db_value {
    enum { DB_INTEGER, DB_TEXT, DB_BYTES, DB_JSON } type;
    gint64 integer;   /* or the length of the bytes */
    const void *data; /* NULL is SQL's NULL */
};

#define INT(value) { DB_INTEGER, (value), "" }
#define TEXT(value)                                                                                \
    {                                                                                              \
        DB_TEXT, 0, (const char *)                                                                 \
        {                                                                                          \
            value                                                                                  \
        }                                                                                          \
    }
#define BYTES(data, length) { DB_BYTES, (length), (data) }
#define JSON(value)                                                                                \
    {                                                                                              \
        DB_JSON, 0, (const json_t *)                                                               \
        {                                                                                          \
            value                                                                                  \
        }                                                                                          \
    }

/* The values fill ?1, ?2 and so on. */
#define DB_VALUES(...)                                                                             \
    (const struct db_value[]){ INT(0), __VA_ARGS__ } + 1,                                          \
        sizeof((const struct db_value[]){ INT(0), __VA_ARGS__ }) / sizeof(struct db_value) - 1

/* Runs a statement, and gives its rows, its first row or NULL, or that row's one integer or 0. */
#define db_run(db, sql, ...) db_query(db, sql, DB_VALUES(__VA_ARGS__))
#define db_row(db, sql, ...) json_array_get(db_run(db, sql, __VA_ARGS__), 0)
#define db_integer(db, sql, ...) db_first_integer(db_row(db, sql, __VA_ARGS__))

struct db;

/* location is an SQLite file, or a URL for which db_is_shared holds. */
struct db *db_open(const char *location, GError **error);
bool db_is_shared(const char *location);
void db_close(struct db *db);
typedef struct db Db;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Db, db_close)

/* A writer is alone: on a shared database it waits until no other daemon writes. */
void db_begin(struct db *db, bool writes);

/* Commits, or rolls back after a failure. The connection is then ready for the next db_begin. */
enum db_status db_commit(struct db *db);

/* Fails the transaction for a reason outside the database. */
void db_fail(struct db *db, enum db_status status, const char *message);

/* The cause of the last failure. */
const char *db_message(const struct db *db);

json_t *db_query(struct db *db, const char *sql, const struct db_value *values, size_t count);
gint64 db_first_integer(json_t *row);

/* Runs several statements of a schema, in which SERIAL_KEY and BYTES name the engine's types. */
void db_script(struct db *db, const char *sql);

/* Consumes value, and keeps it until db_release. */
json_t *db_keep(struct db *db, json_t *value);

/* Parses a column of JSON text. The result is kept as by db_keep; NULL for SQL's NULL. */
json_t *db_parse(struct db *db, const json_t *row, const char *column);

void db_release(struct db *db);

/* Work that is best done between transactions, and that a commit otherwise does sooner or later. */
bool db_has_chores(const struct db *db);
void db_do_chores(struct db *db);

/* The rest is for a shared database. */

/* Named locks. Names share these few, so that a batch of any size fits in the server's table. */
#define DB_LOCKS 256
struct db_locks {
    bool wanted[DB_LOCKS];
};
void db_locks_add(struct db_locks *locks, const char *name);

/* Begins to write beside others that began so, once it has the locks. */
void db_begin_concurrent(struct db *db, const struct db_locks *locks);

/* Takes one more lock, unless that would mean waiting. */
bool db_try_lock(struct db *db, const char *name);

/* Sends message to every subscriber, on commit. */
void db_broadcast(struct db *db, const char *message);

/* Subscribes, outside a transaction, connecting again if need be. */
bool db_subscribe(struct db *db);

/* Waits for a new message. NULL if the subscription is lost, or once stop_fd is readable. */
char *db_receive(struct db *db, int stop_fd);
