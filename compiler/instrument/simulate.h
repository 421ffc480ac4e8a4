/*
 * Builds C files into a program that runs on a target's simulator.
 *
 * Each file is optimized for the board, instrumented (see instrument.h) and compiled for this
 * machine. Linking adds the simulator's library and a description of the machine, generated from
 * the target file. clang's diagnostics go to standard error.
 */
#pragma once

#include "compiler/targets/target.h"

#define RUNTIME_FLAGS "-O2", "-D_GNU_SOURCE", "-fvisibility=hidden", "-Wno-everything"

enum core_kind {
    CORE_MAIN, /* runs main() and threads, and reaches memory through caches */
    CORE_SPE,  /* runs from a local store */
};

struct command;
struct simulation;

/*
 * Appends the clang flags that give `kind` its data model, macros and SDK headers, for
 * preprocessing and parsing as well as compiling. They define WEFT_SIMULATED. `flags` owns the
 * new strings. `support_dir` is the installed lib/weft.
 */
void simulate_add_flags(GPtrArray *flags, const struct target *target, enum core_kind kind,
                        const char *support_dir);

/* Tells a hand-written SPE source from a PPE one, by the SDK headers that its text includes. */
enum core_kind simulate_kind_of_source(const struct target *target, const char *text);

/*
 * `cores` is the number that parallel code may use; 0 leaves the host's to the run. Intermediate
 * files go to `work_dir`, which the caller removes. Borrows `target`. `outline` is
 * outline_rows', or NULL for a program that is built as it is.
 */
struct simulation *simulation_new(const struct target *target, int cores, const GArray *outline,
                                  const char *support_dir, const char *work_dir);
void simulation_free(struct simulation *simulation);

/*
 * Adds a C file, or a preprocessed one named *.i, for the main cores. `flags` is a NULL-terminated
 * list of clang flags (-O, -D, -I, -march, ...); those of simulate_add_flags are added here. The
 * path and the flags are borrowed until simulation_link, which reports errors in the file.
 */
void simulation_add_source(struct simulation *simulation, const char *path,
                           const char *const *flags);

/* Adds a file of Weft's runtime, which is compiled with RUNTIME_FLAGS unless prebuilt.h has it.
 * Returns the path that its object will have. */
const char *simulation_add_runtime_source(struct simulation *simulation, const char *path);

/*
 * Adds a file to the SPE program that the PPE knows as `extern spe_program_handle_t symbol`.
 * With a NULL `symbol`, each file that defines main() is a program, with the other unnamed files
 * as its library, and takes the handle that the PPE's files declare with the nearest name.
 */
void simulation_add_spe_source(struct simulation *simulation, const char *symbol, const char *path,
                               const char *const *flags);

/* Adds an object that the started command `maker` writes. The path is borrowed. */
void simulation_add_object(struct simulation *simulation, const char *path, struct command *maker);

/* Makes the objects of what was added, as simulation_link does first. `error` is not NULL. */
bool simulation_compile(struct simulation *simulation, GError **error);

/* Links what was added, then the NULL-terminated `link_args` (objects, -L, -l, -Wl). `error` is not
 * NULL. */
bool simulation_link(struct simulation *simulation, const char *const *link_args,
                     const char *output, GError **error);
