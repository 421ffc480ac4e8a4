/* weft-unpack: expands a tar or zip archive inside a sandbox. */
#include "agent/tools/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <inttypes.h>
#include <locale.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define BLOCK_BYTES (1 << 16)

static _Noreturn __attribute__((format(printf, 2, 3))) void quit(int status, const char *format,
                                                                 ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    exit(status);
}

static void check(long result, struct archive *archive, const char *name)
{
    if (result < ARCHIVE_WARN)
        quit(1, "%s: %s", name, archive_error_string(archive));
}

static void check_size(int64_t bytes, int64_t max_bytes)
{
    if (bytes > max_bytes)
        quit(UNPACK_EXIT_TOO_LARGE, "it passes the limit of %" PRId64 " MB", max_bytes >> 20);
}

/* macOS adds these to what it packs. They look like sources, and are not. */
static bool is_finder_litter(const char *path)
{
    return strncmp(path, "._", 2) == 0 || strstr(path, "/._") || strstr(path, "__MACOSX");
}

/* Returns the file's size. A zip file may understate it in the header. */
static int64_t copy_data(struct archive *in, struct archive *out, const char *name,
                         int64_t bytes_before, int64_t max_bytes)
{
    const void *block;
    size_t size = 0;
    int64_t offset = 0, end = 0;
    for (int result;
         (result = archive_read_data_block(in, &block, &size, &offset)) != ARCHIVE_EOF;) {
        if (result != ARCHIVE_OK)
            quit(1, "%s: %s", name, archive_error_string(in));
        end = offset + (int64_t)size;
        check_size(bytes_before + end, max_bytes);
        check(archive_write_data_block(out, block, size, offset), out, name);
    }
    return end;
}

static void make_harmless(struct archive_entry *entry, time_t now)
{
    bool is_folder = archive_entry_filetype(entry) == AE_IFDIR;
    archive_entry_set_perm(entry, is_folder || (archive_entry_perm(entry) & 0100) ? 0755 : 0644);
    /* make and meson refuse files from the future, as a zip from another time zone has. */
    if (archive_entry_mtime(entry) >= now)
        archive_entry_set_mtime(entry, now - 1, 0);
}

int main(int argc, char **argv)
{
    if (argc != 4 || chdir(argv[1]) < 0)
        quit(2, "usage: weft-unpack FOLDER MAX_BYTES MAX_FILES < ARCHIVE\n");
    int64_t max_bytes = strtoll(argv[2], NULL, 10), max_files = strtoll(argv[3], NULL, 10);
    setlocale(LC_CTYPE, "");

    struct archive *in = archive_read_new(), *out = archive_write_disk_new();
    archive_read_support_filter_all(in);
    archive_read_support_format_tar(in);
    archive_read_support_format_zip(in);
    archive_write_disk_set_options(out, ARCHIVE_EXTRACT_TIME | ARCHIVE_EXTRACT_SECURE_SYMLINKS |
                                            ARCHIVE_EXTRACT_SECURE_NODOTDOT |
                                            ARCHIVE_EXTRACT_SECURE_NOABSOLUTEPATHS);
    check(archive_read_open_fd(in, STDIN_FILENO, BLOCK_BYTES), in, "not a tar or zip archive");

    int64_t bytes = 0, files = 0;
    time_t now = time(NULL);
    struct archive_entry *entry;
    for (int result; (result = archive_read_next_header(in, &entry)) != ARCHIVE_EOF;) {
        if (result < ARCHIVE_WARN || result == ARCHIVE_RETRY || !archive_entry_pathname(entry))
            quit(1, "damaged: %s", archive_error_string(in));
        const char *name = archive_entry_pathname(entry);
        if (++files > max_files)
            quit(UNPACK_EXIT_TOO_LARGE, "it passes the limit of %" PRId64 " files", max_files);
        int64_t stated_bytes = archive_entry_size(entry);
        check_size(stated_bytes, max_bytes);
        check_size(bytes + stated_bytes, max_bytes);
        mode_t type = archive_entry_filetype(entry);
        if (is_finder_litter(name) || type == AE_IFCHR || type == AE_IFBLK || type == AE_IFIFO ||
            strcmp(name, "./") == 0) {
            bytes += stated_bytes;
            continue;
        }
        make_harmless(entry, now);
        check(archive_write_header(out, entry), out, name);
        int64_t copied_bytes = copy_data(in, out, name, bytes, max_bytes);
        bytes += copied_bytes > stated_bytes ? copied_bytes : stated_bytes;
        check(archive_write_finish_entry(out), out, name);
    }
    check(archive_write_close(out), out, "cannot finish");
    return 0;
}
