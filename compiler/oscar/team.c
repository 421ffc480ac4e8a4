#include "compiler/oscar/team.h"

#include "compiler/driver/process.h"

const char *team_source(const char *runtime_dir)
{
    static const char *const files[] = { "oscar/team.c", "oscar/turns.c", "oscar/homes.c" };
    g_autoptr(GString) text = g_string_new("#ifndef _GNU_SOURCE\n#define _GNU_SOURCE\n#endif\n");
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        g_string_append_printf(text, "#line 1 \"%s\"\n%s", files[i],
                               file_read(arena_printf("%s/%s", runtime_dir, files[i]), NULL));
    return arena_printf("%s", text->str);
}
