/* Each loop's share of the run: the compiler's estimate, replaced by what a profile counted. */
#pragma once

#include <jansson.h>

/* Both have passed document_parse. Returns a new report with its loops hottest first, or NULL. */
json_t *shares_refine(const json_t *report, const json_t *profile);
