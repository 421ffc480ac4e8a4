/* A job in the formats that CI systems show. */
#pragma once

#include "api/cli/arguments.h"

#include <jansson.h>

#define CI_OPTIONS "junit sarif markdown"

/* Writes the files that the options ask for. `source_prefix` leads from here to the sources. */
void ci_write_reports(const struct arguments *arguments, const json_t *job,
                      const char *source_prefix);
