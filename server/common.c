#include "server/common.h"

#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

void descriptor_close(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

bool fail_with(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(
        error, g_error_new_valist(g_quark_from_static_string("weftd"), 0, format, arguments));
    va_end(arguments);
    return false;
}

gint64 clock_now_ms(void)
{
    return g_get_real_time() / 1000;
}

json_t *clock_to_json(gint64 time_ms)
{
    if (time_ms == 0)
        return json_null();
    time_t seconds = time_ms / SECOND_MS;
    struct tm parts;
    char text[32];
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    return json_sprintf("%s.%03dZ", text, (int)(time_ms % SECOND_MS));
}

char *random_hex(size_t digits)
{
    char *text = g_malloc0(digits + 1);
    if (getentropy(text, digits) != 0)
        g_error("the system gives no random bytes");
    for (size_t i = 0; i < digits; i++)
        text[i] = "0123456789abcdef"[text[i] & 15];
    return text;
}

char *dump(const json_t *value)
{
    /* GLib allocates with malloc, so g_free takes this. */
    return json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

const char *get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

gint64 get_int(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

bool get_bool(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

bool has_text(const json_t *object, const char *key, const char *text)
{
    return text && g_strcmp0(get_text(object, key), text) == 0;
}

bool list_has(const json_t *array, const char *text)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (g_strcmp0(json_string_value(json_array_get(array, i)), text) == 0)
            return true;
    return false;
}

void set_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, text ? text_to_json(text, strlen(text)) : json_null());
}

void set_int(json_t *object, const char *key, gint64 value)
{
    json_object_set_new(object, key, json_integer(value));
}

void copy_members(json_t *to, const json_t *from, const char *const *keys)
{
    for (; *keys; keys++)
        if (json_object_get(from, *keys))
            json_object_set(to, *keys, json_object_get(from, *keys));
}
