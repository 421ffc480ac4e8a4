/*
 * A build or a run, as the code that does it sees it: what is asked, the means, and the result.
 *
 * A function that works on a task returns false only when the agent or a board is at fault, or the
 * task was canceled. A job's own failure is a result like any other, recorded with task_fail.
 */
#pragma once

#include "agent/boards/board.h"
#include "agent/cache.h"
#include "agent/command.h"
#include "agent/cpus.h"
#include "agent/sandbox/spare.h"
#include "api/spec.h"

struct task {
    struct spec *spec;
    struct board *board;
    unsigned cores;
    gint64 began_s;      /* since 1970 */
    const json_t *build; /* for a run: the body that completed its build */

    struct cache *cache;
    struct cpus *cpus;
    struct spare *spare; /* for runs; may be NULL */
    int cancel;          /* a flag */
    int live[2];         /* files for the main run's stdout and stderr, relayed as they grow */

    /* The parts of the body that completes it. */
    json_t *error, *result, *artifacts, *files;
    json_t *blobs;       /* small files, which then share the result's one write to the disk */
    uint64_t blobs_room; /* bytes that the daemon would still take there */
};

/* Replaces any earlier failure. Returns the error object, borrowed, for more fields. */
json_t *task_fail(struct task *task, const char *kind, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Fails the task because `subject` ("the program") passed one of these limits. */
void task_fail_limit(struct task *task, const char *subject, enum limit passed,
                     const struct limits *limits);

/* Returns new text such as "passed the memory limit of 64 MB". */
char *limit_describe(enum limit passed, const struct limits *limits);

/* Sets a text field of the result. */
void task_set_text(struct task *task, const char *key, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Adds to the result's `notes`. */
void task_note(struct task *task, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Stores a file and adds it to `list`, the task's artifacts or files. */
bool task_attach(struct task *task, json_t *list, const char *name, int file, GError **error);

/* Attaches `paths` in `folder` under `prefix`, with a note on any that cannot be. */
bool task_attach_files(struct task *task, json_t *list, const char *prefix, int folder,
                       const GPtrArray *paths, GError **error);

/* The digest of an artifact or file of the task's build, borrowed, or NULL. */
const char *task_built_file(const struct task *task, const char *name);

/* The files of the build whose names start with `prefix`, as struct spec_file named by the rest. */
GPtrArray *task_built_files(const struct task *task, const char *prefix);

/* The total size of these struct spec_file, which are fetched on the way. */
bool task_measure_files(struct task *task, const GPtrArray *files, uint64_t *bytes, GError **error);

/* Copies a stored file into a folder. */
bool task_place_file(struct task *task, const char *sha256, int folder, const char *path,
                     unsigned mode, GError **error);
