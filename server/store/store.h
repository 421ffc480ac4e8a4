/*
 * The store holds all of the service's state, so nothing in memory can disagree with the disk.
 *
 * Work is a function that runs inside a transaction on one of the store's threads, and then a
 * callback on the loop. Writes run one after another on a single thread; those that arrived while
 * the last commit was on its way to the disk share the next one, and its fate.
 *
 * Daemons that share a database take turns to write, except in concurrent transactions, which run
 * side by side. To be safe in one, work removes nothing that others may be about to use, and
 * changes only rows that it has made, that its named locks cover, or that it has locked without
 * waiting (SKIP LOCKED, db_try_lock). Other changes go through deferred.h.
 */
#pragma once

#include "server/settings.h"
#include "server/store/db.h"

#include <uv.h>

struct store;

/* Announced when anything may have changed: after an outage, when announcements may have been lost.
 */
#define TOPIC_ALL "all"

/* Announced by a transaction that has set queue_changed. */
#define TOPIC_QUEUE "queue"

struct txn {
    struct db *db;
    const struct settings *settings;
    gint64 now_ms;
    bool concurrent;       /* other daemons may be writing; never so on SQLite */
    GTree *deferred;       /* see deferred.h */
    bool queue_changed;    /* something may be ready for dispatch */
    GPtrArray *afters;     /* see txn_after */
    GPtrArray *topics;     /* to announce after the commit */
    GPtrArray *dead_files; /* to remove after the commit */
};

typedef void store_work(struct txn *txn, void *data);
typedef void store_done(void *data, enum db_status status);

struct store_hooks {
    store_work *after_outage;  /* begins a write transaction if the last one failed */
    store_work *before_commit; /* ends each write transaction */

    /* On the loop, ahead of store_done. A foreign topic comes from another daemon. */
    void (*announce)(void *data, const char *topic, bool foreign);
    void *data;
};

/* The database of a state folder or a backup. Returns a new string. */
char *store_database_path(const char *state_dir);

struct store *store_open(uv_loop_t *loop, const struct settings *settings, struct store_hooks hooks,
                         GError **error);

/* Finishes what is queued, and frees the store on the loop's next turn. */
void store_close(struct store *store);

/* From any thread. done may be NULL. */
void store_read(struct store *store, store_work *work, store_done *done, void *data);
void store_write(struct store *store, store_work *work, store_done *done, void *data);

/* The same for work that is safe in a concurrent transaction that has these locks. */
void store_write_concurrent(struct store *store, const struct db_locks *locks, store_work *work,
                            store_done *done, void *data);

/* Calls done on the loop when this transaction has ended, ahead of its announcements. */
void txn_after(struct txn *txn, store_done *done, void *data);

/* Tells the loop, once this transaction has committed, that something about topic has changed. */
void txn_announce(struct txn *txn, const char *topic);

void txn_count(struct txn *txn, const char *name, gint64 amount);
gint64 txn_counter(struct txn *txn, const char *name);

/* The counter of what retention by size weighs. */
#define COUNTER_HELD_BYTES "held_bytes"
