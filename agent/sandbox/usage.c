#include "agent/sandbox/usage.h"

#include "agent/sandbox/wire.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <unistd.h>

#define TEXT_BYTES 8192

static bool read_text(const char *process, const char *name, char text[TEXT_BYTES])
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%s/%s", process, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t size = read(fd, text, TEXT_BYTES - 1);
    close(fd);
    text[size > 0 ? size : 0] = '\0';
    return size > 0;
}

static uint64_t field(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

/* A process whose first thread has exited shows its memory only under the threads that live. */
static void find_live_thread(const char *process, char thread[NAME_MAX + 1], char *status)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%s/task", process);
    DIR *threads = opendir(path);
    if (!threads)
        return;
    for (struct dirent *entry; !strstr(status, "\nVmRSS:") && (entry = readdir(threads));)
        if (entry->d_name[0] != '.' && read_text(entry->d_name, "status", status))
            memcpy(thread, entry->d_name, strlen(entry->d_name) + 1);
    closedir(threads);
}

static void add_process(const char *process, bool proportional, struct usage *usage)
{
    char status[TEXT_BYTES], rollup[TEXT_BYTES], thread[NAME_MAX + 1];
    if (!read_text(process, "status", status))
        return;
    usage->processes += field(status, "\nThreads:");
    memcpy(thread, process, strlen(process) + 1);
    if (!strstr(status, "\nVmRSS:"))
        find_live_thread(process, thread, status);

    uint64_t kilobytes = field(status, "\nRssAnon:") + field(status, "\nRssShmem:");
    if (proportional && read_text(thread, "smaps_rollup", rollup))
        kilobytes = field(rollup, "\nPss_Anon:") + field(rollup, "\nPss_Shmem:");
    usage->memory_bytes += (kilobytes + field(status, "\nVmSwap:") + field(status, "\nVmPTE:"))
                           << 10;
}

static bool add_processes(bool proportional, struct usage *usage)
{
    DIR *processes = opendir("/proc");
    if (!processes)
        return false;
    usage->memory_bytes = usage->processes = 0;
    for (struct dirent *entry; (entry = readdir(processes));)
        if (strtol(entry->d_name, NULL, 10) > 1)
            add_process(entry->d_name, proportional, usage);
    closedir(processes);
    return true;
}

bool usage_sample(uint64_t memory_limit_bytes, struct usage *usage)
{
    struct statfs disk;
    if (statfs(SANDBOX_JOB, &disk) < 0 || !add_processes(false, usage))
        return false;
    usage->disk_bytes = (disk.f_blocks - disk.f_bfree) * disk.f_bsize;
    usage->files = disk.f_files - disk.f_ffree;
    return usage->memory_bytes <= memory_limit_bytes || add_processes(true, usage);
}
