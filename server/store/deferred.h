/*
 * Changes to rows that many jobs share: counters, a user's totals, a blob's holders.
 *
 * A concurrent transaction (store.h) makes them last, merged and in order of table and key. Each
 * then waits only for rows that come later in that order, so no two can wait for each other. Any
 * other transaction makes them at once.
 */
#pragma once

#include "server/store/store.h"

struct row_change {
    const char *table;

    /* Changes that one row. It may defer more, on tables whose names sort later. */
    void (*apply)(struct txn *txn, const char *key, gint64 amount);
    bool keeps_most; /* of several amounts for a row, rather than their sum */
};

void deferred_add(struct txn *txn, const struct row_change *change, const char *key, gint64 amount);

/* The amount that the row does not show yet. */
gint64 deferred_amount(const struct txn *txn, const struct row_change *change, const char *key);

void deferred_apply_all(struct txn *txn);
