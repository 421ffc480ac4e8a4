/* What db.c needs from a database engine. Each function reports trouble through db_fail. */
#pragma once

#include "server/store/db.h"

#define DB_VALUES_MAX 16

struct db_engine {
    const char *serial_key; /* the type of a primary key that counts up by itself */
    const char *bytes;

    /* Returns the connection, to be closed even after a failure. */
    void *(*open)(struct db *db, const char *location);
    void (*close)(void *connection);
    void (*begin)(struct db *db, void *connection, bool writes);
    void (*rollback)(void *connection);
    void (*script)(struct db *db, void *connection, const char *sql);

    /* Appends to rows. No value is DB_JSON, and text has its length. */
    void (*query)(struct db *db, void *connection, const char *sql, const struct db_value *values,
                  size_t count, json_t *rows);

    /* Only where the connection keeps the database's files in order itself. */
    bool (*has_chores)(const void *connection);
    void (*do_chores)(void *connection);

    /* Only where daemons can share the database. */
    void (*begin_concurrent)(struct db *db, void *connection, const struct db_locks *locks);
    bool (*try_lock)(struct db *db, unsigned lock);
    void (*broadcast)(struct db *db, const char *message);
    void (*subscribe)(struct db *db, void *connection);
    char *(*receive)(void *connection, int stop_fd);
};

extern const struct db_engine db_sqlite, db_postgres;
