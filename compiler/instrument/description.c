#include "compiler/instrument/description.h"

#include "runtime/sim/abi.h"

static bool is_name(const char *text)
{
    return g_regex_match_simple("^[a-z][a-z0-9_.]*$", text, 0, 0);
}

static void add_numbers(GString *source, GKeyFile *file, const char *group)
{
    g_auto(GStrv) keys = g_key_file_get_keys(file, group, NULL, NULL);
    for (char **key = keys; *key; key++) {
        g_autofree char *text = g_key_file_get_value(file, group, *key, NULL);
        gint64 number;
        if (is_name(*key) && g_ascii_string_to_signed(text, 10, 0, INT64_MAX, &number, NULL))
            g_string_append_printf(source, "    { \"%s.%s\", %" G_GINT64_FORMAT " },\n", group,
                                   *key, number);
    }
}

char *description_source(const struct target *target, int cores, const char *outline,
                         GError **error)
{
    g_autofree char *model = g_key_file_get_string(target->file, "simulator", "model", NULL);
    if (!model || !is_name(model)) {
        g_set_error(error, G_KEY_FILE_ERROR, G_KEY_FILE_ERROR_KEY_NOT_FOUND,
                    "the target file's [simulator] names no model");
        return NULL;
    }
    GString *source = g_string_new(NULL);
    g_string_printf(source,
                    "extern const char weftsim_model_%s;\n"
                    "const void *const weftsim_model = &weftsim_model_%s;\n"
                    "const struct {\n    const char *name;\n    _Alignas(8) long long value;\n"
                    "} weftsim_settings[] = {\n    { \"cores\", %d },\n",
                    model, model, cores);
    g_auto(GStrv) groups = g_key_file_get_groups(target->file, NULL);
    for (char **group = groups; *group; group++)
        if (g_str_has_prefix(*group, "simulator") && is_name(*group))
            add_numbers(source, target->file, *group);
    g_string_append_printf(source,
                           "    { 0 },\n};\n"
                           "const struct {\n    const char *function, *file;\n    long line;\n"
                           "    const char *callee;\n} weftsim_outline[] = {\n%s    { 0 },\n};\n",
                           outline ? outline : "");
    return g_string_free(source, FALSE);
}

static bool is_power_of_two(int number)
{
    return number > 0 && !(number & (number - 1));
}

bool description_l1(const struct target *target, struct l1_shape *l1, GError **error)
{
    static const char group[] = "simulator.cache";
    int ways = g_key_file_get_integer(target->file, group, "l1_ways", NULL);
    l1->line_bytes = g_key_file_get_integer(target->file, group, "line_bytes", NULL);
    l1->sets = g_key_file_get_integer(target->file, group, "l1_bytes", NULL) / MAX(ways, 1) /
               MAX(l1->line_bytes, 1);
    if (ways > 0 && is_power_of_two(l1->line_bytes) && is_power_of_two(l1->sets) && l1->sets > 1 &&
        l1->sets <= SIM_MAX_L1_SETS)
        return true;
    g_set_error(error, G_KEY_FILE_ERROR, G_KEY_FILE_ERROR_INVALID_VALUE,
                "the target file's [%s] needs powers of two for line_bytes and for the number of "
                "L1 sets, of which there may be 2 to %d",
                group, SIM_MAX_L1_SETS);
    return false;
}
