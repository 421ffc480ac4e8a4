/* Replies as libmicrohttpd sends them, and a cache of those for jobs that have ended. */
#pragma once

#include "server/http/call.h"

#include <microhttpd.h>

/* Returns a new response that has taken the reply's text or file; a stream uses reader instead. */
struct MHD_Response *response_new(struct reply *reply, MHD_ContentReaderCallback reader,
                                  void *data);

struct response_cache;

struct response_cache *response_cache_new(void);
void response_cache_free(struct response_cache *cache);

/* Borrows the response for a job, if there is one that who may see. */
struct MHD_Response *response_cache_find(struct response_cache *cache, const char *id,
                                         const struct identity *who);

/* Changes with each clearing: a reply that was read before one must not be added after it. */
unsigned response_cache_era(const struct response_cache *cache);

/* Consumes response, unless it returns false. */
bool response_cache_add(struct response_cache *cache, unsigned era, const char *id,
                        const char *scope, struct MHD_Response *response, size_t bytes);

void response_cache_clear(struct response_cache *cache);
