/* The files that an emitter makes of a plan. */
#pragma once

#include "compiler/ir/print.h"
#include "compiler/plan/plan.h"

enum emitted_kind {
    EMITTED_UNIT,   /* a unit's preprocessed text, edited; it takes the unit's place */
    EMITTED_KERNEL, /* generated C for the main cores */
    EMITTED_SPE,    /* generated C for the SPE program `spe_symbol` */
    EMITTED_OTHER,  /* written beside the others, and not compiled */
};

struct emitted_file {
    enum emitted_kind kind;
    const char *name; /* without a folder */
    const char *text;
    size_t length;
    struct unit *unit; /* whose flags for code generation apply; NULL for the first unit's */
    const char *spe_symbol;
    bool is_runtime; /* the same for every program */
};

struct emission {
    struct plan *plan;
    GPtrArray *files; /* of struct emitted_file */
    /* Paths (char *) under lib/weft of the runtime's files that the code needs. The C files among
     * them are compiled for the main cores. All are kept beside the generated sources. */
    GPtrArray *runtime;
    GPtrArray *included; /* more such paths, of files that are compiled only by being included */
    /* For a board: the rules of its Makefile. Before them stand PROGRAM, SOURCES (the C files for
     * the main cores), USER_CFLAGS and USER_LIBS. */
    const char *board_rules;

    bool repeats_definitions; /* several units may define an inline function */

    GPtrArray *edits; /* see edit.h */
    GHashTable *done; /* stands for the edits that are made only once */
};

struct emission *emission_new(struct plan *plan);
struct emitted_file *emission_add(struct emission *emission, enum emitted_kind kind,
                                  const char *name, const char *text);

/* One file of kernels while it is printed. */
struct kernel_file {
    struct emission *emission;
    const struct backend *backend;
    struct printer *printer;
    struct kernel *kernel; /* the one being printed */
    const char *name;      /* of its function */
    GString *functions;    /* finished ones; what a backend appends stands before the kernel */
    int outlined;          /* counts the parts of the kernel that became functions */
    bool returns_plainly;  /* while one of the kernel's own functions is printed */
    /* If a backend sets it: a thread-local int, which the unit defines. While it is not 0, the
     * user's own text runs in place of the kernel. */
    const char *reentry_flag;
    struct outline *outline; /* host.c's own */
};

/* How a target runs parallel statements. */
struct backend {
    const char *includes; /* the first lines of each kernel file */
    /* Tried on each statement of a kernel, as in struct printer_options. */
    bool (*statement)(struct kernel_file *file, struct stmt *stmt);
    /* If not NULL, tried on each ordered statement, whose counter `turn` points to. */
    bool (*ordered)(struct kernel_file *file, struct stmt *ordered, struct stmt *parallel,
                    const char *turn);
    void *data;
};

/* Adds the plan's kernels as files of functions, and the units edited to call them and to export
 * the static variables and functions that they name. */
void emit_kernels(struct emission *emission, const struct backend *backend);

/* Prints a parallel or ordered statement as calls to weft.h; a backend may use it for its own. */
bool host_print_statement(struct kernel_file *file, struct stmt *stmt);
/* A parallel statement's schedule and work, as arguments of weft_parallel. */
const char *host_schedule_text(const struct stmt *parallel);
const char *host_cycles_text(struct kernel_file *file, const struct stmt *parallel);

/* Adds the files behind weft.h and weft_vector.h. */
void host_add_runtime(struct emission *emission);

struct emission *emit_host(struct plan *plan);
struct emission *emit_cell(struct plan *plan);
struct emission *emit_scima(struct plan *plan);
