#include "server/store/db_engine.h"

#include <errno.h>
#include <sqlite3.h>
#include <sys/stat.h>

#define BUSY_TIMEOUT_MS 10000
/* Lengths of the log at which it is copied to the database: in a pause, and at any rate. */
#define LOG_LONG_PAGES 1000
#define LOG_MAX_PAGES 4000

struct connection {
    sqlite3 *handle;
    GHashTable *statements; /* prepared, by their text */
    int log_pages;
};

static void report(struct db *db, const struct connection *connection)
{
    sqlite3 *handle = connection->handle;
    bool full = sqlite3_errcode(handle) == SQLITE_FULL ||
                (sqlite3_errcode(handle) == SQLITE_IOERR && sqlite3_system_errno(handle) == ENOSPC);
    db_fail(db, full ? DB_FULL : DB_FAILED, sqlite3_errmsg(handle));
}

static void run_script(struct db *db, void *data, const char *sql)
{
    struct connection *connection = data;
    if (sqlite3_exec(connection->handle, sql, NULL, NULL, NULL) != SQLITE_OK)
        report(db, connection);
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

static bool log_is_long(const void *data)
{
    const struct connection *connection = data;
    return connection->log_pages >= LOG_LONG_PAGES;
}

/* A failure loses nothing, and the next commit leads to another try. */
static void checkpoint(void *data)
{
    struct connection *connection = data;
    sqlite3_wal_checkpoint(connection->handle, NULL);
    connection->log_pages = 0;
}

static int on_commit(void *data, G_GNUC_UNUSED sqlite3 *handle, G_GNUC_UNUSED const char *name,
                     int log_pages)
{
    struct connection *connection = data;
    connection->log_pages = log_pages;
    if (log_pages >= LOG_MAX_PAGES)
        checkpoint(connection);
    return SQLITE_OK;
}

static void *open_file(struct db *db, const char *path)
{
    struct connection *connection = g_new0(struct connection, 1);
    connection->statements = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, finalize);
    mknod(path, S_IFREG | 0600, 0); /* SQLite would make it readable by all */
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(path, &connection->handle, flags, NULL) != SQLITE_OK) {
        report(db, connection);
        return connection;
    }
    sqlite3_wal_hook(connection->handle, on_commit, connection);
    sqlite3_busy_timeout(connection->handle, BUSY_TIMEOUT_MS);
    run_script(db, connection,
               "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
               "PRAGMA cache_size = -8192; PRAGMA temp_store = MEMORY;"
               "PRAGMA journal_size_limit = 67108864");
    return connection;
}

static void close_file(void *data)
{
    struct connection *connection = data;
    g_hash_table_unref(connection->statements);
    sqlite3_close(connection->handle);
    g_free(connection);
}

static void begin(struct db *db, void *connection, bool writes)
{
    (void)connection;
    db_run(db, writes ? "BEGIN IMMEDIATE" : "BEGIN");
}

static void rollback(void *data)
{
    struct connection *connection = data;
    sqlite3_exec(connection->handle, "ROLLBACK", NULL, NULL, NULL);
}

static int bind(sqlite3_stmt *statement, int index, const struct db_value *value)
{
    if (!value->data)
        return sqlite3_bind_null(statement, index);
    if (value->type == DB_INTEGER)
        return sqlite3_bind_int64(statement, index, value->integer);
    if (value->type == DB_BYTES)
        return sqlite3_bind_blob64(statement, index, value->data, value->integer, SQLITE_STATIC);
    return sqlite3_bind_text64(statement, index, value->data, value->integer, SQLITE_STATIC,
                               SQLITE_UTF8);
}

static json_t *read_column(sqlite3_stmt *statement, int column)
{
    int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_NULL)
        return json_null();
    if (type == SQLITE_INTEGER)
        return json_integer(sqlite3_column_int64(statement, column));
    const char *bytes = sqlite3_column_blob(statement, column);
    return json_stringn_nocheck(bytes ? bytes : "", sqlite3_column_bytes(statement, column));
}

static void query(struct db *db, void *data, const char *sql, const struct db_value *values,
                  size_t count, json_t *rows)
{
    struct connection *connection = data;
    sqlite3_stmt *statement = g_hash_table_lookup(connection->statements, sql);
    if (!statement) {
        if (sqlite3_prepare_v3(connection->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement,
                               NULL) != SQLITE_OK) {
            report(db, connection);
            return;
        }
        g_hash_table_insert(connection->statements, g_strdup(sql), statement);
    }

    int result = SQLITE_OK;
    for (size_t i = 0; i < count && result == SQLITE_OK; i++)
        result = bind(statement, (int)i + 1, &values[i]);
    if (result == SQLITE_OK) {
        while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
            json_t *row = json_object();
            for (int i = 0; i < sqlite3_column_count(statement); i++)
                json_object_set_new_nocheck(row, sqlite3_column_name(statement, i),
                                            read_column(statement, i));
            json_array_append_new(rows, row);
        }
    }
    if (result != SQLITE_DONE)
        report(db, connection);
    sqlite3_reset(statement);
}

const struct db_engine db_sqlite = {
    .serial_key = "INTEGER PRIMARY KEY AUTOINCREMENT",
    .bytes = "BLOB",
    .open = open_file,
    .close = close_file,
    .begin = begin,
    .rollback = rollback,
    .script = run_script,
    .query = query,
    .has_chores = log_is_long,
    .do_chores = checkpoint,
};
