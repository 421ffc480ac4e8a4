/* The SPU's channels: tag status, mailboxes, signals and the decrementer; and the tag manager. */
#include "runtime/sim/cell/cell.h"

#include "runtime/sim/run.h"

#include <spu_channels.h>

static _Noreturn void report_channel(const char *use, unsigned channel)
{
    run_fault(weftsim_line, "the simulator cannot %s SPU channel %u", use, channel);
}

static uint32_t receive(struct mailbox *mailbox, const char *name)
{
    mailbox_await_value(mailbox, name);
    return mailbox_read(mailbox, cell.wake_cycles);
}

static uint32_t read_tag_status(struct spe_context *context)
{
    if (!context->has_tag_update)
        run_fault(weftsim_line, "deadlock: the tag status is read, but no update was requested");
    context->has_tag_update = false;
    uint32_t done = queue_await_tags(&context->queue, context->tag_mask, context->tag_update);
    buffers_confirm(&context->buffers, done);
    return done;
}

static uint32_t read_atomic_status(struct spe_context *context)
{
    if (!context->has_atomic_status)
        run_fault(weftsim_line, "deadlock: the atomic status is read, but no command was issued");
    context->has_atomic_status = false;
    buffers_confirm(&context->buffers, (uint64_t)1 << ATOMIC_TAG);
    return context->atomic_status;
}

SIM_EXPORT unsigned sim_spu_read_channel(unsigned channel)
{
    /* A wait for all tags ends at the same time whether or not earlier events have run yet. */
    if (cell.running && channel == MFC_RdTagStat &&
        cell.running->tag_update == MFC_TAG_UPDATE_ALL) {
        engine_charge(cell.channel_cycles);
        return read_tag_status(cell.running);
    }
    struct spe_context *context = cell_begin_channel();
    uint32_t value;
    switch (channel) {
    case MFC_RdTagStat:
        return read_tag_status(context);
    case MFC_RdTagMask:
        return context->tag_mask;
    case MFC_RdAtomicStat:
        return read_atomic_status(context);
    case MFC_RdListStallStat:
        value = queue_await_stall(&context->queue);
        buffers_confirm(&context->buffers, value);
        return value;
    case SPU_RdInMbox:
        value = receive(&context->inbound, "its inbound mailbox");
        events_notify();
        return value;
    case SPU_RdSigNotify1:
        return receive(&context->signals[0], "signal 1");
    case SPU_RdSigNotify2:
        return receive(&context->signals[1], "signal 2");
    case SPU_RdDec:
        return context->decrementer - (uint32_t)(engine_now() / cell.timebase_cycles -
                                                 context->decrementer_time / cell.timebase_cycles);
    }
    report_channel("read", channel);
}

SIM_EXPORT void sim_spu_write_channel(unsigned channel, unsigned value)
{
    /* These two change nothing that another core can see, and precede every wait for a tag. */
    if (cell.running && channel == MFC_WrTagMask) {
        cell.running->tag_mask = value;
        return;
    }
    if (cell.running && channel == MFC_WrTagUpdate) {
        cell.running->tag_update = value;
        cell.running->has_tag_update = true;
        return;
    }
    struct spe_context *context = cell_begin_channel();
    switch (channel) {
    case MFC_WrListStallAck:
        commands_resume_list(context, value);
        return;
    case SPU_WrOutMbox:
        mailbox_await_room(&context->outbound, "room in its outbound mailbox");
        mailbox_write(&context->outbound, value, 0);
        return;
    case SPU_WrOutIntrMbox:
        mailbox_await_room(&context->interrupt, "room in its outbound interrupt mailbox");
        mailbox_write(&context->interrupt, value, cell.wake_cycles);
        events_notify();
        return;
    case SPU_WrDec:
        context->decrementer = value;
        context->decrementer_time = engine_now();
        return;
    }
    report_channel("write", channel);
}

SIM_EXPORT unsigned sim_spu_channel_count(unsigned channel)
{
    const struct spe_context *context = cell_begin_channel();
    const struct queue *queue = &context->queue;
    switch (channel) {
    case MFC_Cmd:
        weftsim_watch(&queue->count, sizeof queue->count);
        return queue->depth - queue->count;
    case MFC_RdTagStat:
        weftsim_watch(&queue->busy_tags, sizeof queue->busy_tags);
        return context->has_tag_update &&
               queue_has_tags(queue, context->tag_mask, context->tag_update);
    case MFC_RdListStallStat:
        weftsim_watch(&queue->stalled_tags, sizeof queue->stalled_tags);
        return queue->stalled_tags != 0;
    case MFC_RdAtomicStat:
        return context->has_atomic_status;
    case SPU_RdInMbox:
        return mailbox_poll(&context->inbound);
    case SPU_WrOutMbox:
        return !mailbox_poll(&context->outbound);
    case SPU_WrOutIntrMbox:
        return !mailbox_poll(&context->interrupt);
    case SPU_RdSigNotify1:
        return mailbox_poll(&context->signals[0]);
    case SPU_RdSigNotify2:
        return mailbox_poll(&context->signals[1]);
    }
    return 1;
}

static uint32_t tag_range(unsigned first, unsigned count)
{
    return (uint32_t)((((uint64_t)1 << count) - 1) << first);
}

SIM_EXPORT unsigned sim_spu_reserve_tags(unsigned count)
{
    struct spe_context *context = cell_begin_channel();
    for (unsigned first = 0; count && count <= DMA_TAGS && first + count <= DMA_TAGS; first++) {
        if (!(context->reserved_tags & tag_range(first, count))) {
            context->reserved_tags |= tag_range(first, count);
            return first;
        }
    }
    return MFC_TAG_INVALID;
}

SIM_EXPORT unsigned sim_spu_release_tags(unsigned first, unsigned count)
{
    struct spe_context *context = cell_begin_channel();
    if (first >= DMA_TAGS || count > DMA_TAGS - first ||
        (tag_range(first, count) & ~context->reserved_tags))
        return MFC_TAG_INVALID;
    context->reserved_tags &= ~tag_range(first, count);
    return MFC_TAG_VALID;
}
