/*
 * Looking after a real board: hooks around each job, health checks, power cycles.
 *
 * A board with a problem gets no jobs. Every fault gives it one, until a check has found it clean
 * and well; after too many faults in a row it keeps it until the agent is restarted.
 */
#pragma once

#include "agent/boards/board.h"

/* `on_change` is called, with no lock held on the board's state, when its problem changes. */
void care_attach(struct board *board, int stop, void (*on_change)(void *context), void *context);

/* Checks the board now, after each fault and at intervals, until the flag `stop` is raised. */
void care_watch(struct board *board);

/* Cleans the board and runs its health hook. */
bool care_probe(struct board *board, GError **error);

/* A job's runs stand between these. Call care_end even if care_begin fails. */
bool care_begin(struct board *board, GError **error);
void care_end(struct board *board, const GError *fault);

/* Returns the end of the board's console log, new, or NULL if it has no hook for that. */
GString *care_read_console(const struct board *board);
