/* Bytes from outside, made fit for JSON, and checks of the names that requests carry. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#define SHA256_HEX_LENGTH 64

/* Returns a new JSON string, never NULL. NULs stay; each invalid byte becomes U+FFFD. */
json_t *text_to_json(const void *bytes, size_t length);

/* The string under `key`, or "" if there is none. */
const char *text_of_member(const json_t *object, const char *key);

/* Whether text is exactly 64 lower-case hex digits. */
bool text_is_sha256(const char *text);

/* Whether text is 1 to 64 letters, digits and "._-@", starting with a letter or digit. */
bool text_is_identifier(const char *text);

/* Whether text is a relative UTF-8 path with no control character and no empty, . or .. part. */
bool text_is_relative_path(const char *text);

/* Whether a path is the folder, or lies in it. Both are canonical. */
bool text_is_path_within(const char *path, const char *folder);
