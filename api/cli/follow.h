/* A job's events, from its beginning to its end. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Relays the program's output byte for byte, and its states, as asked. Returns the ended job. */
json_t *follow_job(const json_t *job, bool with_output, bool with_states);
