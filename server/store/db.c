#include "server/store/db_engine.h"

#include <string.h>

struct db {
    const struct db_engine *engine;
    void *connection;
    enum db_status status;
    char *message;
    json_t *kept;
};

bool db_is_shared(const char *location)
{
    return g_str_has_prefix(location, "postgresql://") || g_str_has_prefix(location, "postgres://");
}

struct db *db_open(const char *location, GError **error)
{
    g_autoptr(Db) db = g_new0(struct db, 1);
    db->engine = db_is_shared(location) ? &db_postgres : &db_sqlite;
    db->kept = json_array();
    db->connection = db->engine->open(db, location);
    if (db->status != DB_OK) {
        fail_with(error, "cannot open the database: %s", db->message);
        return NULL;
    }
    return g_steal_pointer(&db);
}

void db_close(struct db *db)
{
    if (!db)
        return;
    db->engine->close(db->connection);
    json_decref(db->kept);
    g_free(db->message);
    g_free(db);
}

void db_fail(struct db *db, enum db_status status, const char *message)
{
    if (db->status != DB_OK)
        return;
    db->status = status;
    g_free(db->message);
    db->message = g_strchomp(g_strdup(message));
}

const char *db_message(const struct db *db)
{
    return db->message;
}

void db_begin(struct db *db, bool writes)
{
    db->engine->begin(db, db->connection, writes);
}

enum db_status db_commit(struct db *db)
{
    db_run(db, "COMMIT");
    enum db_status status = db->status;
    if (status != DB_OK)
        db->engine->rollback(db->connection);
    db->status = DB_OK;
    return status;
}

json_t *db_query(struct db *db, const char *sql, const struct db_value *values, size_t count)
{
    json_t *rows = db_keep(db, json_array());
    if (db->status != DB_OK)
        return rows;

    g_assert(count <= DB_VALUES_MAX);
    struct db_value plain[DB_VALUES_MAX];
    char *dumps[DB_VALUES_MAX] = { 0 };
    for (size_t i = 0; i < count; i++) {
        plain[i] = values[i];
        if (plain[i].type == DB_JSON) {
            plain[i].type = DB_TEXT;
            plain[i].data = dumps[i] = values[i].data ? dump(values[i].data) : NULL;
        }
        if (plain[i].type == DB_TEXT && plain[i].data)
            plain[i].integer = (gint64)strlen(plain[i].data);
    }
    db->engine->query(db, db->connection, sql, plain, count, rows);
    for (size_t i = 0; i < count; i++)
        g_free(dumps[i]);
    return rows;
}

gint64 db_first_integer(json_t *row)
{
    return json_integer_value(json_object_iter_value(json_object_iter(row)));
}

void db_script(struct db *db, const char *sql)
{
    g_autoptr(GString) text = g_string_new(sql);
    g_string_replace(text, "SERIAL_KEY", db->engine->serial_key, 0);
    g_string_replace(text, "BYTES", db->engine->bytes, 0);
    if (db->status == DB_OK)
        db->engine->script(db, db->connection, text->str);
}

json_t *db_keep(struct db *db, json_t *value)
{
    json_array_append_new(db->kept, value);
    return value;
}

json_t *db_parse(struct db *db, const json_t *row, const char *column)
{
    const json_t *text = json_object_get(row, column);
    if (!json_is_string(text))
        return NULL;
    return db_keep(
        db, json_loadb(json_string_value(text), json_string_length(text), JSON_ALLOW_NUL, NULL));
}

void db_release(struct db *db)
{
    json_array_clear(db->kept);
}

bool db_has_chores(const struct db *db)
{
    return db->engine->has_chores && db->engine->has_chores(db->connection);
}

void db_do_chores(struct db *db)
{
    db->engine->do_chores(db->connection);
}

static unsigned lock_of(const char *name)
{
    return g_str_hash(name) % DB_LOCKS;
}

void db_locks_add(struct db_locks *locks, const char *name)
{
    locks->wanted[lock_of(name)] = true;
}

void db_begin_concurrent(struct db *db, const struct db_locks *locks)
{
    db->engine->begin_concurrent(db, db->connection, locks);
}

bool db_try_lock(struct db *db, const char *name)
{
    return db->engine->try_lock(db, lock_of(name));
}

void db_broadcast(struct db *db, const char *message)
{
    db->engine->broadcast(db, message);
}

bool db_subscribe(struct db *db)
{
    db->status = DB_OK;
    db->engine->subscribe(db, db->connection);
    return db->status == DB_OK;
}

char *db_receive(struct db *db, int stop_fd)
{
    return db->engine->receive(db->connection, stop_fd);
}
