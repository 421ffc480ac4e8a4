/*
 * The parts of a local store that belong to transfers which the program has not yet seen complete.
 * Using one is a race on the board, whether or not the transfer happens to have landed.
 *
 * `rights` is the inline check's view: a byte for each quadword, with SIM_MAY_READ and
 * SIM_MAY_WRITE set only where no exact search is needed.
 */
#pragma once

#include "runtime/sim/machine.h"

enum { DMA_TAGS = 32, ATOMIC_TAG = DMA_TAGS, QUADWORD_BYTES = 16 };

/* Offsets in the local store. */
struct buffer {
    uint32_t start, end;
    uint32_t epoch; /* the number of barriers issued up to its command */
    uint8_t tag;
    bool is_get;
    const struct sim_line *line;
};

struct buffer_list {
    struct buffer *items;
    size_t count, capacity;
    uint32_t start, end; /* around all of them */
};

struct buffers {
    uint8_t *rights;
    struct buffer_list lists[DMA_TAGS + 1][2]; /* by tag and by is_get */
    uint64_t used_tags;
    uint32_t epoch, queue_barrier_epoch, tag_barrier_epochs[DMA_TAGS + 1];
    /* Seeing a tag complete also proves that everything before this epoch is. */
    uint32_t proven_epochs[DMA_TAGS + 1], confirmed_epoch;
};

enum ordering { ORDER_NONE, ORDER_FENCE, ORDER_TAG_BARRIER, ORDER_QUEUE_BARRIER };

/* Call once for each command, before adding its buffers. */
void buffers_begin_command(struct buffers *buffers, unsigned tag, enum ordering ordering);

/* Adds the buffer, or returns one of a transfer in the other direction that it would race with. */
const struct buffer *buffers_add(struct buffers *buffers, struct buffer buffer,
                                 enum ordering ordering);

/* The program has seen these tags complete. */
void buffers_confirm(struct buffers *buffers, uint64_t tags);

/* The buffer that a load or store would race with, or NULL. */
const struct buffer *buffers_find_race(const struct buffers *buffers, uint32_t start, uint32_t end,
                                       bool is_write);

void buffers_free(struct buffers *buffers);
