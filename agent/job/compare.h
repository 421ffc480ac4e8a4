/* Whether two outputs agree: byte for byte, or with some slack in the numbers that they print. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define COMPARE_EXACTLY (-1.0)

/*
 * Returns NULL if they agree, or else new text that says where they first do not. With a tolerance,
 * numbers may differ by that relative error, and so may the blanks that pad them.
 */
char *compare_bytes(GBytes *serial, GBytes *parallel, double tolerance);

/* Whether the bytes are not text, so that a tolerance cannot be applied to them. */
bool compare_is_binary(GBytes *bytes);
