#pragma once

#include "server/store/db.h"

/* Step n takes a database from version n to n + 1. Ends with NULL. */
extern const char *const schema_steps[];

/* Applies the steps that the database lacks, all or none. Refuses a newer database. */
bool schema_migrate(struct db *db, const char *const *steps, GError **error);
