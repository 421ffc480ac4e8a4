/* A job's fields, from a command line. Files that the daemon lacks are uploaded on the way. */
#pragma once

#include "api/cli/arguments.h"

#include <jansson.h>

/* Returns the new body. Of the fields named in `varied`, those given a list become each_FIELD. */
json_t *request_build(const struct arguments *arguments, const char *varied);

bool request_is_field(const char *name);

/* The folder that the sources' names start from, as a new absolute path. */
char *request_source_root(const struct arguments *arguments);
