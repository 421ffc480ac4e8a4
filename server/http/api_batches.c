/* A batch is the jobs that share a batch id. Its table has a row for each. */
#include "server/http/csv.h"
#include "server/http/routes.h"
#include "server/jobs/leases.h"

#include <microhttpd.h>

static json_t *find_first_job(struct call *call, struct txn *txn)
{
    json_t *row =
        db_row(txn->db, "SELECT seq, owner, scope FROM jobs WHERE batch = ?1 ORDER BY seq LIMIT 1",
               TEXT(call->id));
    if (row && access_may_see(&call->who, get_text(row, "scope")))
        return row;
    call_refuse(call, MHD_HTTP_NOT_FOUND, NULL, "no such batch");
    return NULL;
}

static json_t *unended_jobs(struct call *call, struct txn *txn, gint64 most)
{
    return db_run(txn->db,
                  "SELECT seq FROM jobs CROSS JOIN queue WHERE job = seq AND batch = ?1"
                  " ORDER BY seq DESC LIMIT ?2",
                  TEXT(call->id), INT(most));
}

static void reply_csv(struct call *call, const json_t *jobs)
{
    call_reply_text(call, MHD_HTTP_OK, CSV_TYPE, "");
    GString *text = call->reply.text;
    const char *field;
    json_t *value, *job;
    json_object_foreach(json_object_get(json_array_get(jobs, 0), "varied"), field, value)
        g_string_append_printf(text, "%s,", field);
    g_string_append(text, "id,state,error,verified,seconds,cycles,speedup\r\n");
    size_t i;
    json_array_foreach(jobs, i, job) {
        json_object_foreach(json_object_get(job, "varied"), field, value)
            csv_cell(text, value, ",");
        const json_t *run = json_object_get(job, "run");
        csv_cell(text, json_object_get(job, "id"), ",");
        csv_cell(text, json_object_get(job, "state"), ",");
        csv_cell(text, json_object_get(json_object_get(job, "error"), "kind"), ",");
        csv_cell(text, json_object_get(job, "verified"), ",");
        csv_cell(text, json_object_get(run, "seconds"), ",");
        csv_cell(text, json_object_get(run, "cycles"), ",");
        csv_cell(text, json_object_get(job, "speedup"), "\r\n");
    }
}

void api_batch_get(struct call *call, struct txn *txn)
{
    const char *format = "json";
    if (!call_choice(call, "format", KEYS("json", "csv"), &format) || !find_first_job(call, txn))
        return;
    struct job job;
    bool ended =
        !job_load(txn, get_int(json_array_get(unended_jobs(call, txn, 1), 0), "seq"), &job);
    bool waits = !ended && call_wait(call, txn, call->id);
    api_watch_job(call, txn, job.document);
    if (waits)
        return;

    json_t *jobs = db_keep(txn->db, json_array());
    json_t *rows =
        db_run(txn->db, "SELECT summary FROM jobs WHERE batch = ?1 ORDER BY seq", TEXT(call->id));
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_array_append(jobs, db_parse(txn->db, json_array_get(rows, i), "summary"));
    if (g_str_equal(format, "csv")) {
        reply_csv(call, jobs);
        return;
    }
    bool accepted = call->form && !ended;
    if (accepted)
        call_header(call, "Location", "/v1/batches/%s", call->id);
    call_reply(call, accepted ? MHD_HTTP_ACCEPTED : MHD_HTTP_OK,
               json_pack("{ss sb sO}", "id", call->id, "ended", ended, "jobs", jobs));
}

void api_batch_cancel(struct call *call, struct txn *txn)
{
    json_t *first = find_first_job(call, txn);
    if (!first || !call_may_change(call, get_text(first, "owner")))
        return;
    g_autofree char *reason = g_strconcat("canceled by ", call->who.name, NULL);
    json_t *unended = unended_jobs(call, txn, G_MAXINT32);
    for (size_t i = 0; i < json_array_size(unended); i++)
        leases_cancel_job(txn, get_int(json_array_get(unended, i), "seq"), reason);
    call_audit(call, txn, "batch.cancel", call->id, NULL);
    call_continue(call, api_batch_get);
}
