/* Totals by source line, from the tables that the instrumentation left in each module. */
#pragma once

#include "runtime/sim/machine.h"

/* Gives the lines of generated functions back to the source's functions that they came from. */
void lines_start(void);

/* Excludes every line that is not in `function` or in one of its callees. */
void lines_narrow_to(const char *function);

/* Whether lines_narrow_to excluded this place. */
bool lines_exclude(const char *file, unsigned number);

/* One row for each line that ran, the most cycles first. The caller frees the array. */
struct sim_line *lines_total(size_t *count);

struct unpriced_call {
    const char *callee;
    uint64_t count;
};

/* The functions that ran uninstrumented and have no price, by name. The caller frees the array. */
struct unpriced_call *lines_unpriced_calls(size_t *count);
