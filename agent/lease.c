#include "agent/lease.h"

#include "agent/boards/slurm.h"
#include "agent/error.h"
#include "agent/files.h"
#include "agent/flag.h"
#include "agent/install.h"
#include "agent/job/build.h"
#include "agent/job/run.h"
#include "api/bounds.h"

#include <poll.h>

#define RENEW_EVERY_MS 250
#define RENEW_SILENCE_S 5
#define RELEASE_SILENCE_S 1

struct lease {
    const struct lease_means *means;
    const char *id, *job;
    json_int_t fence;
    struct task task;
    int finished;              /* a flag that ends the renewals */
    uint64_t relayed_bytes[2]; /* the renewing thread's own */
};

static json_t *new_output(const struct lease *lease, uint64_t new_bytes[2])
{
    static const char *const names[] = { "stdout", "stderr" };
    json_t *pieces = json_array();
    for (int i = 0; i < 2; i++) {
        uint64_t offset = lease->relayed_bytes[i];
        g_autoptr(GString) text =
            file_read(lease->task.live[i], offset, LIMIT_LIVE_OUTPUT_BYTES - offset);
        g_autofree char *base64 = g_base64_encode((guchar *)text->str, text->len);
        new_bytes[i] = text->len;
        if (text->len > 0)
            json_array_append_new(pieces, json_pack("{s:s, s:I, s:s}", "stream", names[i], "offset",
                                                    (json_int_t)offset, "base64", base64));
    }
    return pieces;
}

static void renew(struct lease *lease)
{
    uint64_t new_bytes[2];
    json_auto_t *body =
        json_pack("{s:I, s:o}", "fence", lease->fence, "output", new_output(lease, new_bytes));
    g_autofree char *path = g_strdup_printf("/v1/leases/%s/renew", lease->id);
    struct client_request request = { "POST", path, .json = body, .cancel = &lease->means->stop,
                                      .silence_s = RENEW_SILENCE_S };
    g_auto(ClientResponse) response = { 0 };
    if (!link_try(lease->means->link, &request, &response, NULL))
        return;
    if (response.status != 200 || json_is_true(json_object_get(response.json, "cancel")))
        flag_raise(lease->task.cancel);
    for (int i = 0; i < 2; i++)
        lease->relayed_bytes[i] += new_bytes[i];
}

static void *keep_renewing(void *data)
{
    struct lease *lease = data;
    struct pollfd flags[] = { { .fd = lease->finished, .events = POLLIN },
                              { .fd = lease->means->stop, .events = POLLIN } };
    while (poll(flags, G_N_ELEMENTS(flags), RENEW_EVERY_MS) <= 0)
        renew(lease);
    if (flags[1].revents)
        flag_raise(lease->task.cancel);
    return NULL;
}

static bool prepare(struct lease *lease, const json_t *offer, GError **error)
{
    struct task *task = &lease->task;
    struct spec_error refusal;
    task->spec = spec_from_json(json_object_get(offer, "spec"), &refusal);
    if (!task->spec)
        return error_set(error, "this agent cannot read the job's %s: %s", refusal.field,
                         refusal.message);
    task->board =
        board_find(lease->means->boards, json_string_value(json_object_get(offer, "board")));
    if (!task->board)
        return error_set(error, "the task is for a board that this agent does not have");
    task->cores = json_integer_value(json_object_get(offer, "cores"));
    task->blobs_room = json_integer_value(json_object_get(offer, "enclosed_bytes"));
    if (task->cancel < 0 || lease->finished < 0)
        return error_from_errno(error, "cannot start a task");
    if (g_strcmp0(json_string_value(json_object_get(offer, "kind")), "run") != 0)
        return true;
    task->build = json_object_get(offer, "build");
    for (int i = 0; i < 2; i++)
        if ((task->live[i] = cache_scratch(task->cache, error)) < 0)
            return false;
    return task->build || error_set(error, "the run came without its build");
}

static void record_fault(struct lease *lease, const GError *fault)
{
    struct task *task = &lease->task;
    json_auto_t *console = json_incref(json_object_get(task->error, "console"));
    bool limit = g_error_matches(fault, AGENT_ERROR, AGENT_ERROR_LIMIT);
    json_t *error = task_fail(task, limit ? "limit" : "infrastructure", "%s", fault->message);
    if (console)
        json_object_set(error, "console", console);
    if (!limit && !g_error_matches(fault, AGENT_ERROR, AGENT_ERROR_CANCELED))
        g_message("job %s: %s", lease->job, fault->message);
    json_object_clear(task->result);
    json_array_clear(task->artifacts);
    json_array_clear(task->files);
    json_object_clear(task->blobs);
}

/* Fails if the daemon refuses the body itself; a lease that is gone is no failure. */
static bool complete(const struct lease *lease, bool released, GError **error)
{
    const struct task *task = &lease->task;
    json_auto_t *body =
        released
            ? json_pack("{s:I, s:b}", "fence", lease->fence, "released", true)
            : json_pack("{s:I, s:O?, s:O, s:O, s:O, s:O*}", "fence", lease->fence, "error",
                        task->error, "result", task->result, "artifacts", task->artifacts, "files",
                        task->files, "blobs", json_object_size(task->blobs) ? task->blobs : NULL);
    g_autofree char *path = g_strdup_printf("/v1/leases/%s/complete", lease->id);
    struct client_request request = { "POST", path, .json = body, .cancel = &lease->means->stop };
    g_auto(ClientResponse) response = { 0 };
    if (!released && link_call(lease->means->link, &request, &response, NULL))
        return response.status == 409 ||
               link_accepted(&response, "cannot report the result", error);

    /* One short try, since the worker may be stopping. */
    request.cancel = NULL;
    request.silence_s = RELEASE_SILENCE_S;
    link_try(lease->means->link, &request, &response, NULL);
    return true;
}

static bool toolchain_changed(const struct lease_means *means)
{
    g_autofree char *stamp = means->toolchain_stamp ? install_toolchain_stamp() : NULL;
    return g_strcmp0(stamp, means->toolchain_stamp) != 0;
}

static void work_and_report(struct lease *lease, const json_t *offer)
{
    struct task *task = &lease->task;
    g_autoptr(GError) fault = NULL;
    bool ready = prepare(lease, offer, &fault);
    GThread *renewer = ready ? g_thread_new("lease", keep_renewing, lease) : NULL;
    bool delegated = ready && task->build && task->board->driver == DRIVER_SLURM;
    if (delegated)
        slurm_delegate(task, lease->means->link, offer, &fault);
    else if (ready)
        (task->build ? run_task : build_task)(task, &fault);
    if (fault)
        record_fault(lease, fault);

    bool stopped = fault && flag_wait(lease->means->stop, 0);
    /* A build by two compilers must not be cached as the first one's. */
    bool released =
        stopped ? lease->means->gives_back : !task->build && toolchain_changed(lease->means);
    if (stopped && !released)
        task_fail(task, "infrastructure", "the task was stopped on its node");
    g_autoptr(GError) refusal = NULL;
    if ((fault || !delegated) && !complete(lease, released, &refusal)) {
        record_fault(lease, refusal);
        complete(lease, false, NULL);
    }
    flag_raise(lease->finished);
    if (renewer)
        g_thread_join(renewer);
}

void lease_serve(const struct lease_means *means, const json_t *offer)
{
    struct lease lease = {
        .means = means,
        .id = json_string_value(json_object_get(offer, "lease")),
        .job = json_string_value(json_object_get(offer, "job")),
        .fence = json_integer_value(json_object_get(offer, "fence")),
        .finished = flag_new(),
        .task = { .cache = means->cache,
                  .cpus = means->cpus,
                  .spare = means->spare,
                  .cancel = flag_new(),
                  .live = { -1, -1 },
                  .result = json_object(),
                  .artifacts = json_array(),
                  .files = json_array(),
                  .blobs = json_object() },
    };
    if (toolchain_changed(means))
        complete(&lease, true, NULL);
    else
        work_and_report(&lease, offer);

    struct task *task = &lease.task;
    spec_free(task->spec);
    json_decref(task->error);
    json_decref(task->result);
    json_decref(task->artifacts);
    json_decref(task->files);
    json_decref(task->blobs);
    fd_close(&task->live[0]);
    fd_close(&task->live[1]);
    fd_close(&task->cancel);
    fd_close(&lease.finished);
}
