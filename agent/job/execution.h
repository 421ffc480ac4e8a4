/* One run of one of a job's programs: a fresh folder, the job's input, and limits of its own. */
#pragma once

#include "agent/task.h"

enum purpose {
    PURPOSE_MAIN,    /* timed; its output is relayed; on a simulator it is the profile run too */
    PURPOSE_SERIAL,  /* timed */
    PURPOSE_PINNED,  /* with clocks and random sources pinned, if the board allows */
    PURPOSE_PROFILE, /* the host's cache model, within a budget of time; or a PS3 that times its DMA
                      */
};

/* Files in `out`. */
#define EXECUTION_PROFILE "profile.json"
#define EXECUTION_TRACE "dma.trace"
#define EXECUTION_TIMELINE "timeline.json"
#define EXECUTION_COUNTERS "counters.json"
#define TRACE_RECORD_BYTES 48

struct execution {
    struct limits limits;
    struct outcome outcome;
    int outputs[2];     /* stdout and stderr */
    int work, out;      /* the folders */
    GPtrArray *written; /* sorted paths of the files in `work` that the program made or changed */
    json_t *profile;    /* of a simulated run, or else `profile_problem` says why not */
    char *profile_problem;
    bool pinned, read_pinned;
};

/* `program` names a file of the task's build. Returns NULL on a fault. */
struct execution *execution_run(struct task *task, const char *program, enum purpose purpose,
                                GError **error);
void execution_free(struct execution *execution);

/* Simulated time on a simulator; negative if the simulator did not tell. */
double execution_seconds(const struct task *task, const struct execution *execution);

/* Returns new text: "exited with status 3", "was killed by SIGSEGV", "passed the time limit". */
char *execution_describe_end(const struct execution *execution);
/* Returns a new name such as "SIGSEGV", or NULL if the program exited. */
char *execution_signal_name(const struct execution *execution);

typedef struct execution Execution;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Execution, execution_free)
