/* An S3 bucket, for the large blobs of daemons that share a database. Any thread may call it. */
#pragma once

#include "server/common.h"

struct bucket;

/* Takes the keys from the environment, and tries a write, a read and a removal. */
struct bucket *bucket_open(const char *url, const char *region, GError **error);

/* Waits for the removals that were asked for. */
void bucket_close(struct bucket *bucket);

/* These two block. */
bool bucket_put(struct bucket *bucket, const char *object, GBytes *content, const char *sha256,
                GError **error);
GBytes *bucket_read(struct bucket *bucket, const char *object, gint64 offset, size_t length,
                    GError **error);

/* Removes an object in the background. */
void bucket_remove(struct bucket *bucket, const char *object);
