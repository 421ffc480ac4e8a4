/* Running clang: lists of words, commands that run side by side, and a folder for their files. */
#pragma once

#include "compiler/ir/arena.h"

#include <stdbool.h>
#include <sys/types.h>

#define CLANG "clang-19"

/* Prints "weftcc: error: ..." and exits. */
_Noreturn void fail(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The installed lib/weft, or a path under it. */
const char *support_path(const char *name);

/* A list of words borrows its strings and, like the arena, lasts as long as the process. Its
 * `pdata` ends in NULL. */
GPtrArray *words_new(void);
void words_add_all(GPtrArray *words, const char *const *more);
#define WORDS_ADD(words, ...) words_add_all(words, (const char *const[]){ __VA_ARGS__, NULL })
void words_extend(GPtrArray *words, const GPtrArray *more);
#define WORDS_OF(words) ((const char *const *)(words)->pdata)

/* A new folder that is removed when the process ends. */
const char *work_folder(void);
/* A path for a file of that name, in a new folder under the work folder. */
const char *work_path(const char *name);

/* These end the process on failure. The text is in the arena, and `length` may be NULL. */
const char *file_read(const char *path, size_t *length);
void file_write(const char *path, const void *data, size_t length);

struct command {
    GPtrArray *words;        /* starts as clang's name alone */
    const char *folder;      /* to run in, or NULL */
    const char *output_path; /* for standard output, or NULL to pass it on */
    const char *errors_path;
    pid_t pid;
    bool succeeded;
};

struct command *command_new(void);
/* Starts it, once fewer commands are running than there are cores. */
void command_start(struct command *command);
/* Starts a command that is a copy of this process, and that exits with the result of `work`. */
struct command *command_fork(int (*work)(void *data), void *data);
/* Waits for it, and says whether it succeeded. */
bool command_finish(struct command *command);
bool command_run(struct command *command);
/* Waits for it, and passes on what it wrote to standard error if it failed. */
bool command_finish_or_tell(struct command *command);
/* Runs it, and passes on what it wrote to standard error. */
bool command_run_and_tell(struct command *command);
/* What a finished command wrote to standard error. */
const char *command_errors(const struct command *command);
/* Becomes the command. */
_Noreturn void command_exec(struct command *command);

/* Calls `work` in a process of its own, which exits with the result. Returns the wait status. */
int process_isolate(int (*work)(void *data), void *data, const char *errors_path);
