/* A finding is what a search does about a hit, deep inside its loops: it appends, prints or ranks.
 *     for (i ...) for (j ...) if (near(i, j)) pairs[count++] = ...;
 * The search needs nothing from its findings, so they can wait, given the values that they use. */
#pragma once

#include "compiler/analysis/dependence.h"

struct finding {
    struct stmt *place; /* an empty block, where it stood */
    struct stmt *code;
    GPtrArray *values; /* of struct var: the search's variables that it needs */
    GPtrArray *copies; /* what the code calls those; it does not declare them */
};

struct search {
    struct stmt *start; /* declares the variables that findings set, to come before the loop */
    struct stmt *loop;  /* a copy, without its findings */
    GPtrArray *findings;
    struct independence *independence; /* which holds */
};

/* NULL unless findings are all that keeps a counted loop's iterations in order. */
struct search *search_of(const struct stmt *loop);

/* How often a finding is likely to be reached in one iteration. Hits are taken to be rare. */
double finding_runs(const struct search *search, const struct finding *finding);
/* Whether it stands in no branch, and no jump passes it. */
bool finding_is_sure(const struct search *search, const struct finding *finding);

/* A copy of its code, with these expressions for its values. */
struct stmt *finding_with(const struct finding *finding, const GPtrArray *values);
