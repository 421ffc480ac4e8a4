/* What the administrator chose. Fixed once the daemon has started, so any thread may read it. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

struct settings {
    char *state_dir;
    char *listen;
    char *name;  /* of the built-in worker */
    int workers; /* negative: one for each CPU */
    char *tls_cert;
    char *tls_key;
    char **webhook_hosts;
    double lease_s;
    double keep_days;
    gint64 keep_mb;
    gint64 min_free_mb;
    gint64 max_memory_mb;
    int max_connections;
    int max_requests; /* in flight, for one user */
    int rate;         /* requests a second, for one user */
    char *database;   /* a PostgreSQL URL, or NULL for SQLite in the state folder */
    char *s3_url;
    char *s3_region;
    char *backup_to;
    char *restore_from;

    char *support_dir;     /* lib/weft */
    json_t *targets;       /* the installed target files, by name */
    struct bucket *bucket; /* opened from s3_url, or NULL */
};

bool settings_parse(struct settings *settings, int argc, char **argv, GError **error);
void settings_clear(struct settings *settings);

static inline gint64 settings_lease_ms(const struct settings *settings)
{
    return (gint64)(settings->lease_s * 1000);
}
