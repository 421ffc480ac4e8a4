#include "cores.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int weft_cores_allowed(cpu_set_t *allowed)
{
    if (sched_getaffinity(0, sizeof *allowed, allowed) == 0)
        return CPU_COUNT(allowed);
    CPU_ZERO(allowed);
    return 1;
}

/* Leaves the text empty on failure. It uses neither the heap nor names such as `read`, which are
 * the program's own to use. */
static void read_text(const char *path, char *text, size_t room)
{
    long file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    long length = 0;
    if (file >= 0) {
        length = syscall(SYS_read, file, text, room - 1);
        syscall(SYS_close, file);
    }
    text[length > 0 ? length : 0] = '\0';
}

/* The number that is word `word` (0 or 1) of a file; 0 if there is none. */
static long long read_number(const char *folder, const char *name, int word)
{
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    char line[64];
    read_text(path, line, sizeof line);
    const char *text = word == 1 ? strchr(line, ' ') : line;
    return text ? strtoll(text, NULL, 10) : 0;
}

static int quota_of_group(const char *folder, int version)
{
    long long quota = read_number(folder, version == 2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    if (quota <= 0)
        return INT_MAX;
    long long period = version == 2 ? read_number(folder, "cpu.max", 1)
                                    : read_number(folder, "cpu.cfs_period_us", 0);
    return period > 0 && quota / period < INT_MAX ? (int)((quota + period - 1) / period) : INT_MAX;
}

/* Every ancestor limits a group. A container sees its own group at the top. */
static int quota_of_ancestry(const char *root, const char *group, int version)
{
    char folder[PATH_MAX];
    const char *controller = version == 2 ? "" : "/cpu";
    snprintf(folder, sizeof folder, "%s%s%s/", root, controller, group);
    const char *top = folder + strlen(root) + strlen(controller);
    int least = INT_MAX;
    for (char *slash; (slash = strrchr(folder, '/')) && slash >= top;) {
        *slash = '\0';
        int quota = quota_of_group(folder, version);
        least = quota < least ? quota : least;
    }
    return least;
}

int weft_cores_quota(const char *groups, const char *root)
{
    char list[PATH_MAX];
    read_text(groups, list, sizeof list);
    int least = INT_MAX;
    /* Each line is number:controllers:group, with no controllers for version 2. */
    for (char *line = list, *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(controllers + 1, ':') : NULL;
        if (!group)
            continue;
        int version = group == controllers + 1 ? 2 : 1;
        *controllers = *group = ',';
        const char *cpu = strstr(controllers, ",cpu,");
        if (version == 1 && (!cpu || cpu >= group))
            continue;
        int quota = quota_of_ancestry(root, group + 1, version);
        least = quota < least ? quota : least;
    }
    return least;
}

int weft_cores_usable(void)
{
    cpu_set_t allowed;
    int cores = weft_cores_allowed(&allowed);
#ifdef WEFT_SIMULATED
    return cores;
#else
    int quota = weft_cores_quota("/proc/self/cgroup", "/sys/fs/cgroup");
    return quota < cores ? quota : cores;
#endif
}
