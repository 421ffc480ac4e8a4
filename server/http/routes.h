/* Every call of the API. Role, size and field names are checked before a handler runs. */
#pragma once

#include "server/http/call.h"
#include "server/jobs/job.h"

enum body_kind {
    BODY_NONE,
    BODY_FIELDS,  /* an optional JSON object of the route's fields */
    BODY_MESSAGE, /* an agent's JSON object, in which unknown members are ignored */
    BODY_BLOB,
    BODY_JOB,
    BODY_BATCH,
};

struct route {
    const char *method; /* GET serves HEAD too */
    const char *path;   /* {} matches one part, and * all the rest */
    unsigned roles;
    call_handler *handler;
    enum call_mode mode;
    enum body_kind body;
    const char *fields; /* allowed in the query, between spaces */
};

/* Finds the route and fills the call's id and name, or refuses the call and returns NULL. */
const struct route *routes_find(struct call *call, const char *method, const char *path);

/* Whether the route has a field of this name; refuses the call if not. */
bool route_check_field(const struct route *route, struct call *call, const char *field);

/* api_jobs.c */
call_handler api_job_submit, api_job_get, api_job_list, api_job_cancel, api_job_delete,
    api_job_gate;

/* Loads the path's job, or refuses the call. */
bool api_load_job(struct call *call, struct txn *txn, struct job *job);

/* Counts a look at the path's job, or at the batch that holds it, and keeps a wait looking. */
void api_watch_job(struct call *call, const struct txn *txn, const json_t *document);

/* api_batches.c */
call_handler api_batch_get, api_batch_cancel;

/* api_files.c */
call_handler api_artifact_get, api_source_get, api_blob_put, api_blob_head, api_blob_get,
    api_blobs_forget, api_page_get, api_openapi_get;

/* api_events.c, api_dma.c */
call_handler api_job_events, api_job_dma;

/* api_agents.c */
call_handler api_agent_register, api_agent_poll, api_lease_renew, api_lease_complete;

/* api_farm.c */
call_handler api_health, api_targets, api_boards, api_board_drain, api_board_resume,
    api_board_reserve, api_board_release, api_board_delete, api_metrics;

/* api_users.c */
call_handler api_me, api_user_list, api_user_put, api_token_create, api_token_list,
    api_token_revoke, api_audit_list;
