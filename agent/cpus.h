/*
 * Turns at this machine's processors, in order of arrival. Builds and simulations share them; a
 * timed run has them all, so that nothing else that this worker does can slow it.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum cpus_use { CPUS_SHARED, CPUS_EXCLUSIVE };

struct cpus {
    GMutex lock;
    GCond changed;
    GQueue waiting;
    unsigned slots, taken;
};

void cpus_init(struct cpus *cpus, unsigned slots);
void cpus_clear(struct cpus *cpus);

/* Waits for a turn. Fails only if the flag `cancel` is raised first. */
bool cpus_acquire(struct cpus *cpus, enum cpus_use use, int cancel, GError **error);
void cpus_release(struct cpus *cpus, enum cpus_use use);
