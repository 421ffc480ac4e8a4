#include "agent/job/trial.h"

#include "agent/boards/care.h"
#include "agent/boards/slurm.h"
#include "agent/error.h"
#include "agent/files.h"
#include "agent/job/build.h"
#include "agent/job/run.h"

static const char trial_source[] = "#include <stdio.h>\n"
                                   "static unsigned cell[1 << 16];\n"
                                   "int main(void)\n"
                                   "{\n"
                                   "    for (unsigned i = 0; i < 1 << 16; i++)\n"
                                   "        for (unsigned k = 0; k < 64; k++)\n"
                                   "            cell[i] = cell[i] * 31 + (i ^ k);\n"
                                   "    printf(\"%u\\n\", cell[12345]);\n"
                                   "    return 0;\n"
                                   "}\n";

static bool job_succeeded(const struct task *task, const char *step, GError **error)
{
    return !task->error || error_set(error, "a trial program failed to %s: %s", step,
                                     json_string_value(json_object_get(task->error, "message")));
}

static bool build_and_run(struct task *task, GError **error)
{
    AUTO_FD int source = file_from_bytes(trial_source, strlen(trial_source), error);
    g_autofree char *sha256 = source < 0 ? NULL : cache_upload(task->cache, source, -1, error);
    if (!sha256)
        return false;
    json_auto_t *fields = json_pack("{s:[s+], s:s, s:b}", "source", "trial.c=sha256:", sha256,
                                    "target", task->board->target, "profile", false);
    struct spec_error refusal;
    g_autoptr(Spec) spec = task->spec = spec_from_json(fields, &refusal);
    if (!build_task(task, error) || !job_succeeded(task, "build", error))
        return false;

    json_auto_t *build = json_pack("{s:O, s:O, s:O}", "result", task->result, "artifacts",
                                   task->artifacts, "files", task->files);
    task->build = build;
    if (!run_task(task, error) || !job_succeeded(task, "run", error))
        return false;
    return json_is_true(json_object_get(task->result, "verified")) ||
           error_set(error, "a trial program could not be verified: %s",
                     json_string_value(json_object_get(task->result, "verify_note")));
}

bool trial_run(struct board *board, GError **error)
{
    if (board->lacks)
        return error_set(error, "%s", board->lacks);
    g_autofree char *name = board->name;
    board->name = g_strconcat(name, "+check", NULL);
    if (board_is_real(board) && !care_probe(board, error))
        return false;

    if (board->driver == DRIVER_SLURM && !slurm_check(board, error))
        return false;

    struct cache *cache = cache_new(NULL, NULL, error);
    if (!cache)
        return false;
    struct cpus cpus;
    cpus_init(&cpus, 2);
    json_auto_t *result = json_object();
    json_auto_t *artifacts = json_array();
    json_auto_t *files = json_array();
    struct task task = { .board = board,
                         .cores = board->cores,
                         .cache = cache,
                         .cpus = &cpus,
                         .cancel = -1,
                         .live = { -1, -1 },
                         .result = result,
                         .artifacts = artifacts,
                         .files = files };
    bool good = build_and_run(&task, error);
    json_decref(task.error);
    cpus_clear(&cpus);
    cache_free(cache);
    return good;
}
