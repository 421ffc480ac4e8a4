/* Random histories of the queue, on a clock that the test moves. */
#include "server/http/access.h"
#include "server/http/form.h"
#include "server/jobs/boards.h"
#include "server/jobs/dispatch.h"
#include "server/jobs/leases.h"
#include "server/jobs/submit.h"
#include "server/jobs/upkeep.h"
#include "tests/unit/server/fixture.h"

#define STEPS 1500

static const char *const agents[] = { "east", "west" };
static const char *const users[] = { "ann", "bo", "cy" };
static GRand *dice;
static struct dispatcher *dispatcher;

static int roll(int sides)
{
    return g_rand_int_range(dice, 0, sides);
}

static void register_agent(const char *name)
{
    struct spec_error error;
    json_auto_t *boards =
        json_pack("[{ss ss ss sb si si ss}]", "name", name, "target", "host", "kind", "hardware",
                  "sandboxed", true, "slots", 1, "cores", 2, "cpu", roll(2) ? "old" : "new");
    assert_true(boards_check(boards, &error) && boards_register(&txn, name, boards, &error));
    dispatch_withdraw(dispatcher, name, NULL);
    leases_reset_agent(&txn, name, false);
    db_run(txn.db, "INSERT INTO agents VALUES (?1, '', '', NULL, ?2) ON CONFLICT DO NOTHING",
           TEXT(name), INT(G_MAXINT64));
}

static void submit(void)
{
    g_autofree char *text = g_strdup_printf("int a%d;", roll(40));
    json_auto_t *fields = json_pack("{ss sb si ss*}", "source", text, "cache", roll(8) > 0,
                                    "priority", roll(3), "supersede", roll(8) ? NULL : "key");
    struct form *form = form_new(&settings, false);
    form_add_json(form, fields);
    assert_true(form_finish(form));
    const char *user = users[roll(G_N_ELEMENTS(users))];
    struct submission submission = {
        .owner = user, .scope = user, .specs = form->specs, .uploads = form->uploads
    };
    g_autofree char *id = NULL;
    struct spec_error error;
    assert_int_equal(submit_jobs(&txn, &submission, &id, &error), SUBMIT_ACCEPTED);
    form_free(form);
}

static void offer(const char *agent)
{
    g_autofree char *id = random_hex(32);
    dispatch_offer(dispatcher, id, agent, true, true);
}

/* An agent reports on one of the leases. Returns false if there is none. */
static bool report(const char *error_kind)
{
    json_t *leases = db_run(txn.db, "SELECT id FROM leases ORDER BY job, fence");
    if (json_array_size(leases) == 0)
        return false;
    json_t *chosen = json_array_get(leases, roll((int)json_array_size(leases)));
    json_t *lease = leases_find(&txn, get_text(chosen, "id"));
    json_auto_t *outcome = error_kind
                               ? json_pack("{s{ss ss}}", "error", "kind", error_kind, "message", "")
                               : json_object();
    if (lease_is_live(lease))
        lease_complete(&txn, lease, outcome);
    else
        lease_release(&txn, lease);
    return true;
}

static void take_step(void)
{
    int choice = roll(100);
    gint64 some_job = db_integer(txn.db, "SELECT max(seq) FROM jobs") - roll(6);
    if (choice < 15) {
        submit();
    } else if (choice < 50) {
        offer(agents[roll(2)]);
    } else if (choice < 87) {
        report(choice < 75 ? NULL : choice < 84 ? "infrastructure" : "compile");
    } else if (choice < 92) {
        leases_cancel_job(&txn, some_job, "test");
        if (choice == 91)
            job_delete(&txn, some_job);
    } else if (choice < 95) {
        register_agent(agents[roll(2)]);
    } else {
        txn.now_ms += roll(40) * SECOND_MS;
        upkeep_run(&txn);
    }
}

static void assert_none(const char *what, const char *sql)
{
    if (db_row(txn.db, sql))
        fail_msg("%s", what);
}

static void check_invariants(void)
{
    assert_none("a board runs two jobs",
                "SELECT 1 FROM leases WHERE kind = 'run' GROUP BY board HAVING count(*) > 1");
    assert_none(
        "a run is on a board that its build does not suit",
        "SELECT 1 FROM leases JOIN queue USING (job) WHERE kind = 'run' AND ended_ms IS NULL"
        " AND platform <> progress ->> '$.build.platform'");
    assert_none("a job is not in exactly one of a lane, a merged build and a lease",
                "SELECT 1 FROM queue WHERE 1 <> (lane IS NOT NULL) + (SELECT count(*) FROM leases"
                " WHERE ended_ms IS NULL AND (job = queue.job OR build_key = awaits_build))");
    assert_none(
        "an ended job has a live lease",
        "SELECT 1 FROM leases WHERE ended_ms IS NULL AND job NOT IN (SELECT job FROM queue)");
}

static void check_ending(void)
{
    assert_none("a job never ended", "SELECT 1 FROM jobs WHERE aged_ms IS NULL");
    assert_none("a user's count is off", "SELECT 1 FROM users WHERE active <> 0");
    assert_none("a job ended twice, or was retried too often",
                "SELECT 1 FROM jobs WHERE document ->> 'retries' > 3 OR 1 <> (SELECT count(*) FROM"
                " json_each(document, '$.history') WHERE value ->> 'state' IN"
                " ('succeeded', 'failed', 'canceled'))");
    gint64 succeeded = db_integer(txn.db, "SELECT count(*) FROM jobs WHERE state = 'succeeded'");
    assert_true(succeeded > 50 && txn_counter(&txn, "retries") > 50);
    assert_int_equal(txn_counter(&txn, COUNTER_JOBS "succeeded"), succeeded);

    for (int i = 0; i < 3; i++) {
        txn.now_ms += 31 * DAY_MS;
        upkeep_run(&txn);
    }
    assert_none("retention left something",
                "SELECT 1 FROM jobs UNION SELECT 1 FROM builds UNION SELECT 1 FROM blobs"
                " UNION SELECT 1 FROM holds UNION SELECT 1 FROM small_blobs");
    assert_int_equal(txn_counter(&txn, COUNTER_HELD_BYTES), 0);
}

static void every_job_ends_once(void **state)
{
    dice = g_rand_new_with_seed(GPOINTER_TO_UINT(*state));
    dispatcher = dispatcher_new();
    for (size_t i = 0; i < G_N_ELEMENTS(users); i++)
        access_add_user(&txn, users[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(agents); i++)
        register_agent(agents[i]);
    for (int step = 0; step < STEPS; step++) {
        take_step();
        dispatch_run(dispatcher, &txn);
        check_invariants();
        db_release(txn.db);
    }
    do {
        offer(agents[0]);
        dispatch_run(dispatcher, &txn);
    } while (report(NULL));
    check_ending();
    dispatcher_free(dispatcher);
    g_rand_free(dice);
}

#define SEEDED(test, seed)                                                                         \
    cmocka_unit_test_prestate_setup_teardown(test, fixture_open, fixture_close, (void *)seed)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SEEDED(every_job_ends_once, 1),
        SEEDED(every_job_ends_once, 2),
        SEEDED(every_job_ends_once, 3),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
