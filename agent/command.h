/* A command and how it ended, alike for the sandbox and for the agent's own helper programs. */
#pragma once

#include <stdint.h>

enum limit {
    WITHIN_LIMITS,
    OVER_TIME,
    OVER_MEMORY,
    OVER_PROCESSES,
    OVER_DISK,
    OVER_FILES,
    OVER_OUTPUT,
    OVER_DEPTH, /* of folders; found only afterwards */
};

/* Each holds for the whole tree of processes. Outside the sandbox only the first two apply. */
struct limits {
    uint64_t time_ms;
    uint64_t output_bytes; /* of each stream */
    uint64_t memory_bytes;
    uint64_t processes; /* threads count too */
    uint64_t disk_bytes;
    uint64_t files;
};

/* Descriptors are borrowed. */
struct command {
    const char *const *argv;
    const char *const *environment; /* added to the usual one; may be NULL */
    struct limits limits;
    int input;      /* a file, or -1 for no input */
    int outputs[2]; /* files that get stdout and stderr; the same one twice interleaves them */
    int cancel;     /* becomes readable when the command should be killed; or -1 */
};

struct outcome {
    enum limit limit; /* the one that ended the command */
    int exit_code;    /* -1 if a signal ended it */
    int signal;
    double seconds;
    uint64_t peak_memory_bytes;
};
