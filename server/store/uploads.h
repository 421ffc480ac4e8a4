/* Who uploaded each blob. That lets their group use it, and counts against their quota. */
#pragma once

#include "api/spec.h"
#include "server/store/spool.h"
#include "server/store/store.h"

/* Whether the owner's quota has room for these sealed spools. What they have stored is free. */
bool uploads_fit(struct txn *txn, const char *owner, struct spool *const *spools, size_t count,
                 struct spec_error *error);

/* Records that the owner has uploaded a stored blob. */
void uploads_record(struct txn *txn, const char *owner, const struct spool *spool);

/* Gives the room that a blob takes back to those who uploaded it, before it is removed. */
void uploads_refund(struct txn *txn, const char *sha256, gint64 bytes);

/* Gives up the owner's blobs that no job of their group holds. Unheld, they go within keep_ms. */
void uploads_forget_unused(struct txn *txn, const char *owner, gint64 keep_ms);
