/* Arrays of which each iteration seems to have a compartment to itself, although the subscripts
 * within it come from data, as in  counts[i * n + bin[j]]. Only a check at each access can tell. */
#pragma once

#include "compiler/analysis/dependence.h"

/* Memory that must be put back before the loop can run again. */
struct extent {
    struct expr *start, *bytes;
};

struct compartments {
    /* Of the loop, for as long as no access strays. Until one does, and for the rest of the loop,
     * an iteration that stays in its compartment cannot fault or hang for what another has missed.
     */
    struct independence *independence;
    GHashTable *strays;  /* for each lvalue to check: the condition that it lies outside */
    GHashTable *clamped; /* and the same lvalue, once checked, in a form whose bounds show */
    GPtrArray *changed;  /* of struct extent; they hold under the independence's guard */
};

/* For a STMT_FOR in normal form. NULL if compartments do not make its iterations independent. With
 * `checks_reads`, an array that is only read may be checked against the others; it is not clamped.
 */
struct compartments *compartments_find(struct stmt *loop, bool checks_reads);
