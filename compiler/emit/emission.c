#include "compiler/emit/emission.h"

#include <string.h>

struct emission *emission_new(struct plan *plan)
{
    struct emission *emission = NEW(struct emission);
    emission->plan = plan;
    emission->files = g_ptr_array_new();
    emission->runtime = g_ptr_array_new();
    emission->included = g_ptr_array_new();
    emission->edits = g_ptr_array_new();
    emission->done = g_hash_table_new(NULL, NULL);
    return emission;
}

struct emitted_file *emission_add(struct emission *emission, enum emitted_kind kind,
                                  const char *name, const char *text)
{
    struct emitted_file *file = NEW(struct emitted_file);
    *file =
        (struct emitted_file){ .kind = kind, .name = name, .text = text, .length = strlen(text) };
    g_ptr_array_add(emission->files, file);
    return file;
}
