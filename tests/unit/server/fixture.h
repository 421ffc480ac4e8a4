/* A state folder with a migrated database, and one open transaction whose clock the test sets. */
#pragma once

#include "server/store/blobs.h"
#include "server/store/schema.h"

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

static struct settings settings;
static struct txn txn;

static inline int fixture_open(void **state)
{
    (void)state;
    settings = (struct settings){ .state_dir = g_dir_make_tmp("weft-XXXXXX", NULL),
                                  .lease_s = 30,
                                  .keep_days = 30,
                                  .keep_mb = 100,
                                  .max_memory_mb = 4096 };
    g_autofree char *path = store_database_path(settings.state_dir);
    txn = (struct txn){ .db = db_open(path, NULL),
                        .settings = &settings,
                        .now_ms = DAY_MS,
                        .topics = g_ptr_array_new_with_free_func(g_free),
                        .dead_files = g_ptr_array_new_with_free_func(g_free) };
    assert_true(spool_prepare(&settings, NULL) && schema_migrate(txn.db, schema_steps, NULL));
    db_begin(txn.db, true);
    return 0;
}

static inline int remove_entry(const char *path, const struct stat *file, int type,
                               struct FTW *walk)
{
    (void)file, (void)type, (void)walk;
    return remove(path);
}

static inline int fixture_close(void **state)
{
    (void)state;
    assert_int_equal(db_commit(txn.db), DB_OK);
    db_close(txn.db);
    g_ptr_array_unref(txn.topics);
    g_ptr_array_unref(txn.dead_files);
    nftw(settings.state_dir, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    g_free(settings.state_dir);
    return 0;
}

#define FIXTURE_TEST(test) cmocka_unit_test_setup_teardown(test, fixture_open, fixture_close)
