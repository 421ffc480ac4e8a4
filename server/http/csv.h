#pragma once

#include "server/common.h"

#define CSV_TYPE "text/csv; charset=utf-8"

/* Appends a value and then after. Text stays text in a spreadsheet; NULL and null are empty. */
void csv_cell(GString *out, const json_t *value, const char *after);
