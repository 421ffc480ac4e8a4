/* Mirrors: a core keeps its part of an array from one piece or task to the next, whether it has
 * read or written it. runtime/cell/spe_mirror.c has the other half. */
#pragma once

#include "compiler/scratchpad/window.h"

/* A piece of a task graph. */
struct macro_task {
    struct stmt *turn; /* ends by posting that it is done */
    uint64_t ancestors;
    GPtrArray *accesses;        /* to main memory, with the loops around them in the task */
    GHashTable *used, *written; /* families */
    int home;
};

/* The code of a stream for one window. */
struct window_code {
    const struct window *window;
    const struct stmt *loop;
    struct srcloc loc;
    struct expr *level;
    int index;
    bool is_alone;      /* no other window of the stream may show the same memory */
    bool has_own_pitch; /* its code counts on a pitch that is not main memory's */
    bool is_table;      /* it stays for an era; see keep.c */
    struct stmt *gets;  /* a block, empty if it is not read */
    GPtrArray *puts;    /* the statements that put a single run */
};

/* chains.c */

/* The tasks of the piece, if it is a task graph whose chains can each have a core; else NULL. */
GPtrArray *stager_find_chains(struct stager *stager);
/* Whether a task that does not read a family is sure to write all of its `bytes`. */
bool task_overwrites(const struct stager *stager, const struct macro_task *task,
                     struct expr *family, struct bounds bytes);

/* mirrors.c */

/* Before the streams are made: finds the arrays whose parts have bounds. */
void stager_find_mirrors(struct stager *stager);
bool stager_may_mirror(const struct stager *stager, struct address address);
/* After the accesses are rewritten: gives mirrors to those that windows can take all accesses to.
 */
void stager_use_mirrors(struct stager *stager);
