/*
 * The job spec: what a user asks for. The daemon, the agent and the command line all fill one
 * through spec_set, so a field is validated in one place. A spec names files only by digest;
 * whoever holds the bytes stores them first.
 */
#pragma once

#include "api/text.h"

#include <glib.h>

struct spec_file {
    char *name; /* passes text_is_relative_path */
    char sha256[SHA256_HEX_LENGTH + 1];
};

/* Text is NULL when absent, unless a default is given; lists are never NULL. */
struct spec {
    GPtrArray *sources; /* struct spec_file: files, or archives (spec_is_archive) */
    char *build;        /* "files", "make", "cmake" or "meson" */
    char *program;      /* the executable that a project's own build makes */
    GPtrArray *inputs;  /* struct spec_file */
    char *stdin_sha256;
    char **args;
    char **cflags; /* from the allow-list, one word each: "-DN=9", never "-D" "N=9" */

    char *target;      /* "host" by default */
    char *board;       /* "sim", "hardware" or a board's name; spec_finish gives the default */
    gint64 cores;      /* 0: all that the board has */
    gint64 plan_cores; /* on a host, what the build is planned for; 0: cores */
    bool parallelize;
    bool verify;
    bool profile;
    bool cache;
    bool tune;
    bool oscar;
    char *profile_only;
    gint64 trace_limit;
    char *fp;         /* "exact" or "fast" */
    double tolerance; /* negative: none */
    char *dma;        /* these three hold one of the field's choices, the first by default */
    char *homing;
    char *dispatch;
    /* For scima; NULL or negative where not given. */
    char *scm;
    gint64 scm_ways, memory_latency, memory_bandwidth, line_bytes;

    double timeout_s;
    gint64 memory_mb;
    gint64 priority; /* higher runs first */
    char **tags;
    char **labels;
    char *supersede;
    double abandon_after_s; /* negative: never */
    char *webhook;

    /* Gates. A negative number is no gate. */
    char *baseline; /* a job's id, a label, or "sha256:…" of a job or profile in JSON */
    double max_regression;
    double min_speedup;
    gint64 max_cycles;
    gint64 max_dma_bytes;
};

/* Why a spec was refused. Both are valid UTF-8. */
struct spec_error {
    char field[128];
    char message[512];
};

/* Fills error and returns false. */
bool spec_refuse(struct spec_error *error, const char *field, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Returns a spec that holds the defaults. */
struct spec *spec_new(void);
void spec_free(struct spec *spec);
typedef struct spec Spec;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spec, spec_free)

/*
 * Sets a field from its text in a form or a query. Lists grow with each call. `source` and `input`
 * take NAME=sha256:HEX, and `stdin` takes sha256:HEX.
 */
bool spec_set(struct spec *spec, const char *field, const char *text, struct spec_error *error);

/* The same from a JSON value: a string, number or boolean, or an array for a list. */
bool spec_set_json(struct spec *spec, const char *field, const json_t *value,
                   struct spec_error *error);

/* The same for each member of an object. */
bool spec_set_all(struct spec *spec, const json_t *object, struct spec_error *error);

/* Checks the fields against each other and fills the defaults that depend on others. */
bool spec_finish(struct spec *spec, struct spec_error *error);

/* Returns a finished spec, or NULL. Reads what spec_to_json writes. */
struct spec *spec_from_json(const json_t *object, struct spec_error *error);

/* Returns a new object with every field that has a value, in a fixed order. */
json_t *spec_to_json(const struct spec *spec);

/* Returns a new object with those fields of such an object that can change a build's product. */
json_t *spec_build_fields(const json_t *spec);

/* The name of field number index, or NULL past the last. */
const char *spec_field_name(size_t index);

/* Whether a source with this name is an archive to expand. */
bool spec_is_archive(const char *name);

/* Before its name, the artifact of a source that came in an archive. */
#define SPEC_UNPACKED_SOURCES "sources/"

/* A report's file without its leading ./ and ../, as /sources names it. Borrows from file. */
const char *spec_source_name(const char *file);

/* The digest in "sha256:HEX", or NULL if text has another form. Borrows from text. */
const char *spec_blob_reference(const char *text);
