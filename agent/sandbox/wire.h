/*
 * What the agent and weft-init, the first process of a sandbox, say to each other on their socket.
 *
 * weft-init opens with a message that carries a descriptor of SANDBOX_JOB. The agent then sends a
 * wire_request for each command, and gets a struct outcome once all of its processes are gone. Any
 * message in between stops the command. Closing the socket ends the sandbox.
 */
#pragma once

#include "agent/command.h"

#include <stdbool.h>
#include <stddef.h>

#define WIRE_SOCKET 3

/* Paths inside every sandbox. */
#define SANDBOX_PREFIX "/weft"
#define SANDBOX_SUPPORT SANDBOX_PREFIX "/lib/weft"
#define SANDBOX_JOB "/job" /* all that is writable; holds the three below */
#define SANDBOX_WORK SANDBOX_JOB "/work"
#define SANDBOX_OUT SANDBOX_JOB "/out" /* programs, reports and profiles */
#define SANDBOX_TMP SANDBOX_JOB "/tmp"

/* The descriptors of a request. WIRE_WORDS holds argv and then the environment, NUL-terminated. */
enum { WIRE_STDIN, WIRE_STDOUT, WIRE_STDERR, WIRE_WORDS, WIRE_FD_COUNT };

struct wire_request {
    struct limits limits;
    uint32_t argument_count; /* 0 in a message that only stops a command */
    uint32_t variable_count;
};

bool wire_send(int socket, const void *message, size_t size, const int *fds, int fd_count);

/* False when the other side has gone. Descriptors that were not sent are set to -1. */
bool wire_receive(int socket, void *message, size_t size, int *fds, int fd_count);
