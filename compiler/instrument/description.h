/* What a simulated program is told about its machine, from the target file's [simulator*] groups.
 */
#pragma once

#include "compiler/instrument/probes.h"
#include "compiler/targets/target.h"

/* The C text that defines what machine.h declares; the caller frees it. `outline` may be NULL. */
char *description_source(const struct target *target, int cores, const char *outline,
                         GError **error);

bool description_l1(const struct target *target, struct l1_shape *l1, GError **error);
