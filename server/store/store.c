#include "server/store/store.h"

#include "server/store/deferred.h"
#include "server/store/schema.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define READERS 3
#define BATCH_MAX 256
#define NAME_LENGTH 12
#define RESUBSCRIBE_MS 200
/* Longer than a short job takes, so that chores do not fall between its two commits. */
#define PAUSE_US 5000

/* Work on its way to a thread, or back to the loop. One with a topic is an announcement. */
struct item {
    store_work *work;
    store_done *done;
    void *data;
    bool concurrent;
    struct db_locks locks;
    enum db_status status;
    char *topic;
    bool foreign;
};

struct lane {
    struct store *store;
    struct db *db;
    bool writes;
    bool failed; /* its last transaction */
    GAsyncQueue *items;
    GThread *thread;
};

struct store {
    const struct settings *settings;
    struct store_hooks hooks;
    GAsyncQueue *reads, *writes, *finished;
    struct lane lanes[1 + READERS];
    uv_async_t wake;

    /* For a shared database. */
    char *name; /* starts this daemon's broadcasts, so that it can pass over them */
    struct db *subscriber;
    GThread *subscription;
    int stop_fd;
};

static struct item stop_item;

char *store_database_path(const char *state_dir)
{
    return g_build_filename(state_dir, "weft.db", NULL);
}

static void deliver(uv_async_t *wake)
{
    struct store *store = wake->data;
    for (struct item *item; (item = g_async_queue_try_pop(store->finished));) {
        if (item->topic)
            store->hooks.announce(store->hooks.data, item->topic, item->foreign);
        else if (item->done)
            item->done(item->data, item->status);
        g_free(item->topic);
        g_free(item);
    }
}

static void announce(struct store *store, const char *topic, bool foreign)
{
    struct item *item = g_new0(struct item, 1);
    item->topic = g_strdup(topic);
    item->foreign = foreign;
    g_async_queue_push(store->finished, item);
}

static void finish(struct store *store, const GPtrArray *items, enum db_status status)
{
    for (guint i = 0; i < items->len; i++) {
        ((struct item *)items->pdata[i])->status = status;
        g_async_queue_push(store->finished, items->pdata[i]);
    }
}

/* Adds the next write that is waiting to a batch, if it may join. */
static bool extend(struct lane *lane, GPtrArray *batch, bool concurrent)
{
    struct item *item =
        lane->writes && batch->len < BATCH_MAX ? g_async_queue_try_pop(lane->items) : NULL;
    bool joins = item && item != &stop_item && (item->concurrent || !concurrent);
    if (joins)
        g_ptr_array_add(batch, item);
    else if (item)
        g_async_queue_push_front(lane->items, item);
    return joins;
}

/* The batch is fixed first, since all of its locks are taken at the start. */
static void begin_concurrent(struct lane *lane, GPtrArray *batch)
{
    struct db_locks locks = { 0 };
    for (guint i = 0; i < batch->len || extend(lane, batch, true); i++)
        for (unsigned lock = 0; lock < DB_LOCKS; lock++)
            locks.wanted[lock] |= ((struct item *)batch->pdata[i])->locks.wanted[lock];
    db_begin_concurrent(lane->db, &locks);
}

/* Runs first and, when writing, whatever else is waiting. */
static void transact(struct lane *lane, struct item *first)
{
    struct store *store = lane->store;
    g_autoptr(GPtrArray) batch = g_ptr_array_new();
    g_autoptr(GPtrArray) afters = g_ptr_array_new();
    g_autoptr(GPtrArray) topics = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) dead_files = g_ptr_array_new_with_free_func(g_free);
    struct txn txn = { .db = lane->db,
                       .settings = store->settings,
                       .concurrent = first->concurrent && store->subscriber && !lane->failed,
                       .afters = afters,
                       .topics = topics,
                       .dead_files = dead_files };

    g_ptr_array_add(batch, first);
    if (txn.concurrent)
        begin_concurrent(lane, batch);
    else
        db_begin(txn.db, lane->writes);
    txn.now_ms = clock_now_ms();
    if (lane->writes && lane->failed)
        store->hooks.after_outage(&txn, store->hooks.data);
    for (guint i = 0; i < batch->len || (!txn.concurrent && extend(lane, batch, false)); i++) {
        const struct item *item = batch->pdata[i];
        txn.now_ms = clock_now_ms();
        item->work(&txn, item->data);
        db_release(txn.db);
    }
    if (lane->writes)
        store->hooks.before_commit(&txn, store->hooks.data);
    deferred_apply_all(&txn);
    if (txn.queue_changed)
        txn_announce(&txn, TOPIC_QUEUE);
    for (guint i = 0; store->subscriber && i < topics->len; i++) {
        g_autofree char *message = g_strconcat(store->name, topics->pdata[i], NULL);
        db_broadcast(txn.db, message);
    }
    enum db_status status = db_commit(txn.db);
    db_release(txn.db);

    if (status != DB_OK && !lane->failed)
        g_printerr("weftd: a transaction failed: %s\n", db_message(txn.db));
    lane->failed = status != DB_OK;
    finish(store, afters, status);
    for (guint i = 0; status == DB_OK && i < topics->len; i++)
        announce(store, topics->pdata[i], false);
    finish(store, batch, status);
    uv_async_send(&store->wake);
    for (guint i = 0; status == DB_OK && i < dead_files->len; i++)
        unlink(dead_files->pdata[i]);
}

static struct item *next_item(struct lane *lane)
{
    if (db_has_chores(lane->db)) {
        struct item *item = g_async_queue_timeout_pop(lane->items, PAUSE_US);
        if (item)
            return item;
        db_do_chores(lane->db);
    }
    return g_async_queue_pop(lane->items);
}

static void *serve(void *data)
{
    struct lane *lane = data;
    for (struct item *item; (item = next_item(lane)) != &stop_item;)
        transact(lane, item);
    return NULL;
}

static void *follow_others(void *data)
{
    struct store *store = data;
    struct pollfd stop = { .fd = store->stop_fd, .events = POLLIN };
    do {
        if (!db_subscribe(store->subscriber))
            continue;
        announce(store, TOPIC_ALL, true);
        uv_async_send(&store->wake);
        for (char *message; (message = db_receive(store->subscriber, stop.fd)); g_free(message)) {
            if (strlen(message) <= NAME_LENGTH || g_str_has_prefix(message, store->name))
                continue;
            announce(store, message + NAME_LENGTH, true);
            uv_async_send(&store->wake);
        }
    } while (poll(&stop, 1, RESUBSCRIBE_MS) <= 0);
    return NULL;
}

static void store_free(struct store *store)
{
    g_free(store->name);
    db_close(store->subscriber);
    descriptor_close(&store->stop_fd);
    for (size_t i = 0; i < G_N_ELEMENTS(store->lanes); i++)
        db_close(store->lanes[i].db);
    g_async_queue_unref(store->reads);
    g_async_queue_unref(store->writes);
    g_async_queue_unref(store->finished);
    g_free(store);
}

struct store *store_open(uv_loop_t *loop, const struct settings *settings, struct store_hooks hooks,
                         GError **error)
{
    struct store *store = g_new0(struct store, 1);
    store->settings = settings;
    store->hooks = hooks;
    store->reads = g_async_queue_new();
    store->writes = g_async_queue_new();
    store->finished = g_async_queue_new();

    store->name = random_hex(NAME_LENGTH);
    store->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (settings->database && !(store->subscriber = db_open(settings->database, error))) {
        store_free(store);
        return NULL;
    }

    g_autofree char *location = settings->database ? g_strdup(settings->database)
                                                   : store_database_path(settings->state_dir);
    for (size_t i = 0; i < G_N_ELEMENTS(store->lanes); i++) {
        struct lane *lane = &store->lanes[i];
        *lane = (struct lane){ .store = store,
                               .db = db_open(location, error),
                               .writes = i == 0,
                               .items = i == 0 ? store->writes : store->reads };
        if (!lane->db || (lane->writes && !schema_migrate(lane->db, schema_steps, error))) {
            store_free(store);
            return NULL;
        }
    }
    uv_async_init(loop, &store->wake, deliver);
    store->wake.data = store;
    for (size_t i = 0; i < G_N_ELEMENTS(store->lanes); i++)
        store->lanes[i].thread = g_thread_new("store", serve, &store->lanes[i]);
    if (store->subscriber)
        store->subscription = g_thread_new("store", follow_others, store);
    return store;
}

static void closed(uv_handle_t *wake)
{
    store_free(wake->data);
}

void store_close(struct store *store)
{
    eventfd_write(store->stop_fd, 1);
    if (store->subscription)
        g_thread_join(store->subscription);
    for (size_t i = 0; i < G_N_ELEMENTS(store->lanes); i++)
        g_async_queue_push(store->lanes[i].items, &stop_item);
    for (size_t i = 0; i < G_N_ELEMENTS(store->lanes); i++)
        g_thread_join(store->lanes[i].thread);

    /* Work that a callback asks for now is dropped, but its owner still hears of it. */
    do {
        deliver(&store->wake);
        for (struct item *item; (item = g_async_queue_try_pop(store->writes)) ||
                                (item = g_async_queue_try_pop(store->reads));)
            g_async_queue_push(store->finished, item);
    } while (g_async_queue_length(store->finished) > 0);
    uv_close((uv_handle_t *)&store->wake, closed);
}

static void enqueue(GAsyncQueue *items, store_work *work, store_done *done, void *data)
{
    struct item item = { .work = work, .done = done, .data = data, .status = DB_FAILED };
    g_async_queue_push(items, g_memdup2(&item, sizeof item));
}

void store_read(struct store *store, store_work *work, store_done *done, void *data)
{
    enqueue(store->reads, work, done, data);
}

void store_write(struct store *store, store_work *work, store_done *done, void *data)
{
    enqueue(store->writes, work, done, data);
}

void store_write_concurrent(struct store *store, const struct db_locks *locks, store_work *work,
                            store_done *done, void *data)
{
    struct item item = {
        work, done, data, .concurrent = true, .locks = *locks, .status = DB_FAILED
    };
    g_async_queue_push(store->writes, g_memdup2(&item, sizeof item));
}

void txn_after(struct txn *txn, store_done *done, void *data)
{
    struct item item = { .done = done, .data = data };
    g_ptr_array_add(txn->afters, g_memdup2(&item, sizeof item));
}

void txn_announce(struct txn *txn, const char *topic)
{
    g_ptr_array_add(txn->topics, g_strdup(topic));
}

static void add_to_counter(struct txn *txn, const char *name, gint64 amount)
{
    db_run(txn->db,
           "INSERT INTO counters VALUES (?1, ?2) ON CONFLICT (name)"
           " DO UPDATE SET value = counters.value + ?2",
           TEXT(name), INT(amount));
}

void txn_count(struct txn *txn, const char *name, gint64 amount)
{
    static const struct row_change change = { "counters", add_to_counter, false };
    deferred_add(txn, &change, name, amount);
}

gint64 txn_counter(struct txn *txn, const char *name)
{
    return db_integer(txn->db, "SELECT value FROM counters WHERE name = ?1", TEXT(name));
}
