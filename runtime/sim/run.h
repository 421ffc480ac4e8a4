/* The start and the end of a simulated run, however it ends. */
#pragma once

#include "runtime/sim/machine.h"

/* Stops the run because the program broke a rule of the board at `line`, which may be NULL. */
_Noreturn void run_fault(const struct sim_line *line, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* `line`, or a stand-in with no file if it is NULL. */
struct sim_line *run_known_line(struct sim_line *line);

/* While set, a memory fault is the board's to explain; the function must not return. */
extern void (*volatile run_explain_bad_address)(void);

/* While set, exit() calls this instead: it ends the program of an SPE, not the process. */
extern void (*run_exit_core)(int status);
