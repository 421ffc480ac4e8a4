/* What a transfer finds at its effective address: memory, a local store, or an SPE's register. */
#include "runtime/sim/cell/cell.h"

#include "runtime/sim/caches.h"
#include "runtime/sim/run.h"

#include <string.h>

static struct {
    uintptr_t address;
    uint32_t size_bytes;
    bool is_put;
    const struct sim_line *line;
} moving;

static int reservations;

static _Noreturn void report_bad_address(void)
{
    run_fault(moving.line, "a %s of %u bytes at 0x%x reaches memory that %s",
              moving.is_put ? "put" : "get", (unsigned)moving.size_bytes, (unsigned)moving.address,
              moving.is_put ? "cannot be written" : "is not mapped");
}

void bus_reserve_line(struct spe_context *context, uintptr_t address)
{
    reservations += (address != 0) - (context->reserved_line != 0);
    context->reserved_line = address;
}

static void end_reservations(uintptr_t address, uint32_t size_bytes)
{
    for (int slot = 0; reservations && slot < MAX_CONTEXTS; slot++) {
        struct spe_context *context = cell.contexts[slot];
        if (context && context->reserved_line < address + size_bytes &&
            address < context->reserved_line + BUS_LINE_BYTES)
            bus_reserve_line(context, 0);
    }
}

static struct mailbox *register_at(struct spe_context *context, uintptr_t offset)
{
    if (offset == CONTROL_AREA + offsetof(spe_spu_control_area_t, SPU_In_Mbox))
        return &context->inbound;
    for (uintptr_t i = 0; i < 2; i++)
        if (offset ==
            SIGNAL_AREAS + i * PAGE_BYTES + offsetof(spe_sig_notify_1_area_t, SPU_Sig_Notify_1))
            return &context->signals[i];
    return NULL;
}

void bus_move(char *local, uintptr_t address, uint32_t size_bytes, bool is_put,
              const struct sim_line *line)
{
    if (size_bytes == 0)
        return;
    moving.address = address;
    moving.size_bytes = size_bytes;
    moving.is_put = is_put;
    moving.line = line;
    char *remote = (char *)address;
    if (!bus_is_main_memory(address)) {
        struct spe_context *owner = cell.contexts[(address - WINDOWS) / WINDOW_BYTES];
        uintptr_t offset = address % WINDOW_BYTES;
        struct mailbox *mailbox = owner ? register_at(owner, offset) : NULL;
        if (mailbox && is_put && size_bytes == sizeof(uint32_t)) {
            mailbox_write(mailbox, *(const uint32_t *)local, 0);
            return;
        }
        if (!owner || offset >= CONTROL_AREA)
            report_bad_address();
        remote = owner->store + offset % cell.local_store_bytes;
    }
    run_explain_bad_address = report_bad_address;
    memmove(is_put ? remote : local, is_put ? local : remote, size_bytes);
    run_explain_bad_address = NULL;
    if (is_put) {
        caches_invalidate(address, size_bytes);
        end_reservations(address, size_bytes);
    }
}
