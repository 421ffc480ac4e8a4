/* A cache profile in Callgrind's format, which KCachegrind and callgrind_annotate read. */
#pragma once

#include <glib.h>
#include <jansson.h>

/* KCachegrind's file dialog looks for this name. */
#define CALLGRIND_ARTIFACT "callgrind.out"

/* `profile` has passed document_parse. Returns new text, or NULL if it counts no lines. */
GString *callgrind_from_profile(const json_t *profile);
