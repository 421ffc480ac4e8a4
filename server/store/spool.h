/* Bytes on their way in: in memory while few, then in a temporary file. Its calls may block. */
#pragma once

#include "api/digest.h"
#include "server/common.h"
#include "server/settings.h"

struct spool {
    const struct settings *settings;
    gint64 bytes;
    int error;       /* the first errno; later writes do nothing */
    GString *memory; /* NULL once the bytes are in the file */
    char *path;
    int fd;
    struct digest digest;
    char sha256[SHA256_HEX_LENGTH + 1]; /* set by spool_seal */
    char *object;                       /* in the bucket, set by spool_publish */
};

/* Empties the folder of temporary files, which a killed daemon may have left. */
bool spool_prepare(const struct settings *settings, GError **error);

/* Whether the disk has room for this many bytes above the administrator's reserve. */
bool spool_has_room(const struct settings *settings, gint64 bytes);

struct spool *spool_new(const struct settings *settings);
void spool_write(struct spool *spool, const void *bytes, size_t length);

/* Moves the bytes out of memory now. */
void spool_spill(struct spool *spool);

/* Ends the writing, and puts a file safely on disk. Returns 0 or an errno. */
int spool_seal(struct spool *spool);

/* Makes a sealed spool ready to become a blob: with a bucket, its file is uploaded. */
bool spool_publish(struct spool *spool, GError **error);

/* Returns a new reference to a sealed spool's bytes, or NULL if its file cannot be read. */
GBytes *spool_contents(const struct spool *spool);

/* Removes the file and the object too, unless they have become a blob. */
void spool_free(struct spool *spool);
