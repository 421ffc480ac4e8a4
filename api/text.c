#include "api/text.h"

#include "api/bounds.h"

#include <glib.h>
#include <string.h>

#define IDENTIFIER_MAX_LENGTH 64

json_t *text_to_json(const void *bytes, size_t length)
{
    g_autoptr(GString) text = g_string_sized_new(length);
    const char *rest = bytes;
    while (length > 0) {
        const char *stop;
        g_utf8_validate_len(rest, length, &stop);
        size_t used = stop - rest;
        g_string_append_len(text, rest, used);
        if (used < length) {
            g_string_append_unichar(text, *stop == '\0' ? 0 : 0xfffd);
            used++;
        }
        rest += used;
        length -= used;
    }
    return json_stringn_nocheck(text->str, text->len);
}

const char *text_of_member(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

bool text_is_sha256(const char *text)
{
    return text && strspn(text, "0123456789abcdef") == SHA256_HEX_LENGTH &&
           text[SHA256_HEX_LENGTH] == '\0';
}

bool text_is_identifier(const char *text)
{
    if (!text || !g_ascii_isalnum(text[0]))
        return false;
    size_t length = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-@");
    return length <= IDENTIFIER_MAX_LENGTH && text[length] == '\0';
}

bool text_is_relative_path(const char *text)
{
    if (!text || !*text || strlen(text) > LIMIT_NAME_BYTES || !g_utf8_validate(text, -1, NULL))
        return false;
    for (const char *c = text; *c; c++)
        if (g_ascii_iscntrl(*c))
            return false;
    g_auto(GStrv) parts = g_strsplit(text, "/", -1);
    for (char **part = parts; *part; part++)
        if (!**part || g_str_equal(*part, ".") || g_str_equal(*part, ".."))
            return false;
    return true;
}

bool text_is_path_within(const char *path, const char *folder)
{
    return g_str_equal(folder, "/") ||
           (g_str_has_prefix(path, folder) && strchr("/", path[strlen(folder)]));
}
