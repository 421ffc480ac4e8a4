/*
 * One of an MFC's command queues, and the time that its transfers take.
 *
 * Commands that no fence or barrier holds back take turns on the bus, a few lines at a time, and
 * all queues share the bandwidth of main memory. A command's data moves only when it completes, so
 * a small command overtakes a large one, and a put overtakes a get, as on the board.
 */
#pragma once

#include "runtime/sim/cell/buffers.h"
#include "runtime/sim/engine.h"
#include "runtime/sim/transfers.h"

enum { MAX_QUEUE_DEPTH = 32, BUS_LINE_BYTES = 128 };

/* A transfer: a whole command, or one element of a list. */
struct piece {
    char *local;
    uintptr_t address;
    uint32_t size_bytes;
    uint64_t number; /* in the trace */
    uint64_t start, end;
};

struct command {
    enum { COMMAND_SENDING, COMMAND_IN_FLIGHT, COMMAND_STALLED } state;
    unsigned tag;
    enum ordering ordering;
    bool is_put, is_list;
    struct dma_site *site;
    const struct sim_line *line;

    struct piece *pieces;
    size_t piece_count, piece_capacity, sent_pieces;
    uint32_t sent_bytes; /* of the next piece */
    uint64_t turn, end;

    /* A list is taken in up to an element that notifies; this is the rest of it. */
    bool stalls;
    uint32_t next_local, next_element, list_end; /* offsets in the local store */
};

struct queue {
    struct event timer;
    int core; /* that the trace shows */
    unsigned depth, count;
    struct command *commands[MAX_QUEUE_DEPTH]; /* in order of issue, then the unused ones */
    struct command storage[MAX_QUEUE_DEPTH];
    uint32_t busy_tags, stalled_tags;
    unsigned sending;   /* commands in that state */
    bool is_held;       /* all of them wait for others to complete */
    uint64_t first_end; /* of the commands in flight */
    uint64_t free_at, turns;
    uint64_t recorded_until;
    struct dma_site *latest_site; /* of the command that completed last */
};

void queue_init(struct queue *queue, unsigned depth);

/* Waits for the transfers in flight. */
void queue_free(struct queue *queue);

/* Waits for a free entry and returns it, empty. */
struct command *queue_reserve(struct queue *queue);

void queue_add_piece(struct queue *queue, struct command *command, char *local, uintptr_t address,
                     uint32_t size_bytes, uint32_t useful_bytes);

/* Starts the reserved command, or the next part of a stalled list. */
void queue_submit(struct queue *queue, struct command *command);

/* Waits as MFC_TAG_UPDATE_* says; returns which tags of `mask` have no command left. */
uint32_t queue_await_tags(struct queue *queue, uint32_t mask, unsigned update);
bool queue_has_tags(const struct queue *queue, uint32_t mask, unsigned update);

/* Waits for a list to stall, and returns the tags of those that have since the last call. */
uint32_t queue_await_stall(struct queue *queue);

/* Holds the SPU for the time of an atomic command's one line, which bypasses the queue. */
void queue_await_line(struct queue *queue, const struct command *command, uintptr_t address);
