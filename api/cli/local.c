#include "api/cli/local.h"

#include "api/cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static GPid daemon_pid;

/* Ctrl-C must leave it time to cancel the job, and it must not outlive a killed command. */
static void follow_parent(G_GNUC_UNUSED void *unused)
{
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static void stop_daemon(void)
{
    fflush(stdout);
    kill(daemon_pid, SIGTERM);
    waitpid(daemon_pid, NULL, 0);
}

/* The lock is held until the process ends. */
static void wait_for_turn(const char *folder)
{
    int lock = g_mkdir_with_parents(folder, 0700) < 0 ? -1 : open(folder, O_RDONLY | O_CLOEXEC);
    if (lock < 0)
        quit(STATUS_FARM, "cannot create %s: %s", folder, g_strerror(errno));
    if (flock(lock, LOCK_EX | LOCK_NB) < 0) {
        say(stderr, YELLOW, "weft: waiting for another weft --local\n");
        flock(lock, LOCK_EX);
    }
}

void local_start(char **url, char **token)
{
    g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "weft", NULL);
    g_autofree char *state = g_build_filename(folder, "local", NULL);
    wait_for_turn(folder);

    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *bin = g_path_get_dirname(self ? self : "");
    g_autofree char *program = g_build_filename(bin, "weftd", NULL);
    char *argv[] = {
        program, "--state", state, "--listen", "127.0.0.1:0", "--keep-mb", "2048", NULL
    };
    int greeting;
    g_autoptr(GError) error = NULL;
    if (!g_spawn_async_with_pipes(NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, follow_parent, NULL,
                                  &daemon_pid, NULL, &greeting, NULL, &error))
        quit(STATUS_FARM, "--local needs all of Weft installed: %s", error->message);
    atexit(stop_daemon);

    char line[256] = "";
    const char *address =
        read(greeting, line, sizeof line - 1) > 0 ? strstr(line, "http://") : NULL;
    g_autofree char *token_file = g_build_filename(state, "admin.token", NULL);
    if (!address || !g_file_get_contents(token_file, token, NULL, NULL))
        quit(STATUS_FARM, "the local daemon did not start");
    *url = g_strndup(address, strcspn(address, "\n"));
}
