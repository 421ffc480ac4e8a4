#include "agent/install.h"

#include "agent/files.h"

#include <fcntl.h>
#include <sched.h>

char *install_path(const char *relative)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *bin = g_path_get_dirname(program ? program : "");
    g_autofree char *prefix = g_path_get_dirname(bin);
    return g_build_filename(prefix, relative, NULL);
}

static void describe_file(GString *description, int folder, const char *path)
{
    AUTO_FD int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
    g_autofree char *digest = file_sha256(fd);
    g_string_append_printf(description, "%s %s\n", path, digest);
}

static void describe_support_files(GString *description, const char *root, const char *below)
{
    g_autofree char *path = g_build_filename(root, below, NULL);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    if (!folder) {
        AUTO_FD int top = open(root, O_PATH | O_CLOEXEC);
        describe_file(description, top, below);
        return;
    }
    GList *paths = NULL;
    for (const char *name; (name = g_dir_read_name(folder));)
        paths =
            g_list_insert_sorted(paths, g_build_filename(below, name, NULL), (GCompareFunc)strcmp);
    for (const GList *inner = paths; inner; inner = inner->next)
        describe_support_files(description, root, inner->data);
    g_list_free_full(paths, g_free);
}

char *install_toolchain_digest(void)
{
    g_autoptr(GString) description = g_string_new(NULL);
    g_autofree char *prefix = install_path("");
    describe_support_files(description, prefix, "bin/weftcc");
    describe_support_files(description, prefix, "lib/weft");
    /* These two change with each release of their packages, and stand for the large libraries. */
    describe_file(description, AT_FDCWD, "/usr/bin/clang-19");
    describe_file(description, AT_FDCWD, "/usr/bin/ldd");
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, description->str, -1);
}

static char *cpu_field(const char *cpuinfo, const char *names)
{
    g_autofree char *pattern = g_strdup_printf("^(?:%s)\\s*: *(.*)$", names);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, cpuinfo, 0, &match) ? g_match_info_fetch(match, 1) : g_strdup("");
}

char *install_cpu(void)
{
    g_autofree char *cpuinfo = NULL;
    if (!g_file_get_contents("/proc/cpuinfo", &cpuinfo, NULL, NULL))
        return g_strdup(g_get_host_name());
    g_autofree char *model = cpu_field(cpuinfo, "model name|CPU part");
    g_autofree char *features = cpu_field(cpuinfo, "flags|Features");
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, features, -1);
    return g_strdup_printf("%s, features %.12s", model, digest);
}

unsigned install_cpu_count(void)
{
    cpu_set_t usable;
    return sched_getaffinity(0, sizeof usable, &usable) == 0 ? (unsigned)CPU_COUNT(&usable)
                                                             : g_get_num_processors();
}
