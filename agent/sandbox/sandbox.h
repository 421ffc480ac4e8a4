/*
 * A sandbox: namespaces from bubblewrap in which only the toolchain is visible, a system call
 * filter, and one writable folder in memory whose size the kernel caps.
 *
 * Between commands no process of the job is alive, so its folders can be read and filled without
 * races. Their descriptors outlive the sandbox; the memory is freed with the last of them, and so
 * there is never a hostile tree to delete.
 */
#pragma once

#include "agent/command.h"
#include "agent/sandbox/wire.h"

#include <glib.h>
#include <stdbool.h>

struct sandbox {
    int work, out; /* SANDBOX_WORK and SANDBOX_OUT */

    /* Private. */
    int job, socket, messages;
    int pid;
    unsigned user;
};

/* `capacity_bytes` must cover what the agent puts in and every command's disk limit. */
struct sandbox *sandbox_open(uint64_t capacity_bytes, GError **error);

/* Runs a command in SANDBOX_WORK. After a failure the sandbox can only be closed. */
bool sandbox_run(struct sandbox *sandbox, const struct command *command, struct outcome *outcome,
                 GError **error);

/* Returns a copy to use as a command's input: a job could reopen the original and change it. */
int sandbox_add_input(const struct sandbox *sandbox, int file, GError **error);

/* Returns once every process is gone. */
void sandbox_close(struct sandbox *sandbox);

/* Whether a job could read this path of the machine. */
bool sandbox_exposes(const char *path);

/* Tries a sandbox. The message on failure says how to mend the machine. */
bool sandbox_check(GError **error);

typedef struct sandbox Sandbox;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sandbox, sandbox_close)
