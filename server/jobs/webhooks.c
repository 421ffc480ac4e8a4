#include "server/jobs/webhooks.h"

#include <curl/curl.h>
#include <stdatomic.h>

#define SENDERS 8
#define TIMEOUT_MS (10 * SECOND_MS)
#define ATTEMPTS_MAX 9 /* 1, 4, 16 seconds apart and so on: six hours in all */

struct webhooks {
    struct store *store;
    const struct settings *settings;
    GThreadPool *senders; /* NULL once stopped */
    atomic_bool stopping;
    bool claiming;
    int sending;
    json_t *claimed; /* from the store's thread to the loop */
    int wanted;      /* from the loop to the store's thread */
};

struct delivery {
    struct webhooks *webhooks;
    json_t *row;
    bool delivered;
};

/* The URL is read by the parser that will connect to it, so the two cannot disagree. */
bool webhooks_allowed(const struct settings *settings, const char *url)
{
    CURLU *parts = curl_url();
    char *host = NULL, *port = NULL, *usual_port = NULL;
    bool allowed = false;
    if (curl_url_set(parts, CURLUPART_URL, url, 0) == CURLUE_OK &&
        curl_url_get(parts, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
        curl_url_get(parts, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) == CURLUE_OK) {
        bool is_usual =
            curl_url_get(parts, CURLUPART_PORT, &usual_port, CURLU_NO_DEFAULT_PORT) != CURLUE_OK;
        g_autofree char *with_port = g_strconcat(host, ":", port, NULL);
        for (char **listed = settings->webhook_hosts; listed && *listed; listed++)
            allowed = allowed || g_ascii_strcasecmp(*listed, with_port) == 0 ||
                      (is_usual && g_ascii_strcasecmp(*listed, host) == 0);
    }
    curl_free(host);
    curl_free(port);
    curl_free(usual_port);
    curl_url_cleanup(parts);
    return allowed;
}

void webhooks_schedule(struct txn *txn, const struct job *job, const json_t *summary)
{
    db_run(txn->db,
           "INSERT INTO webhooks (job, owner, url, due_ms, body) VALUES (?1, ?2, ?3, ?4, ?5)",
           TEXT(job->id), TEXT(job->owner), TEXT(get_text(job->spec, "webhook")), INT(txn->now_ms),
           JSON(summary));
    txn_announce(txn, TOPIC_WEBHOOKS);
}

static size_t discard(const char *bytes, size_t size, size_t count, void *data)
{
    (void)bytes, (void)data;
    return size * count;
}

static int should_abort(void *data, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    return ((struct webhooks *)data)->stopping;
}

static bool post(struct webhooks *webhooks, const json_t *row)
{
    const char *body = get_text(row, "body"), *secret = get_text(row, "secret");
    long long now_s = clock_now_ms() / SECOND_MS;
    g_autofree char *signed_text = g_strdup_printf("%lld.%s", now_s, body);
    g_autofree char *signature = g_compute_hmac_for_string(
        G_CHECKSUM_SHA256, (const guchar *)secret, strlen(secret), signed_text, -1);
    g_autofree char *header = g_strdup_printf("Weft-Signature: t=%lld,v1=%s", now_s, signature);
    struct curl_slist *headers =
        curl_slist_append(curl_slist_append(NULL, header), "Content-Type: application/json");

    /* Redirects are not followed: they could lead to a host that is not listed. */
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, get_text(row, "url"));
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "weftd/" WEFT_VERSION);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)TIMEOUT_MS);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, should_abort);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, webhooks);
    long status = 0;
    if (curl_easy_perform(curl) == CURLE_OK)
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    return status / 100 == 2;
}

static void record(struct txn *txn, void *data)
{
    const struct delivery *delivery = data;
    const char *job = get_text(delivery->row, "job");
    gint64 attempts = get_int(delivery->row, "attempts");
    if (!delivery->delivered && attempts < ATTEMPTS_MAX) {
        db_run(txn->db, "UPDATE webhooks SET due_ms = ?2 WHERE job = ?1", TEXT(job),
               INT(txn->now_ms + (SECOND_MS << (2 * (attempts - 1)))));
        return;
    }
    db_run(txn->db, "DELETE FROM webhooks WHERE job = ?1", TEXT(job));
    txn_count(txn, delivery->delivered ? "webhooks_delivered" : "webhooks_dropped", 1);
}

static void recorded(void *data, enum db_status status)
{
    (void)status; /* the claim runs out, and the delivery is tried again */
    struct delivery *delivery = data;
    delivery->webhooks->sending--;
    webhooks_send_due(delivery->webhooks);
    json_decref(delivery->row);
    g_free(delivery);
}

static void deliver(void *data, void *pool_data)
{
    struct delivery *delivery = data;
    struct webhooks *webhooks = pool_data;
    delivery->delivered = webhooks_allowed(webhooks->settings, get_text(delivery->row, "url")) &&
                          post(webhooks, delivery->row);
    store_write(webhooks->store, record, recorded, delivery);
}

static void claim(struct txn *txn, void *data)
{
    struct webhooks *webhooks = data;
    webhooks->claimed = json_deep_copy(
        db_run(txn->db,
               "UPDATE webhooks SET attempts = attempts + 1, due_ms = ?2 WHERE job IN"
               " (SELECT job FROM webhooks WHERE due_ms <= ?1 ORDER BY due_ms LIMIT ?3)"
               " RETURNING job, url, attempts, body,"
               " (SELECT webhook_secret FROM users WHERE name = owner) AS secret",
               INT(txn->now_ms), INT(txn->now_ms + 2 * TIMEOUT_MS), INT(webhooks->wanted)));
}

static void claimed(void *data, enum db_status status)
{
    struct webhooks *webhooks = data;
    json_auto_t *rows = g_steal_pointer(&webhooks->claimed);
    webhooks->claiming = false;
    for (size_t i = 0; status == DB_OK && webhooks->senders && i < json_array_size(rows); i++) {
        struct delivery delivery = { webhooks, json_incref(json_array_get(rows, i)), false };
        webhooks->sending++;
        g_thread_pool_push(webhooks->senders, g_memdup2(&delivery, sizeof delivery), NULL);
    }
}

void webhooks_send_due(struct webhooks *webhooks)
{
    if (!webhooks->settings->webhook_hosts || !webhooks->senders || webhooks->claiming ||
        webhooks->sending >= SENDERS)
        return;
    webhooks->claiming = true;
    webhooks->wanted = SENDERS - webhooks->sending;
    store_write(webhooks->store, claim, claimed, webhooks);
}

struct webhooks *webhooks_new(struct store *store, const struct settings *settings)
{
    struct webhooks *webhooks = g_new0(struct webhooks, 1);
    webhooks->store = store;
    webhooks->settings = settings;
    webhooks->senders = g_thread_pool_new(deliver, webhooks, SENDERS, false, NULL);
    return webhooks;
}

void webhooks_stop(struct webhooks *webhooks)
{
    webhooks->stopping = true;
    g_thread_pool_free(g_steal_pointer(&webhooks->senders), false, true);
}

void webhooks_free(struct webhooks *webhooks)
{
    g_free(webhooks);
}
