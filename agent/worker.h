/*
 * The worker: pulls tasks from a daemon over HTTP, builds and runs them, and reports back.
 *
 * weft-agent is a main() around this, and weftd links it as its built-in worker. It runs on
 * threads of its own, installs no signal handlers and waits only for its own children. The process
 * must ignore SIGPIPE.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Strings are copied. */
struct worker_config {
    const char *server_url;  /* "http://127.0.0.1:8420" */
    const char *token;       /* with the agent's or the administrator's role */
    const char *state_dir;   /* the worker's own folder; created if missing */
    const char *name;        /* NULL: the machine's host name */
    const char *boards_file; /* NULL: this machine as `host`, and every simulator */
    const char *ca_file;     /* NULL: the system's authorities vouch for an https server */
    unsigned slots;          /* builds and simulations at once; 0: one for each usable CPU */
};

struct worker;

/* Runs a command in the sandbox. On failure the message gives the cause and how to mend it. */
bool worker_check_sandbox(GError **error);

/* Returns at once; the threads keep trying until the daemon answers. NULL on a bad set-up. */
struct worker *worker_start(const struct worker_config *config, GError **error);

/*
 * Kills what is running, joins the threads and frees the worker. It waits at most a moment for the
 * daemon, so the daemon may call it after its loop has stopped.
 */
void worker_stop(struct worker *worker);
