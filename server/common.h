/* Small helpers that every part of the daemon uses. */
#pragma once

#include "api/text.h"

#include <glib.h>

#define SECOND_MS 1000LL
#define HOUR_MS (3600 * SECOND_MS)
#define DAY_MS (24 * HOUR_MS)

#define AUTO_FD __attribute__((cleanup(descriptor_close)))
void descriptor_close(const int *fd);

/* Sets error and returns false. */
bool fail_with(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Milliseconds since 1970. */
gint64 clock_now_ms(void);

/* Returns a new RFC 3339 string, or JSON's null for 0. */
json_t *clock_to_json(gint64 time_ms);

/* Returns a new string of unguessable hex digits. */
char *random_hex(size_t digits);

/* Returns new compact text. */
char *dump(const json_t *value);

/* An object's members; NULL, 0 or false where the object or the member is missing. */
const char *get_text(const json_t *object, const char *key);
gint64 get_int(const json_t *object, const char *key);
bool get_bool(const json_t *object, const char *key);

/* Whether object[key] is this text. */
bool has_text(const json_t *object, const char *key, const char *text);

/* Whether an array holds this text. */
bool list_has(const json_t *array, const char *text);

/* Sets object[key] to text, or to null for NULL. */
void set_text(json_t *object, const char *key, const char *text);
void set_int(json_t *object, const char *key, gint64 value);

/* Copies those of the members that from has. keys ends with NULL. */
void copy_members(json_t *to, const json_t *from, const char *const *keys);
#define KEYS(...) ((const char *const[]){ __VA_ARGS__, NULL })
