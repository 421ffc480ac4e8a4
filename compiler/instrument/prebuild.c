/*
 * The step of Weft's own build that makes a target's file of prebuilt.h.
 *
 * usage: prebuild OUTPUT TARGET.conf RUNTIME_FOLDER FILE.c... -- FILE_THAT_THEY_MAY_INCLUDE...
 */
#include "compiler/driver/process.h"
#include "compiler/instrument/prebuilt.h"
#include "compiler/instrument/simulate.h"
#include "compiler/oscar/team.h"
#include "compiler/oscar/translate.h"

#include <string.h>

enum { OUTPUT = 1, TARGET, RUNTIME_FOLDER, FIRST_FILE };

static const char *name_of(const char *path)
{
    return arena_printf("%s", strrchr(path, '/') ? strrchr(path, '/') + 1 : path);
}

/* As in a program's build, all files stand in one folder. */
static const char *copy_of(const char *path)
{
    return arena_printf("%s/%s", work_folder(), name_of(path));
}

static const char *write_team(const char *runtime_dir)
{
    const char *error, *path = copy_of(TEAM_NAME ".c");
    const char *text = oscar_translate(TEAM_NAME ".omp.c", team_source(runtime_dir), &error);
    if (!text)
        fail("%s", error);
    file_write(path, text, strlen(text));
    return path;
}

static void add_file(struct simulation *simulation, GHashTable *objects, const char *path)
{
    g_hash_table_insert(objects, (char *)name_of(path),
                        (char *)simulation_add_runtime_source(simulation, path));
}

int main(int argc, char **argv)
{
    if (argc <= FIRST_FILE)
        fail("prebuild needs more arguments");
    g_autoptr(GError) error = NULL;
    struct target *target = target_load(argv[TARGET], "", &error);
    if (!target)
        fail("%s", error->message);
    for (int i = FIRST_FILE; i < argc; i++) {
        size_t length;
        const char *text = strcmp(argv[i], "--") == 0 ? NULL : file_read(argv[i], &length);
        if (text)
            file_write(copy_of(argv[i]), text, length);
    }

    struct simulation *simulation =
        simulation_new(target, 0, NULL, argv[RUNTIME_FOLDER], work_path(""));
    g_autoptr(GHashTable) objects = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = FIRST_FILE; i < argc && strcmp(argv[i], "--") != 0; i++)
        add_file(simulation, objects, copy_of(argv[i]));
    if (g_key_file_has_group(target->file, "oscar"))
        add_file(simulation, objects, write_team(argv[RUNTIME_FOLDER]));
    if (!simulation_compile(simulation, &error))
        fail("%s", error->message);
    prebuilt_write(argv[OUTPUT], target, objects);
    simulation_free(simulation);
}
