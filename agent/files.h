/*
 * Files reached through descriptors. A job's folder is hostile: nothing here follows a symbolic
 * link, leaves the folder it was given, or blocks on a named pipe.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#define AUTO_FD __attribute__((cleanup(fd_close)))

/* Closes *fd unless it is negative, and sets it to -1. */
void fd_close(int *fd);

/* A file in `directory` that has no name, and so vanishes with its last descriptor. */
int file_temporary(const char *directory, GError **error);
int file_from_bytes(const void *bytes, size_t size, GError **error);
uint64_t file_size(int fd);
bool file_write(int fd, const void *bytes, size_t size, GError **error);

/* These leave the offset of the file that they read alone. */
bool file_copy(int from, int to, GError **error);
bool file_equal(int a, int b);
GString *file_read(int fd, uint64_t offset, size_t max_bytes);
GString *file_head(int fd, size_t max_bytes);
GString *file_tail(int fd, size_t max_bytes);
/* Returns NULL only if the file cannot be mapped. */
GBytes *file_map(int fd, GError **error);
char *file_sha256(int fd);

/* These return -1 and set errno unless `path` is a regular file or a folder, respectively. */
int folder_open_file(int folder, const char *path);
int folder_open_folder(int folder, const char *path);
/* Copies `source` to a new file, making the folders above it. */
bool folder_add_file(int folder, const char *path, int source, mode_t mode, GError **error);

struct folder_entry {
    char *path;
    struct stat status;
};

/*
 * Returns every struct folder_entry below `folder`, sorted by path, having made each one readable.
 * No process may be changing the folder. Nesting past FOLDER_MAX_DEPTH is AGENT_ERROR_LIMIT.
 */
#define FOLDER_MAX_DEPTH 64
GPtrArray *folder_list(int folder, GError **error);
