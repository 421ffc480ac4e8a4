/* The daemon's side of docs/agent-protocol.md. */
#include "server/http/routes.h"
#include "server/jobs/boards.h"
#include "server/jobs/dispatch.h"
#include "server/jobs/leases.h"
#include "server/jobs/output.h"

#include <microhttpd.h>

static json_t *find_agent(struct txn *txn, const char *name)
{
    return db_row(txn->db, "SELECT * FROM agents WHERE name = ?1", TEXT(name));
}

static bool check_registration(struct call *call, const json_t *known, const char *session)
{
    struct spec_error error;
    if (!text_is_identifier(call->id) || !text_is_identifier(session))
        return call_refuse(call, MHD_HTTP_BAD_REQUEST,
                           text_is_identifier(session) ? "name" : "session",
                           "expected 1 to 64 letters, digits and ._-@");
    if (!boards_check(json_object_get(call->fields, "boards"), &error))
        return call_refuse_spec(call, MHD_HTTP_BAD_REQUEST, &error);
    if (known && !call->who.is_builtin && !call_may_change(call, get_text(known, "owner")))
        return false;

    /* Two live agents of one name would otherwise take each other's tasks away in turn. */
    return !has_text(known, "replaced_session", session) ||
           call_refuse(call, MHD_HTTP_CONFLICT, "name",
                       "a newer agent has taken this name; give each agent its own");
}

void api_agent_register(struct call *call, struct txn *txn)
{
    const char *session = get_text(call->fields, "session");
    json_t *known = find_agent(txn, call->id);
    if (call->who.is_builtin)
        txn_announce(txn, TOPIC_WORKER);
    if (!check_registration(call, known, session))
        return;
    struct spec_error error;
    if (!boards_register(txn, call->id, json_object_get(call->fields, "boards"), &error)) {
        call_refuse_spec(call, MHD_HTTP_CONFLICT, &error);
        return;
    }

    if (!has_text(known, "session", session)) {
        dispatch_withdraw(call->service->dispatcher, call->id, NULL);
        leases_reset_agent(txn, call->id, call->who.is_builtin);
        db_run(txn->db,
               "INSERT INTO agents VALUES (?1, ?2, ?3, NULL, ?4) ON CONFLICT (name) DO UPDATE SET"
               " owner = ?2, replaced_session = agents.session, session = ?3, online_until_ms = ?4",
               TEXT(call->id), TEXT(call->who.name), TEXT(session),
               INT(txn->now_ms + settings_lease_ms(txn->settings)));
        call_audit(call, txn, "agent.register", call->id, NULL);
    }
    call_reply(call, MHD_HTTP_OK, json_pack("{sf}", "lease_s", txn->settings->lease_s));
}

static void open_poll(struct call *call, struct txn *txn, const json_t *agent)
{
    gint64 lease_ms = settings_lease_ms(txn->settings);
    call->name = random_hex(32);
    call->deadline_ms = MIN(call->deadline_ms, txn->now_ms + lease_ms);
    if (get_int(agent, "online_until_ms") < call->deadline_ms + lease_ms / 2)
        boards_keep_online(txn, call->id, call->deadline_ms + lease_ms);

    /* The list may have been made a moment before a lease reached the agent. */
    leases_confirm_dead(txn, call->id, json_object_get(call->fields, "holding"),
                        call->started_ms - lease_ms / 8);
}

/* The poll's id is kept in call->name. */
void api_agent_poll(struct call *call, struct txn *txn)
{
    json_t *agent = find_agent(txn, call->id);
    if (!has_text(agent, "session", get_text(call->fields, "session")))
        call_refuse(call, MHD_HTTP_CONFLICT, "session", "not known; register again");
    else if (call_may_change(call, get_text(agent, "owner")) && call->runs == 0)
        open_poll(call, txn, agent);
    if (!call->name)
        return;

    json_t *lease = call->runs > 0 ? leases_find(txn, call->name) : NULL;
    bool wanted = call->reply.status == 0 && !call->cut_short;
    if (lease && !(wanted && lease_is_live(lease) && !lease_is_overdue(txn, lease)) &&
        call_retry_alone(call, txn))
        return;
    if (lease_is_live(lease) && wanted) {
        call_reply(call, MHD_HTTP_OK, lease_task(txn, lease));
        return;
    }

    /* Even a poll without wait= takes part in one dispatch. */
    if (!lease && wanted && (call->runs == 0 || txn->now_ms < call->deadline_ms)) {
        const json_t *kinds = json_object_get(call->fields, "kinds");
        dispatch_offer(call->service->dispatcher, call->name, call->id,
                       !kinds || list_has(kinds, "build"), !kinds || list_has(kinds, "run"));
        call_wait_until(call, call->name, call->deadline_ms);
        return;
    }
    if (lease)
        lease_release(txn, lease); /* the agent never heard of it */
    dispatch_withdraw(call->service->dispatcher, call->id, call->name);
    if (call->reply.status == 0)
        call_reply_empty(call);
}

/* The lease of the path and the fence, live or not; otherwise NULL. */
static json_t *find_lease(struct call *call, struct txn *txn)
{
    json_t *lease = leases_find(txn, call->id);
    return lease && get_int(lease, "fence") == get_int(call->fields, "fence") ? lease : NULL;
}

static void refuse_lease(struct call *call)
{
    call_refuse(call, MHD_HTTP_CONFLICT, NULL, "the lease is no longer live");
}

void api_lease_renew(struct call *call, struct txn *txn)
{
    json_t *lease = find_lease(call, txn);
    if (lease_is_overdue(txn, lease) && call_retry_alone(call, txn))
        return;
    json_t *job =
        db_row(txn->db, "SELECT id, state FROM jobs WHERE seq = ?1", INT(get_int(lease, "job")));
    bool canceled = lease && (!job || has_text(job, "state", "canceled"));
    if (!canceled && !lease_is_live(lease)) {
        refuse_lease(call);
        return;
    }
    if (!canceled) {
        lease_renew(txn, lease);
        size_t i;
        json_t *piece;
        json_array_foreach(json_object_get(call->fields, "output"), i, piece)
            if (output_append(txn, get_int(lease, "job"), piece))
                txn_announce(txn, get_text(job, "id"));
    }
    call_reply(call, MHD_HTTP_OK, json_pack("{sb}", "cancel", canceled));
}

void api_lease_complete(struct call *call, struct txn *txn)
{
    json_t *lease = find_lease(call, txn);
    bool live = lease_is_live(lease);
    struct spec_error error;
    if (live && !get_bool(call->fields, "released")) {
        if (!leases_take_enclosed(txn, call->fields, &error) ||
            !leases_check_outcome(txn, call->fields, &error)) {
            call_refuse_spec(call, MHD_HTTP_UNPROCESSABLE_CONTENT, &error);
            return;
        }
        lease_complete(txn, lease, call->fields);
    } else if (lease) {
        lease_release(txn, lease);
    }
    if (live)
        call_reply(call, MHD_HTTP_OK, json_object());
    else
        refuse_lease(call);
}
