/* The daemon's stored files, through a cache on this machine's disk. Any thread may use it. */
#ifndef AGENT_CACHE_H
#define AGENT_CACHE_H

#include "agent/link.h"

struct cache;

/*
 * Takes `folder` for itself and empties it: nothing in it was written to survive a crash. Without a
 * link, uploads go no further than the cache. Without a folder, it makes a temporary one.
 */
struct cache *cache_new(const char *folder, struct link *link, GError **error);
void cache_free(struct cache *cache);

/* Returns a descriptor of the file with this digest, or -1. */
int cache_open(struct cache *cache, const char *sha256, int cancel, GError **error);

/* Keeps a copy, unless the file is large. Returns its digest, new. */
char *cache_keep(struct cache *cache, int file);

/* Makes sure that the daemon has the file. Returns its digest, new, or NULL. */
char *cache_upload(struct cache *cache, int file, int cancel, GError **error);

/* Returns a new file with no name, on the cache's disk, or -1. */
int cache_scratch(struct cache *cache, GError **error);

#endif
