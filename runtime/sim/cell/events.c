/* libspe2's event handlers, which let one PPE thread wait for several SPEs. */
#include "runtime/sim/cell/cell.h"

#include <limits.h>

struct spe_event_handler {
    spe_event_unit_t *units;
    size_t count, capacity;
};

static const char waiters_key;

void events_notify(void)
{
    engine_wake(&waiters_key, INT_MAX, cell.wake_cycles);
}

SIM_EXPORT spe_event_handler_ptr_t spe_event_handler_create(void)
{
    return machine_alloc(sizeof(struct spe_event_handler));
}

SIM_EXPORT int spe_event_handler_destroy(spe_event_handler_ptr_t handler)
{
    if (!handler)
        return fail_with(ESRCH);
    free(handler->units);
    free(handler);
    return 0;
}

SIM_EXPORT int spe_event_handler_register(spe_event_handler_ptr_t handler, spe_event_unit_t *unit)
{
    if (!handler || !unit || !unit->spe)
        return fail_with(handler ? EINVAL : ESRCH);
    if (unit->events & SPE_EVENT_TAG_GROUP)
        return fail_with(ENOTSUP);
    handler->units =
        machine_grow(handler->units, &handler->capacity, handler->count, sizeof *handler->units);
    handler->units[handler->count++] = *unit;
    return 0;
}

SIM_EXPORT int spe_event_handler_deregister(spe_event_handler_ptr_t handler, spe_event_unit_t *unit)
{
    if (!handler || !unit)
        return fail_with(handler ? EINVAL : ESRCH);
    size_t kept = 0;
    for (size_t i = 0; i < handler->count; i++) {
        if (handler->units[i].spe == unit->spe)
            handler->units[i].events &= ~unit->events;
        if (handler->units[i].events)
            handler->units[kept++] = handler->units[i];
    }
    handler->count = kept;
    return 0;
}

static unsigned pending_events(const struct spe_context *context)
{
    for (int slot = 0; slot < MAX_CONTEXTS; slot++)
        if (cell.contexts[slot] == context)
            return (context->interrupt.count ? SPE_EVENT_OUT_INTR_MBOX : 0) |
                   (context->inbound.count < context->inbound.depth ? SPE_EVENT_IN_MBOX : 0) |
                   (context->has_stop_event ? SPE_EVENT_SPE_STOPPED : 0);
    return 0;
}

SIM_EXPORT int spe_event_wait(spe_event_handler_ptr_t handler, spe_event_unit_t *events,
                              int max_events, int timeout_ms)
{
    if (!handler || !events || max_events <= 0)
        return fail_with(handler ? EINVAL : ESRCH);
    cell_begin_register();
    uint64_t until =
        timeout_ms < 0 ? FOREVER : engine_now() + machine_ns_to_cycles(timeout_ms * 1e6);
    int count = 0;
    do {
        for (size_t i = 0; i < handler->count && count < max_events; i++) {
            events[count] = handler->units[i];
            events[count].events &= pending_events(handler->units[i].spe);
            count += events[count].events != 0;
        }
    } while (!count && engine_wait(&waiters_key, ACTIVITY_SYNC_WAIT, "an SPE event", until));
    return count;
}
