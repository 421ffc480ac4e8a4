#include "server/jobs/leases.h"

#include "api/bounds.h"
#include "server/jobs/boards.h"
#include "server/jobs/builds.h"
#include "server/jobs/queue.h"
#include "server/store/blobs.h"
#include "server/store/deferred.h"

#define RETRIES_MAX 3

static void set_served(struct txn *txn, const char *owner, G_GNUC_UNUSED gint64 amount)
{
    db_run(txn->db, "UPDATE users SET served = ?2 WHERE name = ?1", TEXT(owner),
           INT(txn_counter(txn, "turns")));
}

/* Sends the user to the back of the round. */
static void take_turn(struct txn *txn, const char *owner)
{
    static const struct row_change change = { "users", set_served, false };
    txn_count(txn, "turns", 1);
    deferred_add(txn, &change, owner, 0);
}

void leases_grant(struct txn *txn, const char *id, struct job *job, const json_t *board,
                  const char *build_key)
{
    const json_t *build = json_object_get(job->progress, "build");
    gint64 fence = get_int(job->progress, "fence") + 1;
    gint64 cores = build ? get_int(build, "cores") : builds_cores(job, board);
    db_run(txn->db,
           "INSERT INTO leases (id, job, owner, fence, kind, agent, board, platform, cores,"
           " build_key, deadline_ms) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)",
           TEXT(id), INT(job->seq), TEXT(job->owner), INT(fence), TEXT(build ? "run" : "build"),
           TEXT(get_text(board, "agent")), TEXT(get_text(board, "name")),
           TEXT(get_text(board, "platform")), INT(cores), TEXT(build_key),
           INT(txn->now_ms + settings_lease_ms(txn->settings)));

    set_int(job->progress, "fence", fence);
    set_int(job->document, "cores", cores);
    if (build) {
        set_text(job->document, "ran_on", get_text(board, "name"));
        set_text(job->document, "model", get_text(board, "model"));
        db_run(txn->db, "DELETE FROM output WHERE job = ?1", INT(job->seq));
        take_turn(txn, job->owner);
    }
    txn_count(txn, build ? "runs_started" : "builds_started", 1);
    queue_leave(txn, job, NULL);
    job_advance(txn, job, build ? "running" : "building");
    txn_announce(txn, id);
}

bool lease_is_live(const json_t *lease)
{
    return json_is_null(json_object_get(lease, "ended_ms"));
}

json_t *lease_task(struct txn *txn, const json_t *lease)
{
    struct job job;
    job_load(txn, get_int(lease, "job"), &job);
    json_t *task = json_pack(
        "{ss sf sI ss* sO* sO*}", "lease", get_text(lease, "id"), "lease_s", txn->settings->lease_s,
        "enclosed_bytes", (json_int_t)LIMIT_ENCLOSED_BYTES, "job", job.id, "spec", job.spec,
        "build", json_object_get(json_object_get(job.progress, "build"), "outcome"));
    copy_members(task, lease, KEYS("fence", "kind", "board", "cores"));
    return task;
}

void lease_renew(struct txn *txn, const json_t *lease)
{
    /* Agents renew several times a second to hear of cancellation; few of those need a write. */
    gint64 lease_ms = settings_lease_ms(txn->settings), deadline_ms = txn->now_ms + lease_ms;
    if (get_int(lease, "deadline_ms") > deadline_ms - lease_ms / 8)
        return;
    db_run(txn->db, "UPDATE leases SET deadline_ms = ?2 WHERE id = ?1", TEXT(get_text(lease, "id")),
           INT(deadline_ms));
    boards_keep_online(txn, get_text(lease, "agent"), deadline_ms);
}

/* The jobs that were merged with a lease's build. */
static json_t *merged_jobs(struct txn *txn, const json_t *lease)
{
    return db_run(txn->db, "SELECT job FROM queue WHERE awaits_build = ?1",
                  TEXT(get_text(lease, "build_key")));
}

/* Ends a live lease without a result. Jobs that waited for its build must find another. */
static void revoke_lease(struct txn *txn, const json_t *lease)
{
    db_run(txn->db, "UPDATE leases SET ended_ms = ?2 WHERE id = ?1", TEXT(get_text(lease, "id")),
           INT(txn->now_ms));
    json_t *merged = merged_jobs(txn, lease);
    struct job job;
    for (size_t i = 0; i < json_array_size(merged); i++)
        if (job_load(txn, get_int(json_array_get(merged, i), "job"), &job))
            queue_enter(txn, &job);
    txn->queue_changed = true;
}

static void free_slot(struct txn *txn, const json_t *lease)
{
    db_run(txn->db, "DELETE FROM leases WHERE id = ?1", TEXT(get_text(lease, "id")));
    txn->queue_changed = true;
}

/* Revokes a live lease and queues its task again. With a failed outcome, that uses up a retry. */
static void retry(struct txn *txn, const json_t *lease, const json_t *outcome)
{
    revoke_lease(txn, lease);
    struct job job;
    if (!job_load(txn, get_int(lease, "job"), &job))
        return;
    json_t *error = json_object_get(outcome, "error");
    if (error && get_int(job.document, "retries") >= RETRIES_MAX) {
        job_absorb(txn, &job, outcome);
        job_end(txn, &job, "failed", error);
        return;
    }
    if (error) {
        set_int(job.document, "retries", get_int(job.document, "retries") + 1);
        json_array_append(json_object_get(job.progress, "avoid"), json_object_get(lease, "board"));
        json_t *history = json_object_get(job.document, "history");
        set_text(json_array_get(history, json_array_size(history) - 1), "fault",
                 get_text(error, "message"));
        txn_count(txn, "retries", 1);
    }
    job_advance(txn, &job, "queued");
    queue_enter(txn, &job);
}

static json_t *agent_fault(struct txn *txn, const json_t *lease, const char *what)
{
    return db_keep(txn->db,
                   json_pack("{s{ss so}}", "error", "kind", "infrastructure", "message",
                             json_sprintf("agent %s %s during the %s", get_text(lease, "agent"),
                                          what, get_text(lease, "kind"))));
}

static void expire(struct txn *txn, json_t *lease)
{
    retry(txn, lease, agent_fault(txn, lease, "stopped answering"));
    set_int(lease, "ended_ms", txn->now_ms);
}

bool lease_is_overdue(const struct txn *txn, const json_t *lease)
{
    return lease_is_live(lease) && get_int(lease, "deadline_ms") <= txn->now_ms;
}

json_t *leases_find(struct txn *txn, const char *id)
{
    json_t *lease = db_row(txn->db, "SELECT * FROM leases WHERE id = ?1", TEXT(id));
    if (lease_is_overdue(txn, lease) && !txn->concurrent)
        expire(txn, lease);
    return lease;
}

void leases_expire(struct txn *txn)
{
    json_t *leases =
        db_run(txn->db, "SELECT * FROM leases WHERE ended_ms IS NULL AND deadline_ms <= ?1",
               INT(txn->now_ms));
    for (size_t i = 0; i < json_array_size(leases); i++)
        expire(txn, json_array_get(leases, i));
}

void leases_extend_all(struct txn *txn)
{
    gint64 deadline_ms = txn->now_ms + settings_lease_ms(txn->settings);
    db_run(txn->db, "UPDATE leases SET deadline_ms = ?1 WHERE deadline_ms < ?1", INT(deadline_ms));
    db_run(txn->db, "UPDATE queue SET abandon_ms = ?1 WHERE abandon_ms < ?1", INT(deadline_ms));
}

static bool store_enclosed(struct txn *txn, const char *sha256, const char *base64, gint64 *room,
                           struct spec_error *error)
{
    gsize length = 0;
    g_autofree guchar *bytes = g_base64_decode(base64 ? base64 : "", &length);
    if (!base64 || length > LIMIT_SMALL_BLOB_BYTES || (*room -= (gint64)length) < 0)
        return spec_refuse(error, "blobs",
                           "expected base64 of at most %lld bytes each, and %lld in all",
                           LIMIT_SMALL_BLOB_BYTES, LIMIT_ENCLOSED_BYTES);
    struct spool *spool = spool_new(txn->settings);
    spool_write(spool, bytes, length);
    bool matches = spool_seal(spool) == 0 && g_str_equal(spool->sha256, sha256);
    if (matches)
        blobs_put(txn, spool, NULL, 0);
    spool_free(spool);
    return matches || spec_refuse(error, "blobs", "a key is not the digest of its content");
}

bool leases_take_enclosed(struct txn *txn, json_t *outcome, struct spec_error *error)
{
    json_t *blobs = json_object_get(outcome, "blobs"), *base64;
    if (blobs && (!json_is_object(blobs) || json_object_size(blobs) > LIMIT_ARTIFACTS))
        return spec_refuse(error, "blobs", "expected an object of at most %d files",
                           LIMIT_ARTIFACTS);
    gint64 room = LIMIT_ENCLOSED_BYTES;
    const char *sha256;
    json_object_foreach(blobs, sha256, base64)
        if (!store_enclosed(txn, sha256, json_string_value(base64), &room, error))
            return false;
    json_object_del(outcome, "blobs");
    return true;
}

static bool check_files(struct txn *txn, const json_t *outcome, const char *list,
                        struct spec_error *error)
{
    const json_t *files = json_object_get(outcome, list);
    if (files && (!json_is_array(files) || json_array_size(files) > LIMIT_ARTIFACTS))
        return spec_refuse(error, list, "expected a list of at most %d files", LIMIT_ARTIFACTS);
    size_t i;
    json_t *file;
    json_array_foreach(files, i, file) {
        const char *name = get_text(file, "name"), *sha256 = get_text(file, "sha256");
        if (!text_is_relative_path(name) || !text_is_sha256(sha256))
            return spec_refuse(error, list, "entry %zu needs a relative name and a sha256", i);
        if (blobs_size(txn, sha256, NULL) < 0)
            return spec_refuse(error, list, "'%s' has not been uploaded", name);
    }
    return true;
}

bool leases_check_outcome(struct txn *txn, const json_t *outcome, struct spec_error *error)
{
    const json_t *failure = json_object_get(outcome, "error");
    if (failure && !json_is_null(failure) &&
        (!get_text(failure, "message") || !get_text(failure, "kind") ||
         !g_strv_contains(KEYS("compile", "exit", "signal", "timeout", "memory", "limit",
                               "mismatch", "board_fault", "infrastructure"),
                          get_text(failure, "kind"))))
        return spec_refuse(error, "error", "needs a known kind and a message");
    return check_files(txn, outcome, "artifacts", error) &&
           check_files(txn, outcome, "files", error);
}

static void apply_outcome(struct txn *txn, const json_t *lease, gint64 seq, json_t *outcome)
{
    struct job job;
    if (!job_load(txn, seq, &job))
        return;
    json_t *error = json_object_get(outcome, "error");
    if (seq != get_int(lease, "job")) {
        json_object_set_new(job.document, "cached", json_true());
        txn_count(txn, "builds_reused", 1);
    }
    if (has_text(lease, "kind", "build") && !error) {
        builds_attach(txn, &job, get_text(lease, "platform"), get_int(lease, "cores"), outcome);
        return;
    }
    job_absorb(txn, &job, outcome);
    job_end(txn, &job, error ? "failed" : "succeeded", error);
}

void lease_complete(struct txn *txn, const json_t *lease, json_t *outcome)
{
    if (json_is_null(json_object_get(outcome, "error")))
        json_object_del(outcome, "error");
    const json_t *error = json_object_get(outcome, "error");
    free_slot(txn, lease);
    if (has_text(error, "kind", "infrastructure")) {
        retry(txn, lease, outcome);
        return;
    }

    if (!error && get_text(lease, "build_key"))
        builds_save(txn, get_text(lease, "build_key"), outcome);
    if (error && has_text(lease, "kind", "build"))
        take_turn(txn, get_text(lease, "owner"));
    apply_outcome(txn, lease, get_int(lease, "job"), outcome);
    json_t *merged = merged_jobs(txn, lease);
    for (size_t i = 0; i < json_array_size(merged); i++)
        apply_outcome(txn, lease, get_int(json_array_get(merged, i), "job"), outcome);
}

void lease_release(struct txn *txn, const json_t *lease)
{
    if (lease_is_live(lease))
        retry(txn, lease, NULL);
    free_slot(txn, lease);
}

void leases_reset_agent(struct txn *txn, const char *agent, bool blameless)
{
    json_t *leases = db_run(txn->db, "SELECT * FROM leases WHERE agent = ?1", TEXT(agent));
    size_t i;
    json_t *lease;
    json_array_foreach(leases, i, lease) {
        if (lease_is_live(lease))
            retry(txn, lease, blameless ? NULL : agent_fault(txn, lease, "restarted"));
        free_slot(txn, lease);
    }
}

void leases_confirm_dead(struct txn *txn, const char *agent, const json_t *holding, gint64 since_ms)
{
    json_t *leases = db_run(txn->db, "SELECT id FROM leases WHERE agent = ?1 AND ended_ms < ?2",
                            TEXT(agent), INT(since_ms));
    size_t i;
    json_t *lease;
    json_array_foreach(leases, i, lease)
        if (!list_has(holding, get_text(lease, "id")))
            free_slot(txn, lease);
}

void leases_cancel_job(struct txn *txn, gint64 seq, const char *reason)
{
    struct job job;
    if (!job_load(txn, seq, &job) || !job.progress)
        return;
    json_t *lease =
        db_row(txn->db, "SELECT * FROM leases WHERE job = ?1 AND ended_ms IS NULL", INT(seq));
    if (lease)
        revoke_lease(txn, lease);
    set_text(job.document, "cancel_reason", reason);
    job_end(txn, &job, "canceled", NULL);
    txn->queue_changed = true;
}
