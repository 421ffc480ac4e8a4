/* The plan: all that an emitter needs to know of what was decided. */
#pragma once

#include "compiler/ir/program.h"
#include "compiler/targets/target.h"

#include <jansson.h>

struct plan_options {
    bool fast_math;         /* fp=fast */
    bool force;             /* parallelize all that is legal, whatever it costs */
    bool keeps_nests;       /* no nest is rescheduled or fused */
    bool check_claims;      /* the parallel statement of a claimed loop keeps the claim */
    const char *dma;        /* auto, each, near or whole */
    bool scm_follows_paper; /* scm=paper */
    int scm_ways;           /* that are always scratchpad, or 0 to choose for each nest */
    const char *dump;       /* the stages to print on stderr, separated by commas, or NULL */
    const char *homing;     /* auto, or a mode of LD_CACHE_HASH; NULL for auto */
};

/* Code that runs in place of one statement of the user's. */
struct kernel {
    int index;
    struct function *owner;
    /* A statement of the owner's body that has text. Nothing jumps out of it, unless it is the
     * whole body, which may return. Sites do not nest. */
    struct stmt *site;
    /* Does the same. Its free local variables are the owner's, and have spellings. */
    struct stmt *body;
    /* If not NULL, the user's own text runs when this is false on entry. It holds arithmetic on
     * constants and the owner's scalar variables only. */
    struct expr *worthwhile;
    GPtrArray *functions; /* that the planner made for it, or NULL; they have no unit */
};

struct plan {
    struct program *program;
    const struct target *target;
    const struct plan_options *options;
    GPtrArray *kernels;
    double minor_cycles; /* a light loop that takes less over the whole run is not planned */
    int races;           /* loops whose form is chosen at run time */
    json_t *task_nodes, *task_edges; /* for the report */
    json_t *notes;                   /* strings for the report */
    json_t *arrays;                  /* an object whose values are the report's rows */
    bool manages_scratchpad;         /* the program does, by the machine's own instructions */
    json_t *homes;                   /* for the report, where objects have homes; else NULL */
    struct stmt *site, *site_copy;   /* the statement that is being planned, and its normal form */
    struct stay *stay; /* the serial loops around what is being planned; see scratchpad.h */

    /* For a target with a fabric; see compiler/fabric. */
    GPtrArray *pipelines;
    json_t *pipeline_rows; /* for the report */
    bool is_fallback;      /* what is being planned runs only where a pipeline cannot */
};

struct plan *plan_program(struct program *program, const struct target *target,
                          const struct plan_options *options);

/* A plan with no kernels yet. */
struct plan *plan_new(struct program *program, const struct target *target,
                      const struct plan_options *options);
/* Whether a statement of the owner's body meets the rules for a kernel's site. */
bool can_be_site(struct stmt *stmt, const struct function *owner);

/* Runs the analyses of the whole program, on which the normal form rests. */
void plan_analyse(struct program *program);

/* The target as it is for this code: without vectors, if they could not do its arithmetic. */
const struct target *plan_target_for(const struct plan *plan, struct stmt *tree);

/* Whether the options ask for the text of a stage. */
bool plan_dumps(const struct plan *plan, const char *stage);

/* A sentence for the report, unless it has that one. */
void plan_note(struct plan *plan, const char *text);
/* An error in the user's program. */
void plan_refuse(struct plan *plan, struct srcloc loc, const char *text);
/* Takes a row about an array, for the nest or the directive at `loc`. It replaces an earlier one.
 */
void plan_report_array(struct plan *plan, struct srcloc loc, json_t *row);

/* The macro-task graphs in Graphviz's language, or NULL if there are none. */
const char *plan_task_graph(const struct plan *plan);

/* The `report` object of a job. The caller owns it. */
json_t *plan_report(const struct plan *plan);
