#include "agent/boards/remote.h"

#include "agent/error.h"
#include "agent/files.h"
#include "agent/install.h"
#include "agent/process.h"
#include "agent/sandbox/archives.h"
#include "api/bounds.h"

#include <unistd.h>

#define TRANSFER_MS 3600000
#define CLEAN_MS 30000
/* Time to connect, on top of a command's own limit. */
#define CONNECT_MS 3000
#define MESSAGE_BYTES 500
#define SHELL_SIGNAL_BASE 128

struct session {
    const struct machine *machine;
    const char *name;
    int cancel;
};

char *remote_quote(const char *const *words)
{
    GString *text = g_string_new(NULL);
    for (; *words; words++) {
        g_autofree char *quoted = g_shell_quote(*words);
        g_string_append_printf(text, "%s%s", text->len ? " " : "", quoted);
    }
    return g_string_free(text, FALSE);
}

static const char *machine_name(const struct machine *machine)
{
    return machine->host ? machine->host : "the agent's machine";
}

/* Returns argv that runs one action of remote-shell on the machine, or NULL. */
static GStrv action_command(const struct session *session, const char *action,
                            const char *const *words, GError **error)
{
    g_autofree char *path = install_path("lib/weft/remote-shell");
    g_autofree char *script = NULL;
    if (!g_file_get_contents(path, &script, NULL, error))
        return NULL;
    const struct machine *machine = session->machine;
    g_autofree char *folder = g_build_filename(machine->folder, session->name, NULL);
    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    g_strv_builder_add_many(argv, "sh", "-c", script, "weft", action, folder, NULL);
    if (words)
        g_strv_builder_addv(argv, (const char **)words);
    if (!machine->host)
        return g_strv_builder_end(argv);

    g_auto(GStrv) there = g_strv_builder_end(argv);
    g_autofree char *line = remote_quote((const char **)there);
    /* ssh keeps the first value that it sees for an option, so the board's own go first. */
    g_strv_builder_add(argv, "ssh");
    g_strv_builder_addv(argv, (const char **)machine->ssh_options);
    g_strv_builder_add_many(argv, "-T", "-a", "-x", "-oBatchMode=yes", "-oLogLevel=ERROR",
                            "-oConnectTimeout=10", "-oServerAliveInterval=5",
                            "-oServerAliveCountMax=3", "--", machine->host, line, NULL);
    return g_strv_builder_end(argv);
}

static bool report_failure(const struct session *session, const char *action, int log,
                           const struct outcome *outcome, GError **error)
{
    g_autoptr(GString) said = file_tail(log, MESSAGE_BYTES);
    const char *cause = outcome->limit == OVER_TIME ? "it does not answer"
                        : said->len                 ? g_strchomp(said->str)
                                                    : "the connection was lost";
    g_set_error(error, AGENT_ERROR, AGENT_ERROR_MACHINE, "cannot %s on %s: %s", action,
                machine_name(session->machine), cause);
    return false;
}

/* An action that only moves or removes files. `output` may be -1. */
static bool do_chore(const struct session *session, const char *action, struct limits limits,
                     int input, int output, struct outcome *outcome, GError **error)
{
    g_auto(GStrv) argv = action_command(session, action, NULL, error);
    AUTO_FD int log = argv ? file_from_bytes("", 0, error) : -1;
    struct command command = { .argv = (const char **)argv,
                               .limits = limits,
                               .input = input,
                               .outputs = { output < 0 ? log : output, log },
                               .cancel = session->cancel };
    if (log < 0 || !process_run(&command, outcome, error))
        return false;
    return outcome->exit_code == 0 || (output >= 0 && outcome->limit == OVER_OUTPUT) ||
           report_failure(session, action, log, outcome, error);
}

bool remote_clean(const struct machine *machine, const char *name, int cancel, GError **error)
{
    struct session session = { machine, name, cancel };
    struct limits limits = { .time_ms = CLEAN_MS, .output_bytes = MIB };
    struct outcome outcome;
    return do_chore(&session, "clean", limits, -1, -1, &outcome, error);
}

static bool send_folder(const struct session *session, struct cache *cache, struct sandbox *sandbox,
                        uint64_t *bytes, GError **error)
{
    AUTO_FD int archive = cache_scratch(cache, error);
    if (archive < 0 || !archives_pack(sandbox, archive, session->cancel, error))
        return false;
    lseek(archive, 0, SEEK_SET);
    *bytes = file_size(archive);
    struct limits limits = { .time_ms = TRANSFER_MS, .output_bytes = MIB };
    struct outcome outcome;
    return do_chore(session, "store", limits, archive, -1, &outcome, error);
}

static bool run_command(const struct session *session, const struct command *command,
                        struct outcome *outcome, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (command->environment)
        g_strv_builder_addv(builder, (const char **)command->environment);
    g_strv_builder_addv(builder, (const char **)command->argv);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    g_auto(GStrv) argv = action_command(session, "run", (const char **)words, error);

    struct command wrapped = *command;
    wrapped.argv = (const char **)argv;
    wrapped.environment = NULL;
    wrapped.input = -1;
    wrapped.limits.time_ms += CONNECT_MS;
    if (!argv || !process_run(&wrapped, outcome, error))
        return false;
    return outcome->limit != WITHIN_LIMITS || outcome->exit_code == 0 ||
           report_failure(session, "run", command->outputs[1], outcome, error);
}

/* out/status: the shell's exit status, then the clock and the uptime before and after. */
static bool read_status(int folder, const struct limits *limits, struct outcome *outcome)
{
    AUTO_FD int file = folder_open_file(folder, "status");
    g_autoptr(GString) text = file_head(file, 256);
    g_auto(GStrv) words = g_strsplit(g_strchomp(text->str), " ", -1);
    guint64 status;
    if (g_strv_length(words) != 5 ||
        !g_ascii_string_to_unsigned(words[0], 10, 0, 255, &status, NULL))
        return false;
    /* BusyBox's date has no nanoseconds. */
    int first = g_regex_match_simple("\\.\\d{9}$", words[1], G_REGEX_RAW, 0) ? 1 : 2;
    double seconds = g_ascii_strtod(words[first + 2], NULL) - g_ascii_strtod(words[first], NULL);
    bool killed = status > SHELL_SIGNAL_BASE && status < SHELL_SIGNAL_BASE + 32;
    *outcome = (struct outcome){
        .limit = seconds * 1000 > (double)limits->time_ms ? OVER_TIME : WITHIN_LIMITS,
        .exit_code = killed ? -1 : (int)status,
        .signal = killed ? (int)status - SHELL_SIGNAL_BASE : 0,
        .seconds = seconds > 0 ? MIN(seconds, outcome->seconds) : 0,
    };
    return true;
}

static bool fetch_folder(const struct session *session, struct cache *cache,
                         struct sandbox *sandbox, const struct limits *limits, uint64_t max_bytes,
                         struct outcome *outcome, GError **error)
{
    AUTO_FD int archive = cache_scratch(cache, error);
    struct limits transfer = { .time_ms = TRANSFER_MS, .output_bytes = max_bytes };
    struct outcome fetched;
    if (archive < 0 || !do_chore(session, "fetch", transfer, -1, archive, &fetched, error))
        return false;
    if (fetched.limit == OVER_OUTPUT) {
        outcome->limit = OVER_DISK;
        return true;
    }
    g_autofree char *refusal = NULL;
    if (!archives_unpack(sandbox, archive, SANDBOX_JOB, max_bytes, limits->files + LIMIT_FILES,
                         session->cancel, &refusal, error))
        return false;
    return (!refusal && read_status(sandbox->out, limits, outcome)) ||
           error_set(error, "the results from %s are damaged: %s", machine_name(session->machine),
                     refusal ? refusal : "they hold no exit status");
}

static bool visit(const struct session *session, struct cache *cache, struct sandbox **sandbox,
                  const struct command *command, struct outcome *outcome, GError **error)
{
    uint64_t sent_bytes;
    if (!send_folder(session, cache, *sandbox, &sent_bytes, error) ||
        !run_command(session, command, outcome, error))
        return false;
    uint64_t max_bytes = sent_bytes + command->limits.disk_bytes;
    sandbox_close(*sandbox);
    *sandbox = sandbox_open(2 * max_bytes + 4 * KIB * command->limits.files, error);
    return *sandbox &&
           (outcome->limit != WITHIN_LIMITS ||
            fetch_folder(session, cache, *sandbox, &command->limits, max_bytes, outcome, error));
}

bool remote_run(const struct machine *machine, const char *name, struct cache *cache,
                struct sandbox **sandbox, const struct command *command, struct outcome *outcome,
                GError **error)
{
    struct session session = { machine, name, command->cancel };
    g_autoptr(GError) fault = NULL;
    visit(&session, cache, sandbox, command, outcome, &fault);
    /* A machine that has failed is cleaned when it is next checked. */
    if (!g_error_matches(fault, AGENT_ERROR, AGENT_ERROR_MACHINE) &&
        !remote_clean(machine, name, -1, error))
        return false;
    if (!fault)
        return true;
    g_propagate_error(error, g_steal_pointer(&fault));
    return false;
}
