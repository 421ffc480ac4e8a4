/* A job, for people and for CI. Each text returned is new. */
#pragma once

#include "api/cli/output.h"

/* What `weft run` exits with. */
int summary_status(const json_t *job);

char *summary_headline(const json_t *job);
char *summary_verdict(const json_t *loop);

/* Whether one of gate.checks is a gate that the user set, rather than the job's own success. */
bool summary_is_gate(const json_t *check);

/* Returns the details as a new array of [label, text] pairs. */
json_t *summary_facts(const json_t *job);

void summary_print(FILE *stream, const json_t *job);
