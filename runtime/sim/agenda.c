#include "runtime/sim/agenda.h"

#include "runtime/sim/machine.h"

static void settle(struct agenda *agenda, struct event *event, size_t slot)
{
    struct event **slots = agenda->slots;
    for (; slot > 1 && event_precedes(event, slots[slot / 2]); slot /= 2) {
        slots[slot] = slots[slot / 2];
        slots[slot]->slot = slot;
    }
    for (size_t child; (child = 2 * slot) <= agenda->count; slot = child) {
        child += child < agenda->count && event_precedes(slots[child + 1], slots[child]);
        if (!event_precedes(slots[child], event))
            break;
        slots[slot] = slots[child];
        slots[slot]->slot = slot;
    }
    slots[slot] = event;
    event->slot = slot;
}

void agenda_place(struct agenda *agenda, struct event *event)
{
    if (!event->slot) {
        event->slot = ++agenda->count;
        agenda->slots =
            machine_grow(agenda->slots, &agenda->capacity, agenda->count, sizeof *agenda->slots);
    }
    settle(agenda, event, event->slot);
}

void agenda_remove(struct agenda *agenda, struct event *event)
{
    if (!event->slot)
        return;
    struct event *last = agenda->slots[agenda->count--];
    if (last != event)
        settle(agenda, last, event->slot);
    event->slot = 0;
}
