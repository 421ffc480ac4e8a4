/* Child processes outside the sandbox, and the capture of any command's output. */
#pragma once

#include "agent/command.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/*
 * Starts argv in a session of its own with default signals. fds[i] becomes its descriptor i (-1:
 * /dev/null), and it gets no others. Returns -1 on failure.
 */
pid_t process_spawn(const char *const *argv, const char *const *environment, const int *fds,
                    int fd_count, GError **error);

/* Kills the child's process group, and returns the child's wait status. */
int process_kill(pid_t pid);

/* Runs a program that the administrator trusts, such as ssh or a hook. */
bool process_run(const struct command *command, struct outcome *outcome, GError **error);

/* Pipes from a command's stdout and stderr to its output files, capped where they are read. */
struct capture {
    const struct command *command;
    int readers[2];
    int writers[2]; /* for the child */
    uint64_t bytes[2];
    bool overflowed;
};

enum capture_end { CAPTURE_DONE, CAPTURE_OVERFLOW, CAPTURE_DEADLINE, CAPTURE_FAILED };

bool capture_open(struct capture *capture, const struct command *command, GError **error);

/*
 * Copies output until `done` is readable and the pipes are empty. The deadline is on GLib's
 * monotonic clock. An overflow is reported once; after it, output is discarded.
 */
enum capture_end capture_pump(struct capture *capture, int done, gint64 deadline_us,
                              GError **error);
void capture_close(struct capture *capture);
