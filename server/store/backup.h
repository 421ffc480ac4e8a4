/* A backup is a folder laid out as a state folder is: the database and the blobs' files. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Copies one moment of the state in from to the new or empty folder to, checking each file against
 * its digest. This both takes a backup, while a daemon runs or not, and restores one.
 */
bool backup_copy(const char *from, const char *to, GError **error);
