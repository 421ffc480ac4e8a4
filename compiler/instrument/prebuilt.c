#include "compiler/instrument/prebuilt.h"

#include "compiler/driver/process.h"

#include <string.h>

/* The settings, and each file's name with its object. */
#define FORMAT "(sa{say})"

/* Of the target file, what instrumented code is made from. The model reads the rest as it runs. */
static char *settings_of(const struct target *target)
{
    static const char *const groups[] = { "simulator", "simulator.cache", "simulator.core",
                                          "simulator.library" };
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
        g_auto(GStrv) keys = g_key_file_get_keys(target->file, groups[i], NULL, NULL);
        for (char **key = keys; key && *key; key++) {
            g_autofree char *value = g_key_file_get_value(target->file, groups[i], *key, NULL);
            g_string_append_printf(text, "%s.%s=%s\n", groups[i], *key, value);
        }
    }
    return g_string_free(text, FALSE);
}

void prebuilt_write(const char *path, const struct target *target, GHashTable *objects)
{
    GVariantBuilder entries = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a{say}"));
    GHashTableIter each;
    g_hash_table_iter_init(&each, objects);
    for (void *name, *object; g_hash_table_iter_next(&each, &name, &object);) {
        size_t length;
        const char *bytes = file_read(object, &length);
        g_variant_builder_add(&entries, "{s@ay}", name,
                              g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, bytes, length, 1));
    }
    g_autofree char *settings = settings_of(target);
    g_autoptr(GVariant) all = g_variant_ref_sink(g_variant_new(FORMAT, settings, &entries));
    file_write(path, g_variant_get_data(all), g_variant_get_size(all));
}

GBytes *prebuilt_find(const char *support_dir, const struct target *target, const char *name)
{
    g_autofree char *path = g_strdup_printf("%s/sim/%s.runtime", support_dir, target->name);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    if (!file)
        return NULL;
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(file);
    g_autoptr(GVariant) all =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(FORMAT), bytes, FALSE));
    const char *made_for;
    g_autoptr(GVariant) entries = NULL;
    g_variant_get(all, "(&s@a{say})", &made_for, &entries);
    g_autofree char *settings = settings_of(target);
    g_autoptr(GVariant) object = g_variant_lookup_value(entries, name, NULL);
    return object && strcmp(made_for, settings) == 0 ? g_variant_get_data_as_bytes(object) : NULL;
}
