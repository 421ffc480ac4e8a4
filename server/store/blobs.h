/*
 * Content by its SHA-256. Small blobs are rows, so that they share their job's commit; the others
 * are files, or objects in the bucket. A blob lives while a job or a cached build holds it, or
 * until its keep time.
 */
#pragma once

#include "server/store/spool.h"
#include "server/store/store.h"

/* Returns a new string: where a state folder or a backup keeps a blob's file. */
char *blobs_path(const char *state_dir, const char *sha256);

/* Makes the folder of files. Returns its descriptor, or -1; a shared flock stops all removal. */
int blobs_open_folder(const char *state_dir);

/*
 * Stores a published spool, taking its file. An owner, if given, may then use the blob. A
 * concurrent transaction needs the locks named by the digest and the owner.
 */
void blobs_put(struct txn *txn, struct spool *spool, const char *owner, gint64 keep_ms);

/* A blob's size; -1 if it is not stored, or if a scope is given and nobody in it uploaded it. */
gint64 blobs_size(struct txn *txn, const char *sha256, const char *scope);

/* Makes sure that a blob lives for at least half of keep_ms more, held or not. */
void blobs_keep(struct txn *txn, const char *sha256, gint64 keep_ms);

/* Whether a blob is in the bucket, where only blobs_read reaches it. */
bool blobs_is_remote(struct txn *txn, const char *sha256);

/* Returns a descriptor to read any other blob from, or -1. */
int blobs_open(struct txn *txn, const char *sha256);

/* Returns up to length new bytes of a blob from offset; or fails the transaction, and none. */
GBytes *blobs_read(struct txn *txn, const char *sha256, gint64 offset, size_t length);

/* holder is a job's id or a build's key. */
void blobs_hold(struct txn *txn, const char *holder, const char *sha256);
void blobs_release(struct txn *txn, const char *holder);

/* Removes some of the blobs that nothing needs. */
void blobs_collect(struct txn *txn);
