/* What the farm has, and what administrators and users do with its boards. */
#include "api/bounds.h"
#include "server/http/form.h"
#include "server/http/routes.h"
#include "server/jobs/boards.h"

#include <microhttpd.h>

#define RESERVE_DEFAULT_S 3600
#define RESERVE_USER_MAX_S (8 * 3600)
#define RESERVE_ADMIN_MAX_S (30 * 86400)

void api_health(struct call *call, struct txn *txn)
{
    db_run(txn->db, "SELECT max(version) FROM versions");
    call_reply(call, MHD_HTTP_OK, json_pack("{ss ss}", "status", "ok", "version", WEFT_VERSION));
}

static json_t *describe_limits(const struct settings *settings)
{
    const struct {
        const char *name;
        gint64 value;
    } limits[] = {
        { "source_bytes", LIMIT_SOURCE_BYTES },
        { "archive_bytes", LIMIT_ARCHIVE_BYTES },
        { "archive_files", LIMIT_ARCHIVE_FILES },
        { "blob_bytes", LIMIT_BLOB_BYTES },
        { "json_bytes", LIMIT_JSON_BYTES },
        { "json_depth", LIMIT_JSON_DEPTH },
        { "files", LIMIT_FILES },
        { "output_bytes", LIMIT_OUTPUT_BYTES },
        { "timeout_s", LIMIT_TIMEOUT_S },
        { "memory_mb", settings->max_memory_mb },
        { "trace_limit", LIMIT_TRACE_LIMIT },
        { "wait_s", LIMIT_WAIT_S },
        { "batch_jobs", BATCH_JOBS_MAX },
        { "requests_per_s", settings->rate },
        { "open_requests", settings->max_requests },
    };
    json_t *object = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++)
        set_int(object, limits[i].name, limits[i].value);
    return object;
}

static json_t *describe_target(struct txn *txn, const char *name)
{
    json_t *target = json_pack("{ss ss si sb s[]}", "name", name, "description", "", "cores", 0,
                               "simulated", !g_str_equal(name, "host"), "boards");
    copy_members(target, json_object_get(txn->settings->targets, name),
                 KEYS("description", "cores", "simulated"));
    json_t *boards = boards_load(txn, name), *board;
    size_t i;
    json_array_foreach(boards, i, board) {
        json_array_append(json_object_get(target, "boards"), json_object_get(board, "name"));
        set_int(target, "cores", MAX(get_int(target, "cores"), get_int(board, "cores")));
    }
    return target;
}

void api_targets(struct call *call, struct txn *txn)
{
    json_t *names = db_keep(txn->db, json_object()), *row;
    json_object_update(names, txn->settings->targets);
    json_t *offered = db_run(txn->db, "SELECT DISTINCT target FROM boards");
    size_t i;
    json_array_foreach(offered, i, row)
        json_object_set(names, get_text(row, "target"), row);

    json_t *targets = json_array();
    const char *name;
    json_object_foreach(names, name, row) {
        size_t place = 0;
        while (place < json_array_size(targets) &&
               strcmp(get_text(json_array_get(targets, place), "name"), name) < 0)
            place++;
        json_array_insert_new(targets, place, describe_target(txn, name));
    }
    call_reply(call, MHD_HTTP_OK,
               json_pack("{so so}", "targets", targets, "limits", describe_limits(txn->settings)));
}

static json_t *describe_board(struct call *call, struct txn *txn, const json_t *board)
{
    const char *reserver = board_reserver(txn, board);
    json_t *description =
        json_pack("{ss sb ss? so s[]}", "state", board_state(board), "sandboxed",
                  (int)get_int(board, "sandboxed"), "reserved_by", reserver, "reserved_until",
                  clock_to_json(reserver ? get_int(board, "reserved_until_ms") : 0), "jobs");
    copy_members(description, board,
                 KEYS("name", "target", "kind", "agent", "cores", "slots", "busy", "tags", "cpu",
                      "problem", "drained"));
    json_t *jobs = db_run(txn->db,
                          "SELECT jobs.id, scope FROM leases JOIN jobs ON seq = job"
                          " WHERE board = ?1 AND kind = 'run' AND ended_ms IS NULL",
                          TEXT(get_text(board, "name")));
    size_t i;
    json_t *job;
    json_array_foreach(jobs, i, job)
        if (access_may_see(&call->who, get_text(job, "scope")))
            json_array_append(json_object_get(description, "jobs"), json_object_get(job, "id"));
    return description;
}

static gint64 count_jobs(struct txn *txn, const char *state)
{
    g_autofree char *name = g_strconcat(COUNTER_JOBS, state, NULL);
    return txn_counter(txn, name);
}

void api_boards(struct call *call, struct txn *txn)
{
    json_t *boards = boards_load(txn, NULL), *list = json_array(), *queue = json_object();
    for (size_t i = 0; i < json_array_size(boards); i++)
        json_array_append_new(list, describe_board(call, txn, json_array_get(boards, i)));
    for (const char *const *state = JOB_STATES; !job_state_has_ended(*state); state++)
        set_int(queue, *state, count_jobs(txn, *state));
    call_reply(call, MHD_HTTP_OK, json_pack("{so so}", "boards", list, "queue", queue));
}

static json_t *find_board(struct call *call, struct txn *txn)
{
    json_t *board = boards_find(txn, call->id);
    if (!board)
        call_refuse(call, MHD_HTTP_NOT_FOUND, NULL, "no such board");
    return board;
}

static void reply_changed(struct call *call, struct txn *txn, const char *action,
                          const char *detail)
{
    json_t *board = find_board(call, txn);
    if (!board)
        return;
    txn->queue_changed = true;
    call_audit(call, txn, action, call->id, detail);
    call_reply(call, MHD_HTTP_OK, describe_board(call, txn, board));
}

static void set_drained(struct call *call, struct txn *txn, const char *reason)
{
    db_run(txn->db, "UPDATE boards SET drained = ?2 WHERE name = ?1", TEXT(call->id), TEXT(reason));
    reply_changed(call, txn, reason ? "board.drain" : "board.resume", reason);
}

void api_board_drain(struct call *call, struct txn *txn)
{
    const char *reason = "by an administrator";
    if (call_text(call, "reason", &reason))
        set_drained(call, txn, reason);
}

void api_board_resume(struct call *call, struct txn *txn)
{
    set_drained(call, txn, NULL);
}

static void set_reservation(struct call *call, struct txn *txn, gint64 until_ms)
{
    db_run(txn->db, "UPDATE boards SET reserved_by = ?2, reserved_until_ms = ?3 WHERE name = ?1",
           TEXT(call->id), TEXT(call->who.name), INT(until_ms));
    reply_changed(call, txn, until_ms ? "board.reserve" : "board.release", NULL);
}

void api_board_reserve(struct call *call, struct txn *txn)
{
    bool is_admin = call->who.role == ROLE_ADMIN;
    double seconds = RESERVE_DEFAULT_S;
    json_t *board = find_board(call, txn);
    if (!board || !call_number(call, "duration_s", 1,
                               is_admin ? RESERVE_ADMIN_MAX_S : RESERVE_USER_MAX_S, &seconds))
        return;
    const char *reserver = board_reserver(txn, board);
    if (!is_admin && !call->who.hardware)
        call_refuse(call, MHD_HTTP_FORBIDDEN, NULL,
                    "reserving a board needs the hardware right, which an administrator grants");
    else if (reserver && !g_str_equal(reserver, call->who.name))
        call_refuse(call, MHD_HTTP_CONFLICT, NULL, "%s has this board for %d more seconds",
                    reserver,
                    (int)((get_int(board, "reserved_until_ms") - txn->now_ms) / SECOND_MS + 1));
    else
        set_reservation(call, txn, txn->now_ms + (gint64)(seconds * SECOND_MS));
}

void api_board_release(struct call *call, struct txn *txn)
{
    json_t *board = find_board(call, txn);
    if (board && (!board_reserver(txn, board) || call_may_change(call, board_reserver(txn, board))))
        set_reservation(call, txn, 0);
}

void api_board_delete(struct call *call, struct txn *txn)
{
    json_t *board = find_board(call, txn);
    if (board && get_bool(board, "online"))
        call_refuse(call, MHD_HTTP_CONFLICT, NULL,
                    "its agent is online; drain the board, or take it out of boards.conf");
    if (call->reply.status != 0)
        return;
    db_run(txn->db, "DELETE FROM boards WHERE name = ?1", TEXT(call->id));
    db_run(txn->db, "DELETE FROM leases WHERE board = ?1 AND ended_ms IS NOT NULL", TEXT(call->id));
    call_audit(call, txn, "board.delete", call->id, NULL);
    call_reply_empty(call);
}

static void metric_heading(GString *out, const char *name, const char *help)
{
    g_string_append_printf(out, "# HELP weft_%s %s\n# TYPE weft_%s %s\n", name, help, name,
                           g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

static void metric(GString *out, const char *name, const char *help, long long value)
{
    metric_heading(out, name, help);
    g_string_append_printf(out, "weft_%s %lld\n", name, value);
}

void api_metrics(struct call *call, struct txn *txn)
{
    static const char *const counters[][3] = {
        { "builds_started_total", "builds_started", "Builds given to agents." },
        { "builds_reused_total", "builds_reused", "Jobs that took a cached or merged build." },
        { "runs_started_total", "runs_started", "Runs given to agents." },
        { "retries_total", "retries", "Tasks queued again after an infrastructure fault." },
        { "webhooks_delivered_total", "webhooks_delivered", "Webhooks that were accepted." },
        { "webhooks_dropped_total", "webhooks_dropped", "Webhooks given up on." },
        { "held_bytes", COUNTER_HELD_BYTES, "Size of the jobs and cached builds." },
    };
    const struct service *service = call->service;
    call_reply_text(call, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", "");
    GString *out = call->reply.text;

    metric_heading(out, "jobs", "Stored jobs by state.");
    for (const char *const *state = JOB_STATES; *state; state++)
        g_string_append_printf(out, "weft_jobs{state=\"%s\"} %lld\n", *state,
                               (long long)count_jobs(txn, *state));
    for (size_t i = 0; i < G_N_ELEMENTS(counters); i++)
        metric(out, counters[i][0], counters[i][2], txn_counter(txn, counters[i][1]));

    metric_heading(out, "board_busy_slots", "Slots in use on each board, with its state.");
    json_t *boards = boards_load(txn, NULL), *board;
    size_t i;
    json_array_foreach(boards, i, board) /* the names are identifiers, and need no escaping */
        g_string_append_printf(
            out, "weft_board_busy_slots{board=\"%s\",target=\"%s\",state=\"%s\"} %d\n",
            get_text(board, "name"), get_text(board, "target"), board_state(board),
            (int)get_int(board, "busy"));

    metric(out, "disk_has_room", "Whether the disk is above its reserve.",
           spool_has_room(txn->settings, 0));
    metric(out, "http_connections", "Open connections.", service->connections);
    metric(out, "http_requests", "Requests in flight.", service->requests_in_flight);
    metric_heading(out, "http_responses_total", "Responses by class of status.");
    for (int digit = 2; digit <= 5; digit++)
        g_string_append_printf(out, "weft_http_responses_total{status=\"%dxx\"} %lld\n", digit,
                               service->responses[digit]);
}
