#include "server/settings.h"

#include "api/bounds.h"
#include "server/store/db.h"

#include <stdlib.h>

static bool load_target(json_t *targets, const char *path, GError **error)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autofree char *name = NULL;
    if (!g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, error) ||
        !(name = g_key_file_get_string(file, "target", "name", error))) {
        g_prefix_error(error, "%s: ", path);
        return false;
    }
    g_autofree char *description = g_key_file_get_string(file, "target", "description", NULL);
    json_object_set_new(
        targets, name,
        json_pack("{ss ss si sb}", "name", name, "description", description ? description : "",
                  "cores", g_key_file_get_integer(file, "target", "cores", NULL), "simulated",
                  g_key_file_get_boolean(file, "target", "simulated", NULL)));
    return true;
}

/* A daemon installed without the compiler has no target files, and learns targets from agents. */
static bool load_targets(struct settings *settings, GError **error)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", error);
    if (!program)
        return false;
    settings->support_dir = g_canonicalize_filename("../../lib/weft", program);
    settings->targets = json_object();

    g_autofree char *folder = g_build_filename(settings->support_dir, "targets", NULL);
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (g_str_has_suffix(name, ".conf") && !load_target(settings->targets, path, error))
            return false;
    }
    return true;
}

static bool check(const struct settings *s, GError **error)
{
    if (!s->state_dir)
        return fail_with(error, "--state DIR is required; see --help");
    if (!s->tls_cert != !s->tls_key)
        return fail_with(error, "--tls-cert and --tls-key go together");
    if (!s->database != !s->s3_url)
        return fail_with(error, "--database and --s3 go together");
    if (s->database && !db_is_shared(s->database))
        return fail_with(error, "--database takes a URL that starts with postgresql://");
    if (s->database && (s->backup_to || s->restore_from))
        return fail_with(error,
                         "back up and restore PostgreSQL and the bucket with their own tools");
    if (s->backup_to && s->restore_from)
        return fail_with(error, "choose one of --backup and --restore");
    if (s->workers < -1 || s->workers > LIMIT_CORES)
        return fail_with(error, "--workers must be from 0 to %d", LIMIT_CORES);
    if (!(s->lease_s >= 0.5 && s->lease_s <= LIMIT_WAIT_S))
        return fail_with(error, "--lease must be from 0.5 to %d seconds", LIMIT_WAIT_S);
    if (!(s->keep_days > 0 && s->keep_days <= 1e6) || s->keep_mb < 1 || s->keep_mb > G_MAXINT)
        return fail_with(error,
                         "--keep-days and --keep-mb must be positive and of a sensible size");
    if (s->min_free_mb < 0 || s->max_memory_mb < LEAST_MEMORY_MB || s->max_connections < 8 ||
        s->max_requests < 1 || s->rate < 1)
        return fail_with(error,
                         "a limit is too low to serve anything; see --help for the defaults");
    if (!text_is_identifier(s->name))
        return fail_with(error, "--name takes letters, digits and ._-@");
    return true;
}

bool settings_parse(struct settings *s, int argc, char **argv, GError **error)
{
    *s = (struct settings){ .workers = -1,
                            .lease_s = 30,
                            .keep_days = 30,
                            .keep_mb = 20480,
                            .min_free_mb = 256,
                            .max_memory_mb = 16384,
                            .max_connections = 8192,
                            .max_requests = 2500,
                            .rate = 1000 };
    gboolean version = false;
    const GOptionEntry options[] = {
        { "state", 0, 0, G_OPTION_ARG_FILENAME, &s->state_dir, "Where everything is kept", "DIR" },
        { "listen", 0, 0, G_OPTION_ARG_STRING, &s->listen,
          "Address to serve; port 0 picks a free one (127.0.0.1:8420)", "HOST:PORT" },
        { "workers", 0, 0, G_OPTION_ARG_INT, &s->workers,
          "Tasks that the built-in worker does at once; 0 for none (one for each CPU)", "N" },
        { "name", 0, 0, G_OPTION_ARG_STRING, &s->name,
          "The built-in worker's name (local; with --database, the host's)", "NAME" },
        { "tls-cert", 0, 0, G_OPTION_ARG_FILENAME, &s->tls_cert,
          "Serve HTTPS with this PEM certificate chain", "FILE" },
        { "tls-key", 0, 0, G_OPTION_ARG_FILENAME, &s->tls_key, "Its private key", "FILE" },
        { "webhook-host", 0, 0, G_OPTION_ARG_STRING_ARRAY, &s->webhook_hosts,
          "A host that webhooks may go to; repeatable (none)", "HOST[:PORT]" },
        { "lease", 0, 0, G_OPTION_ARG_DOUBLE, &s->lease_s,
          "How long a silent agent keeps its task (30)", "SECONDS" },
        { "keep-days", 0, 0, G_OPTION_ARG_DOUBLE, &s->keep_days,
          "Remove ended jobs and unused builds after this long (30)", "DAYS" },
        { "keep-mb", 0, 0, G_OPTION_ARG_INT64, &s->keep_mb,
          "Remove the oldest of them above this size (20480)", "MB" },
        { "min-free-mb", 0, 0, G_OPTION_ARG_INT64, &s->min_free_mb,
          "Refuse new jobs with less free disk than this (256)", "MB" },
        { "max-memory-mb", 0, 0, G_OPTION_ARG_INT64, &s->max_memory_mb,
          "The largest memory_mb that a job may ask for (16384)", "MB" },
        { "max-connections", 0, 0, G_OPTION_ARG_INT, &s->max_connections, "Open connections (8192)",
          "N" },
        { "max-requests", 0, 0, G_OPTION_ARG_INT, &s->max_requests,
          "Requests in flight for one user (2500)", "N" },
        { "rate", 0, 0, G_OPTION_ARG_INT, &s->rate, "Requests a second for one user (1000)", "N" },
        { "database", 0, 0, G_OPTION_ARG_STRING, &s->database,
          "Keep jobs in PostgreSQL, which several daemons can share", "URL" },
        { "s3", 0, 0, G_OPTION_ARG_STRING, &s->s3_url,
          "The bucket for large files that goes with --database", "URL" },
        { "s3-region", 0, 0, G_OPTION_ARG_STRING, &s->s3_region, "Its region (us-east-1)", "NAME" },
        { "backup", 0, 0, G_OPTION_ARG_FILENAME, &s->backup_to,
          "Copy the state to a new folder and exit; the daemon may be running", "DIR" },
        { "restore", 0, 0, G_OPTION_ARG_FILENAME, &s->restore_from,
          "Check a backup, make the state folder from it and exit", "DIR" },
        { "version", 0, 0, G_OPTION_ARG_NONE, &version, "Print the version and exit", NULL },
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new("- the Weft service");
    g_option_context_add_main_entries(context, options, NULL);
    if (!g_option_context_parse(context, &argc, &argv, error))
        return false;
    if (version) {
        g_print("weftd %s\n", WEFT_VERSION);
        exit(EXIT_SUCCESS);
    }
    if (argc > 1)
        return fail_with(error, "unexpected argument '%s'", argv[1]);
    if (!s->listen)
        s->listen = g_strdup("127.0.0.1:8420");
    if (!s->name)
        s->name = g_strdup(s->database ? g_get_host_name() : "local");
    if (!s->s3_region)
        s->s3_region = g_strdup("us-east-1");
    return check(s, error) && load_targets(s, error);
}

void settings_clear(struct settings *s)
{
    g_free(s->state_dir);
    g_free(s->listen);
    g_free(s->name);
    g_free(s->tls_cert);
    g_free(s->tls_key);
    g_strfreev(s->webhook_hosts);
    g_free(s->database);
    g_free(s->s3_url);
    g_free(s->s3_region);
    g_free(s->backup_to);
    g_free(s->restore_from);
    g_free(s->support_dir);
    json_decref(s->targets);
}
