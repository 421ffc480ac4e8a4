/* Something that runs programs: this machine, a simulator on it, or a real board. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

enum driver {
    DRIVER_LOCAL,   /* the sandbox */
    DRIVER_SLURM,   /* the sandbox of a node that srun finds; simulators only */
    DRIVER_SSH,     /* the program runs on `runner` */
    DRIVER_COMMAND, /* a vendor's command runs on `runner`, and takes the program to the board */
};

enum hook { HOOK_BEFORE, HOOK_AFTER, HOOK_HEALTH, HOOK_POWER_CYCLE, HOOK_CONSOLE, HOOK_COUNT };

/* Somewhere that has a POSIX shell and tar. */
struct machine {
    char *host; /* for ssh; NULL is the agent's own machine, outside the sandbox */
    char **ssh_options;
    char *folder;
};

struct board {
    char *name, *target;
    enum driver driver;
    bool foreign;            /* the target is not a host: here it can only be simulated */
    bool has_cross_compiler; /* weftcc itself can build for the target's hardware */
    unsigned slots, cores;
    char **tags, **cflags, **srun_options;
    char *cpu, *sdk_label;
    char *lacks; /* what this installation is missing to serve it, or NULL */
    double profile_budget_s;

    /* Real boards. Commands are for a shell, and may be NULL. */
    struct machine runner, builder;
    char *run_command, *build_command;
    bool fault_statuses[256]; /* exit statuses that mean the run command itself failed */
    char *hooks[HOOK_COUNT];
    double boot_s, health_every_s;
    unsigned max_faults;

    GMutex busy;             /* held by whoever is using the real board */
    bool prepared;           /* under `busy`: the before hook has run, and the after hook is due */
    GMutex lock;             /* guards the next four */
    char *toolchain, *model; /* digests, which change when Weft is installed again */
    char *problem;
    unsigned faults; /* in a row */

    /* Set by care_attach. */
    int stop, wake;
    void (*on_change)(void *context);
    void *context;
};

struct board *board_new(const char *name);
void board_free(struct board *board);
struct board *board_find(const GPtrArray *boards, const char *name);
/* Whether programs run outside any sandbox, on a board of their own. */
bool board_is_real(const struct board *board);
bool board_is_simulator(const struct board *board);

/* Returns a new object, as the daemon wants it when an agent registers. */
json_t *board_to_json(struct board *board);
