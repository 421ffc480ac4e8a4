/* libFuzzer target: lines of FIELD TEXT. A spec that is accepted must reach an agent unchanged. */
#include "api/spec.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(Spec) spec = spec_new();
    struct spec_error error;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) pair = g_strsplit(*line, " ", 2);
        if (g_strv_length(pair) == 2 && !spec_set(spec, pair[0], pair[1], &error))
            g_assert(g_utf8_validate(error.field, -1, NULL) &&
                     g_utf8_validate(error.message, -1, NULL));
    }
    if (!spec_finish(spec, &error))
        return 0;
    json_auto_t *sent = spec_to_json(spec);
    g_autoptr(Spec) received = spec_from_json(sent, &error);
    g_assert(received);
    json_auto_t *again = spec_to_json(received);
    g_assert(json_equal(sent, again));
    return 0;
}
