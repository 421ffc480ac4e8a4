/* The report and the profile. A job can write either one itself, so neither is trusted. */
#pragma once

#include <glib.h>
#include <jansson.h>

enum document { DOCUMENT_REPORT, DOCUMENT_PROFILE };

/*
 * Returns a new object of bounded size and depth whose known fields have the right types, with
 * files named as the user knows them; or NULL.
 */
json_t *document_parse(enum document kind, const char *text, size_t length, GError **error);
json_t *document_read(enum document kind, int folder, const char *path, GError **error);
