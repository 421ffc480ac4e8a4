/* weft-agent: the worker on a machine of its own. */
#include "agent/boards/config.h"
#include "agent/boards/slurm.h"
#include "agent/error.h"
#include "agent/files.h"
#include "agent/flag.h"
#include "agent/job/trial.h"
#include "agent/link.h"
#include "agent/worker.h"
#include "api/text.h"

#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>

#define EXIT_USAGE 2

static struct {
    char *server_url, *token_file, *state_dir, *name, *boards_file, *ca_file;
    int slots;
    gboolean check, check_sandbox, one_task, version;
} options;

static const GOptionEntry option_entries[] = {
    { "server", 0, 0, G_OPTION_ARG_FILENAME, &options.server_url, "The daemon's address", "URL" },
    { "token-file", 0, 0, G_OPTION_ARG_FILENAME, &options.token_file,
      "A file that holds a token with the agent role", "FILE" },
    { "state", 0, 0, G_OPTION_ARG_FILENAME, &options.state_dir, "This agent's own folder", "DIR" },
    { "config", 0, 0, G_OPTION_ARG_FILENAME, &options.boards_file,
      "The boards to serve (default: this machine and every simulator)", "FILE" },
    { "name", 0, 0, G_OPTION_ARG_FILENAME, &options.name,
      "The agent's name in the farm (default: the host name)", "NAME" },
    { "slots", 0, 0, G_OPTION_ARG_INT, &options.slots,
      "Builds and simulations at once (default: one for each CPU)", "N" },
    { "ca-file", 0, 0, G_OPTION_ARG_FILENAME, &options.ca_file,
      "The authority that signed the daemon's certificate", "FILE" },
    { "check", 0, 0, G_OPTION_ARG_NONE, &options.check,
      "Try the sandbox, the daemon and every board, say what to mend, and exit", NULL },
    { "check-sandbox", 0, 0, G_OPTION_ARG_NONE, &options.check_sandbox, "Try only the sandbox",
      NULL },
    { "one-task", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &options.one_task, NULL, NULL },
    { "version", 0, 0, G_OPTION_ARG_NONE, &options.version, "Print the version", NULL },
    G_OPTION_ENTRY_NULL,
};

static bool parse_options(int argc, char **argv, GError **error)
{
    g_autoptr(GOptionContext) context =
        g_option_context_new("- build and run a Weft daemon's jobs");
    g_option_context_add_main_entries(context, option_entries, NULL);
    if (!g_option_context_parse(context, &argc, &argv, error))
        return false;
    if (argc > 1)
        return error_set(error, "unexpected argument '%s'", argv[1]);
    if (options.slots < 0)
        return error_set(error, "--slots cannot be negative");
    if (options.name && !text_is_identifier(options.name))
        return error_set(error, "--name takes up to 64 letters, digits and ._-@");
    if (!options.server_url != !options.token_file)
        return error_set(error, "--server and --token-file go together");
    return options.check || options.check_sandbox || options.one_task || options.version ||
           (options.server_url && options.state_dir) ||
           error_set(error, "--server, --token-file and --state are needed");
}

static char *read_token(GError **error)
{
    char *token;
    return g_file_get_contents(options.token_file, &token, NULL, error) ? g_strstrip(token) : NULL;
}

static bool check_daemon(GError **error)
{
    g_autofree char *token = read_token(error);
    struct link *link = token ? link_new(options.server_url, token, options.ca_file, error) : NULL;
    if (!link)
        return false;
    /* Only a token that may serve as an agent gets as far as hearing that there is no such lease.
     */
    json_auto_t *body = json_pack("{s:i}", "fence", 1);
    struct client_request request = { "POST", "/v1/leases/check/renew", .json = body };
    g_auto(ClientResponse) response = { 0 };
    bool good = link_try(link, &request, &response, error) &&
                (response.status == 409 || link_accepted(&response, "cannot serve", error));
    link_free(link);
    return good;
}

/* Prints one line of --check's verdict, and consumes the error. */
static bool report(const char *subject, bool good, GError **error)
{
    printf("%s: %s%s\n", subject, good ? "ok" : "FAILED: ", good ? "" : (*error)->message);
    fflush(stdout);
    g_clear_error(error);
    return good;
}

static bool check_everything(void)
{
    GError *error = NULL;
    bool sandbox_works = report("sandbox", worker_check_sandbox(&error), &error);
    bool good = sandbox_works;
    if (options.server_url)
        good &= report("daemon", check_daemon(&error), &error);
    g_autofree char *name = config_agent_name(options.name);
    g_autoptr(GPtrArray) boards = config_read_boards(options.boards_file, name, 1, &error);
    good &= report("configuration", boards != NULL, &error);
    for (unsigned i = 0; sandbox_works && boards && i < boards->len; i++) {
        struct board *board = boards->pdata[i];
        g_autofree char *subject = g_strconcat("board ", board->name, NULL);
        good &= report(subject, trial_run(board, &error), &error);
    }
    return good;
}

/* Returns a flag that these signals raise. They must be blocked before any thread starts. */
static int catch_stop_signals(void)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    return signalfd(-1, &stops, SFD_CLOEXEC);
}

static bool serve(GError **error)
{
    AUTO_FD int stop = catch_stop_signals();
    if (options.one_task)
        return slurm_serve_one(stop, error);
    g_autofree char *token = read_token(error);
    if (!token || !worker_check_sandbox(error))
        return false;
    struct worker_config config = { .server_url = options.server_url,
                                    .token = token,
                                    .state_dir = options.state_dir,
                                    .name = options.name,
                                    .boards_file = options.boards_file,
                                    .ca_file = options.ca_file,
                                    .slots = options.slots };
    struct worker *worker = worker_start(&config, error);
    if (!worker)
        return false;
    g_message("serving %s", options.server_url);
    flag_wait(stop, -1);
    worker_stop(worker);
    return true;
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "");
    signal(SIGPIPE, SIG_IGN);
    g_autoptr(GError) error = NULL;
    if (!parse_options(argc, argv, &error)) {
        fprintf(stderr, "weft-agent: %s; see --help\n", error->message);
        return EXIT_USAGE;
    }
    if (options.version)
        return puts("weft-agent " WEFT_VERSION) < 0;
    if (options.check_sandbox)
        return !report("sandbox", worker_check_sandbox(&error), &error);
    if (options.check)
        return !check_everything();
    if (!serve(&error))
        fprintf(stderr, "weft-agent: %s\n", error->message);
    return error != NULL;
}
