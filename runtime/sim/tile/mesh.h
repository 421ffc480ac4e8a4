/*
 * The time that requests take over the mesh, and in the queues of its middle links, home tiles
 * and memory controllers.
 *
 * Cores run a quantum at a time, so requests do not come in time order. A server therefore keeps
 * how much of each short span of time is taken, and a request takes the first room after it
 * arrives.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void mesh_start(void);

/* The cycles from `tile` to `home` and back, waiting included, for a request made at `time`. */
uint32_t mesh_ask_home(unsigned tile, unsigned home, bool is_write, uint64_t time);

/* The cycles that a line's memory controller adds to a miss in its home. */
uint32_t mesh_ask_memory(uint32_t line, uint64_t time);
