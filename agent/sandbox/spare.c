#include "agent/sandbox/spare.h"

#include "agent/flag.h"

/* Runs whose files differ by less than this ask for the same capacity. */
#define CAPACITY_STEP_BYTES ((uint64_t)16 << 20)

struct sandbox *spare_take(struct spare *spare, uint64_t capacity_bytes, GError **error)
{
    if (!spare)
        return sandbox_open(capacity_bytes, error);
    g_clear_pointer(&spare->used, sandbox_close);
    capacity_bytes += CAPACITY_STEP_BYTES - capacity_bytes % CAPACITY_STEP_BYTES;
    /* An idle sandbox sends nothing, so a socket that can be read is one whose far end has died. */
    if (spare->sandbox &&
        (spare->capacity_bytes != capacity_bytes || flag_wait(spare->sandbox->socket, 0)))
        spare_close(spare);
    spare->capacity_bytes = capacity_bytes;
    return spare->sandbox ? g_steal_pointer(&spare->sandbox) : sandbox_open(capacity_bytes, error);
}

void spare_retire(struct spare *spare, struct sandbox *used)
{
    if (spare)
        spare->used = used;
    else
        sandbox_close(used);
}

void spare_refill(struct spare *spare)
{
    g_clear_pointer(&spare->used, sandbox_close);
    if (!spare->sandbox && spare->capacity_bytes > 0)
        spare->sandbox = sandbox_open(spare->capacity_bytes, NULL);
}

void spare_close(struct spare *spare)
{
    g_clear_pointer(&spare->used, sandbox_close);
    g_clear_pointer(&spare->sandbox, sandbox_close);
}
