/* One pass of the compiler over a job's sources, in a sandbox of its own. */
#pragma once

#include "agent/task.h"

enum variant {
    VARIANT_MAIN,    /* what the job asked for */
    VARIANT_SERIAL,  /* what `verify` compares it with */
    VARIANT_PROFILE, /* the main one with the host's cache model built in */
    VARIANT_CLAIMS,  /* the main one, checking each `#pragma weft parallel` */
    VARIANT_BOARD,   /* the main one for the hardware, where the job runs on its simulator */
    VARIANT_COUNT,
};

/* Descriptors are -1 for what was not made. */
struct compilation {
    const char *plan; /* set by the caller: for weftcc --plan, or NULL */
    int program, log;
    int generated;  /* the folder of generated sources */
    int libraries;  /* the folder of the shared libraries that a project built */
    int sources;    /* the folder that the main variant was built in */
    json_t *report; /* or else `report_problem` says why not */
    char *report_problem;
    char *refusal; /* why no compiler could be started */
    enum limit limit;
};

#define COMPILATION_INIT                                                                           \
    ((struct compilation){                                                                         \
        .program = -1, .log = -1, .generated = -1, .libraries = -1, .sources = -1 })

extern const struct limits compile_limits;

/* Only reads the task, so variants may be compiled side by side. */
bool compile_variant(struct task *task, enum variant variant, struct compilation *compilation,
                     GError **error);
void compilation_clear(struct compilation *compilation);
