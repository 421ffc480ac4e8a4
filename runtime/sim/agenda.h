/* Events in order of simulated time: a binary heap whose entries know their place in it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct event {
    uint64_t time;
    uint64_t rank;                /* orders events of one time */
    size_t slot;                  /* 1-based; 0 while not in an agenda */
    void (*fire)(struct event *); /* NULL for a thread that is ready to run */
};

struct agenda {
    struct event **slots;
    size_t count, capacity;
};

static inline bool event_precedes(const struct event *a, const struct event *b)
{
    return a->time < b->time + (a->rank < b->rank);
}

static inline struct event *agenda_first(const struct agenda *agenda)
{
    return agenda->count ? agenda->slots[1] : NULL;
}

/* Adds the event, or moves it after its time has changed. */
void agenda_place(struct agenda *agenda, struct event *event);

/* Does nothing if the event is not there. */
void agenda_remove(struct agenda *agenda, struct event *event);
