#include "server/store/backup.h"

#include "server/store/blobs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static bool copy_blob(const struct settings *copy, const char *from, const char *sha256,
                      GError **error)
{
    g_autofree char *source = blobs_path(from, sha256);
    g_autofree char *target = blobs_path(copy->state_dir, sha256);
    AUTO_FD int fd = open(source, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_with(error, "%s: %s", source, g_strerror(errno));

    struct spool *spool = spool_new(copy);
    spool_spill(spool);
    char buffer[1 << 16];
    for (ssize_t got; (got = read(fd, buffer, sizeof buffer)) > 0;)
        spool_write(spool, buffer, got);
    bool copied = false;
    if (spool_seal(spool) != 0)
        fail_with(error, "%s: %s", target, g_strerror(spool->error));
    else if (!g_str_equal(spool->sha256, sha256))
        fail_with(error, "%s is damaged: its content does not match its name", source);
    else
        copied = rename(spool->path, target) == 0 ||
                 fail_with(error, "%s: %s", target, g_strerror(errno));
    spool_free(spool);
    return copied;
}

static bool copy_blobs(const struct settings *copy, const char *from, const char *snapshot,
                       GError **error)
{
    g_autoptr(Db) db = db_open(snapshot, error);
    if (!db)
        return false;
    db_begin(db, false);
    bool whole = has_text(db_row(db, "PRAGMA integrity_check"), "integrity_check", "ok");
    json_t *blobs = db_run(db, "SELECT sha256 FROM blobs EXCEPT SELECT sha256 FROM small_blobs");
    if (db_commit(db) != DB_OK || !whole)
        return fail_with(error, "the database in %s is damaged", from);
    size_t i;
    json_t *blob;
    json_array_foreach(blobs, i, blob)
        if (!copy_blob(copy, from, get_text(blob, "sha256"), error))
            return false;
    return true;
}

static bool take_snapshot(const char *database, const char *snapshot, GError **error)
{
    g_autoptr(Db) db = db_open(database, error);
    if (!db)
        return false;

    /* A daemon removes files just after a commit: wait for one that began before our lock. */
    db_begin(db, true);
    if (db_commit(db) == DB_OK)
        db_run(db, "VACUUM INTO ?1", TEXT(snapshot));
    return !db_message(db) || fail_with(error, "%s: %s", database, db_message(db));
}

bool backup_copy(const char *from, const char *to, GError **error)
{
    g_autofree char *database = store_database_path(from);
    if (!g_file_test(database, G_FILE_TEST_IS_REGULAR))
        return fail_with(error, "%s is neither a state folder nor a whole backup", from);
    umask(0077);
    g_mkdir_with_parents(to, 0700);
    g_autoptr(GDir) dir = g_dir_open(to, 0, error);
    if (!dir)
        return false;
    if (g_dir_read_name(dir))
        return fail_with(error, "%s is not empty", to);

    AUTO_FD int source_folder = blobs_open_folder(from);
    AUTO_FD int target_folder = blobs_open_folder(to);
    if (source_folder < 0 || target_folder < 0 || flock(source_folder, LOCK_SH) != 0)
        return fail_with(error, "cannot open the folders of blobs: %s", g_strerror(errno));

    /* The database gets its name last, so that an interrupted copy is never taken for whole. */
    const struct settings copy = { .state_dir = (char *)to };
    g_autofree char *snapshot = g_build_filename(to, "unfinished.db", NULL);
    g_autofree char *finished = store_database_path(to);
    if (!spool_prepare(&copy, error) || !take_snapshot(database, snapshot, error) ||
        !copy_blobs(&copy, from, snapshot, error))
        return false;
    if (syncfs(target_folder) != 0 || rename(snapshot, finished) != 0 || syncfs(target_folder) != 0)
        return fail_with(error, "%s: %s", finished, g_strerror(errno));
    return true;
}
