#include "agent/sandbox/archives.h"

#include "agent/error.h"
#include "agent/files.h"
#include "agent/tools/unpack.h"
#include "api/bounds.h"

#include <inttypes.h>

#define MESSAGE_BYTES 1024

static const struct limits tool_limits = {
    .time_ms = 300000,
    .output_bytes = G_MAXINT64,
    .memory_bytes = GIB,
    .processes = 8,
    .disk_bytes = G_MAXINT64 / 2,
    .files = G_MAXINT32,
};

bool archives_unpack(struct sandbox *sandbox, int archive, const char *folder, uint64_t max_bytes,
                     uint64_t max_files, int cancel, char **refusal, GError **error)
{
    AUTO_FD int input = sandbox_add_input(sandbox, archive, error);
    AUTO_FD int log = input < 0 ? -1 : file_from_bytes("", 0, error);
    g_autofree char *bytes = g_strdup_printf("%" PRIu64, max_bytes);
    g_autofree char *files = g_strdup_printf("%" PRIu64, max_files);
    const char *unpacker = SANDBOX_SUPPORT "/weft-unpack";
    struct command command = { .argv = (const char *[]){ unpacker, folder, bytes, files, NULL },
                               .limits = tool_limits,
                               .input = input,
                               .outputs = { log, log },
                               .cancel = cancel };
    command.limits.output_bytes = MIB;
    struct outcome outcome;
    if (log < 0 || !sandbox_run(sandbox, &command, &outcome, error))
        return false;
    if (outcome.exit_code == 0)
        return true;

    g_autoptr(GString) said = file_tail(log, MESSAGE_BYTES);
    const char *cause = said->len ? g_strchomp(said->str) : "it takes too long or too much memory";
    if (outcome.exit_code == UNPACK_EXIT_TOO_LARGE || outcome.limit != WITHIN_LIMITS) {
        g_set_error(error, AGENT_ERROR, AGENT_ERROR_LIMIT, "cannot expand the archive: %s", cause);
        return false;
    }
    *refusal = g_strdup(cause);
    return true;
}

bool archives_pack(struct sandbox *sandbox, int archive, int cancel, GError **error)
{
    AUTO_FD int log = file_from_bytes("", 0, error);
    /* The oldest format with long names, and no owner or date that a board could object to. */
    const char *argv[] = { "tar",  "--format=gnu", "--owner=0", "--group=0", "--mtime=@1",
                           "-cf-", "-C",           SANDBOX_JOB, ".",         NULL };
    struct command command = { .argv = argv,
                               .limits = tool_limits,
                               .input = -1,
                               .outputs = { archive, log },
                               .cancel = cancel };
    struct outcome outcome;
    if (log < 0 || !sandbox_run(sandbox, &command, &outcome, error))
        return false;
    g_autoptr(GString) said = file_tail(log, MESSAGE_BYTES);
    return outcome.exit_code == 0 || error_set(error, "cannot pack the job: %s", said->str);
}
