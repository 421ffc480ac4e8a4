#include "agent/cpus.h"

#include "agent/error.h"
#include "agent/flag.h"

#define CANCEL_CHECK_US (100 * G_TIME_SPAN_MILLISECOND)

void cpus_init(struct cpus *cpus, unsigned slots)
{
    *cpus = (struct cpus){ .waiting = G_QUEUE_INIT, .slots = slots };
    g_mutex_init(&cpus->lock);
    g_cond_init(&cpus->changed);
}

void cpus_clear(struct cpus *cpus)
{
    g_mutex_clear(&cpus->lock);
    g_cond_clear(&cpus->changed);
}

static unsigned slots_for(const struct cpus *cpus, enum cpus_use use)
{
    return use == CPUS_EXCLUSIVE ? cpus->slots : 1;
}

bool cpus_acquire(struct cpus *cpus, enum cpus_use use, int cancel, GError **error)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&cpus->lock);
    GList place = { 0 };
    g_queue_push_tail_link(&cpus->waiting, &place);
    bool canceled;
    while (!(canceled = flag_wait(cancel, 0)) &&
           (cpus->waiting.head != &place || cpus->taken + slots_for(cpus, use) > cpus->slots))
        g_cond_wait_until(&cpus->changed, &cpus->lock, g_get_monotonic_time() + CANCEL_CHECK_US);
    g_queue_unlink(&cpus->waiting, &place);
    g_cond_broadcast(&cpus->changed);
    if (canceled)
        return error_canceled(error);
    cpus->taken += slots_for(cpus, use);
    return true;
}

void cpus_release(struct cpus *cpus, enum cpus_use use)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&cpus->lock);
    cpus->taken -= slots_for(cpus, use);
    g_cond_broadcast(&cpus->changed);
}
