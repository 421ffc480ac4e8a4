/* Mailboxes and signal registers, and the PPE's calls on them. */
#include "runtime/sim/cell/cell.h"

#include <limits.h>
#include <string.h>

void mailbox_write(struct mailbox *mailbox, uint32_t value, uint32_t wake_cycles)
{
    if (mailbox->count < mailbox->depth)
        mailbox->values[mailbox->count++] = 0;
    uint32_t *last = &mailbox->values[mailbox->count - 1];
    *last = mailbox->merges ? *last | value : value;
    engine_wake(mailbox, INT_MAX, wake_cycles);
    weftsim_written();
}

uint32_t mailbox_read(struct mailbox *mailbox, uint32_t wake_cycles)
{
    uint32_t value = mailbox->values[0];
    memmove(mailbox->values, mailbox->values + 1, --mailbox->count * sizeof value);
    engine_wake(mailbox, INT_MAX, wake_cycles);
    weftsim_written();
    return value;
}

uint32_t mailbox_poll(const struct mailbox *mailbox)
{
    weftsim_watch(&mailbox->count, sizeof mailbox->count);
    return mailbox->count;
}

void mailbox_await_value(const struct mailbox *mailbox, const char *name)
{
    while (mailbox->count == 0)
        engine_wait(mailbox, ACTIVITY_SYNC_WAIT, name, FOREVER);
}

void mailbox_await_room(const struct mailbox *mailbox, const char *name)
{
    while (mailbox->count == mailbox->depth)
        engine_wait(mailbox, ACTIVITY_SYNC_WAIT, name, FOREVER);
}

static bool must_wait(unsigned behavior, int done)
{
    return behavior == SPE_MBOX_ALL_BLOCKING || (behavior == SPE_MBOX_ANY_BLOCKING && done == 0);
}

static bool is_valid_request(const unsigned *data, int count, unsigned behavior)
{
    return data && count > 0 && behavior >= SPE_MBOX_ALL_BLOCKING &&
           behavior <= SPE_MBOX_ANY_NONBLOCKING;
}

SIM_EXPORT int spe_in_mbox_write(spe_context_ptr_t context, unsigned *data, int count,
                                 unsigned behavior)
{
    if (!context)
        return fail_with(ESRCH);
    if (!is_valid_request(data, count, behavior))
        return fail_with(EINVAL);
    int done = 0;
    for (; done < count; done++) {
        cell_begin_register();
        if (must_wait(behavior, done))
            mailbox_await_room(&context->inbound, "room in an SPE's inbound mailbox");
        else if (context->inbound.count == context->inbound.depth)
            break;
        mailbox_write(&context->inbound, data[done], 0);
    }
    return done;
}

static int read_values(struct mailbox *mailbox, unsigned *data, int count, unsigned behavior)
{
    if (!is_valid_request(data, count, behavior))
        return fail_with(EINVAL);
    int done = 0;
    for (; done < count; done++) {
        cell_begin_register();
        if (must_wait(behavior, done))
            mailbox_await_value(mailbox, "an SPE's outbound interrupt mailbox");
        else if (mailbox_poll(mailbox) == 0)
            break;
        data[done] = mailbox_read(mailbox, 0);
        engine_keep_spinning();
    }
    return done;
}

SIM_EXPORT int spe_out_mbox_read(spe_context_ptr_t context, unsigned *data, int count)
{
    return context ? read_values(&context->outbound, data, count, SPE_MBOX_ANY_NONBLOCKING)
                   : fail_with(ESRCH);
}

SIM_EXPORT int spe_out_intr_mbox_read(spe_context_ptr_t context, unsigned *data, int count,
                                      unsigned behavior)
{
    return context ? read_values(&context->interrupt, data, count, behavior) : fail_with(ESRCH);
}

static int read_status(const struct mailbox *mailbox)
{
    cell_begin_register();
    return (int)mailbox_poll(mailbox);
}

SIM_EXPORT int spe_in_mbox_status(spe_context_ptr_t context)
{
    return context ? MAILBOX_DEPTH - read_status(&context->inbound) : fail_with(ESRCH);
}

SIM_EXPORT int spe_out_mbox_status(spe_context_ptr_t context)
{
    return context ? read_status(&context->outbound) : fail_with(ESRCH);
}

SIM_EXPORT int spe_out_intr_mbox_status(spe_context_ptr_t context)
{
    return context ? read_status(&context->interrupt) : fail_with(ESRCH);
}

SIM_EXPORT int spe_signal_write(spe_context_ptr_t context, unsigned number, unsigned value)
{
    if (!context)
        return fail_with(ESRCH);
    if (number != SPE_SIG_NOTIFY_REG_1 && number != SPE_SIG_NOTIFY_REG_2)
        return fail_with(EINVAL);
    cell_begin_register();
    mailbox_write(&context->signals[number - SPE_SIG_NOTIFY_REG_1], value, 0);
    return 0;
}
