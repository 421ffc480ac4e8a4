/* Other versions of a loop, in which it has a vector form that it lacks as it is written. */
#pragma once

#include "compiler/ir/program.h"

struct version {
    struct stmt *code;   /* does what the loop does */
    struct stmt *loop;   /* in the code: the one to vectorize */
    struct stmt *second; /* another, or NULL */
    const char *feature;
    bool may_scan;          /* the loop may be left with a recurrence, for scan.h */
    bool is_known_to_clang; /* which does better, unless the loop needs more than plain vectors */
};

/* For a loop that steps a linear generator: each iteration computes its own state from a table. */
bool version_with_leaps(struct stmt *loop, struct version *version);
/* For a loop whose iterations each have blocks of heap, or arrays sized at run time, of their own:
 * these become arrays of a fixed size, if a test on entry shows that they fit. */
bool version_with_fixed_arrays(struct stmt *loop, struct version *version);
/* The same for scratch that a pointer leads to. The last iteration runs as it is, to fill that. */
bool version_with_fixed_scratch(struct stmt *loop, struct version *version);
/* For an independent loop that reads beside what it has just stored: its stores wait for the end of
 * a strip. */
bool version_with_late_stores(struct stmt *loop, struct version *version);
/* For a search that appends or prints its hits: it marks them, and then visits the marks. */
bool version_with_marks(struct stmt *loop, struct version *version);
/* For a loop in which a cheap test guards much work: it marks what passes, and then visits the
 * marks. `second` is the work for one mark. */
bool version_with_filter(struct stmt *loop, struct version *version);
/* For a search that takes its first candidate unseen: it goes on as a plain one from there. */
bool version_with_settled_flag(struct stmt *loop, struct version *version);
/* For a loop that hands values on to its next iteration: they are read from a buffer instead. */
bool version_with_delays(struct stmt *loop, struct version *version);
/* For a loop that steps a polynomial hash: each strip makes a plain sum. */
bool version_with_powers(struct stmt *loop, struct version *version);

/* For the makers of versions. */
enum { VERSION_STRIP = 128, VERSION_FEWEST_TRIPS = 24 };
/* A loop over strips of a loop's iterations. */
struct stmt *version_strips(const struct stmt *loop);
struct stmt *version_strips_of(const struct stmt *loop, int length);
/* Appends to it an empty loop over one strip, which counts from 0. */
struct stmt *version_strip_loop(struct stmt *strips, const struct stmt *loop);
/* A copy of statements of the loop, for the iteration that `inner` is at. */
struct stmt *version_at(const struct stmt *strips, const struct stmt *loop,
                        const struct stmt *inner, const struct stmt *body);
/* Declares at the start of a block an array with an element for each iteration of a strip. */
struct expr *version_buffer(struct stmt *block, const char *name, struct type *element);
/* A constant array of VERSION_STRIP + 1 integers. */
struct expr *version_table(const char *name, struct type *type, const uint64_t *values);
/* Declares in `code` a mark for each iteration of a strip, and clears them for each strip. */
struct expr *version_marks(struct stmt *code, struct stmt *strips);
/* Marks the iteration that `inner` is at. */
struct stmt *version_mark(struct expr *marks, const struct stmt *inner);
struct expr *version_count_marks(struct expr *marks);
/* Runs `code`, with `at` set, for each mark. */
struct stmt *version_visit_marks(struct expr *marks, struct var *at, struct stmt *code);
