/*
 * Turns a submission's fields and files, from a query, a multipart body, JSON or a raw body, into
 * specs and the spools that they name. It writes files, so it runs off the loop.
 *
 * After the first fault the rest is ignored, and form_finish reports that one.
 */
#pragma once

#include "api/spec.h"
#include "server/store/spool.h"

#define BATCH_JOBS_MAX 1000

struct form {
    const struct settings *settings;
    bool is_batch;
    unsigned status; /* of the refusal; 0 while all is well */
    struct spec_error error;

    GPtrArray *specs;   /* set by form_finish */
    json_t *varied;     /* in a batch, an object for each spec */
    GPtrArray *uploads; /* struct spool */
    char *wait;         /* if it came as a field */

    struct spec *shared;
    json_t *axes;    /* by field, the values that a batch runs through */
    char *body_name; /* of a raw body */
    gint64 memory_bytes, text_bytes;
    struct {
        char *field, *filename;
        struct spool *spool;
    } part;
};

struct form *form_new(const struct settings *settings, bool is_batch);
void form_free(struct form *form);

void form_fail(struct form *form, unsigned status, const char *field, const char *message);

/* A field of a query. */
void form_add_text(struct form *form, const char *field, const char *text, size_t length);

/* The next piece of a multipart body. field and filename may be NULL; offset 0 starts a part. */
void form_add_piece(struct form *form, const char *field, const char *filename, const char *bytes,
                    guint64 offset, size_t length);

void form_add_json(struct form *form, const json_t *object);

/* Consumes a sealed spool that holds one source file or an archive. */
void form_add_body(struct form *form, struct spool *body);

bool form_finish(struct form *form);
