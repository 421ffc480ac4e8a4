#include "agent/install.h"

#include "agent/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>

char *install_path(const char *relative)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *bin = g_path_get_dirname(program ? program : "");
    g_autofree char *prefix = g_path_get_dirname(bin);
    return g_build_filename(prefix, relative, NULL);
}

typedef void file_describer(GString *description, int folder, const char *name,
                            const struct stat *file);

static void describe_content(GString *description, int folder, const char *name,
                             G_GNUC_UNUSED const struct stat *file)
{
    AUTO_FD int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
    g_autofree char *digest = file_sha256(fd);
    g_string_append(description, digest);
}

static void describe_last_change(GString *description, G_GNUC_UNUSED int folder,
                                 G_GNUC_UNUSED const char *name, const struct stat *file)
{
    g_string_append_printf(description, "%ju %jd %jd.%ld", (uintmax_t)file->st_ino,
                           (intmax_t)file->st_size, (intmax_t)file->st_ctim.tv_sec,
                           file->st_ctim.tv_nsec);
}

static int is_below(const struct dirent *entry)
{
    return !g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, "..");
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

/* `shown` lacks the prefix, so that installations under two prefixes can share builds. Every task
 * waits for a walk, so each file costs one system call, with a short name. */
static void describe_tree(GString *description, int parent, const char *name, const char *shown,
                          file_describer *describe)
{
    struct stat file = { 0 };
    fstatat(parent, name, &file, 0);
    if (!S_ISDIR(file.st_mode)) {
        g_string_append_c(g_string_append(description, shown), ' ');
        describe(description, parent, name, &file);
        g_string_append_c(description, '\n');
        return;
    }
    AUTO_FD int folder = openat(parent, name, O_PATH | O_CLOEXEC);
    g_autofree struct dirent **entries = NULL;
    for (int i = 0, count = scandirat(folder, ".", &entries, is_below, compare_names); i < count;
         i++) {
        g_autofree struct dirent *entry = entries[i];
        g_autofree char *inner = g_strconcat(shown, "/", entry->d_name, NULL);
        describe_tree(description, folder, entry->d_name, inner, describe);
    }
}

static char *describe_toolchain(file_describer *describe)
{
    g_autoptr(GString) description = g_string_new(NULL);
    g_autofree char *path = install_path("");
    AUTO_FD int prefix = open(path, O_PATH | O_CLOEXEC);
    describe_tree(description, prefix, "bin/weftcc", "bin/weftcc", describe);
    describe_tree(description, prefix, "lib/weft", "lib/weft", describe);
    /* These two change with each release of their packages, and stand for the large libraries. */
    describe_tree(description, prefix, "/usr/bin/clang-19", "/usr/bin/clang-19", describe);
    describe_tree(description, prefix, "/usr/bin/ldd", "/usr/bin/ldd", describe);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, description->str, -1);
}

char *install_toolchain_digest(void)
{
    return describe_toolchain(describe_content);
}

char *install_toolchain_stamp(void)
{
    return describe_toolchain(describe_last_change);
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
