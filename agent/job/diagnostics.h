/* The compiler's and linker's messages, read out of a build's log. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* At most this many errors are listed, and as many warnings and notes. */
#define DIAGNOSTICS_MAX 100

/* Returns a new array, as the job's `diagnostics` has it. The log may hold any bytes. */
json_t *diagnostics_parse(const char *log, size_t length);

/* Returns new text for the first error, "a.c:3:9: expected ';'", or NULL if there is none. */
char *diagnostics_first_error(const json_t *diagnostics);
