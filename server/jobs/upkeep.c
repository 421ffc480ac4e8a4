#include "server/jobs/upkeep.h"

#include "api/bounds.h"
#include "server/jobs/builds.h"
#include "server/jobs/gate.h"
#include "server/jobs/leases.h"
#include "server/store/blobs.h"

#define REMOVALS_AT_ONCE 500
#define AUDIT_KEEP_MS (366 * DAY_MS)

static void cancel_abandoned(struct txn *txn)
{
    json_t *jobs = db_run(txn->db, "SELECT job FROM queue WHERE abandon_ms <= ?1 LIMIT ?2",
                          INT(txn->now_ms), INT(REMOVALS_AT_ONCE));
    for (size_t i = 0; i < json_array_size(jobs); i++)
        leases_cancel_job(txn, get_int(json_array_get(jobs, i), "job"),
                          "abandoned: nobody watched it for abandon_after_s");
}

/* Removes the oldest ended job or cached build, if it is past the age or the store is too big. */
static bool remove_oldest(struct txn *txn)
{
    bool too_big = txn_counter(txn, COUNTER_HELD_BYTES) > txn->settings->keep_mb * MIB;
    gint64 before_ms = txn->now_ms - (too_big ? 0 : (gint64)(txn->settings->keep_days * DAY_MS));
    json_t *job =
        db_row(txn->db, "SELECT seq, aged_ms FROM jobs WHERE aged_ms < ?1 ORDER BY aged_ms LIMIT 1",
               INT(before_ms));
    json_t *build =
        db_row(txn->db, "SELECT build_key FROM builds WHERE used_ms < ?1 ORDER BY used_ms LIMIT 1",
               INT(job ? get_int(job, "aged_ms") : before_ms));
    if (build)
        builds_evict(txn, get_text(build, "build_key"));
    else if (job && gate_needs_job(txn, get_int(job, "seq")))
        db_run(txn->db, "UPDATE jobs SET aged_ms = ?2 WHERE seq = ?1", INT(get_int(job, "seq")),
               INT(txn->now_ms));
    else if (job)
        job_delete(txn, get_int(job, "seq"));
    return job || build;
}

void upkeep_run(struct txn *txn)
{
    leases_expire(txn);
    cancel_abandoned(txn);
    for (int i = 0; i < REMOVALS_AT_ONCE && remove_oldest(txn); i++)
        db_release(txn->db);
    blobs_collect(txn);
    db_run(txn->db, "DELETE FROM audit WHERE time_ms < ?1", INT(txn->now_ms - AUDIT_KEEP_MS));
}
