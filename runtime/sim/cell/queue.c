#include "runtime/sim/cell/queue.h"

#include "runtime/sim/cell/cell.h"
#include "runtime/sim/timeline.h"

#include <limits.h>
#include <spu_channels.h>
#include <stdlib.h>

/* The bus requests that an MFC keeps outstanding; a command's turn lasts for so many. */
enum { TURN_LINES = 16 };

static uint64_t memory_free_at;

/* Takes memory's time for `lines`, and returns when the last arrives if it leaves at `sent`. */
static uint64_t arrival(uintptr_t address, bool is_put, uint32_t lines, uint64_t now, uint64_t sent)
{
    if (!bus_is_main_memory(address))
        return sent + cell.latency_cycles;
    memory_free_at = max_u64(memory_free_at, now) + lines * cell.memory_line_cycles;
    return max_u64(sent, memory_free_at) + cell.latency_cycles +
           (is_put ? 0 : cell.memory_read_cycles);
}

static void take_turn(struct queue *queue, struct command *command, uint64_t now)
{
    bool is_new = command->sent_pieces == 0 && command->sent_bytes == 0;
    uint64_t sent = now;
    uint32_t lines_left = TURN_LINES;
    command->end = max_u64(command->end, now + cell.command_cycles);
    while (lines_left && command->sent_pieces < command->piece_count) {
        struct piece *piece = &command->pieces[command->sent_pieces];
        uint32_t skew = (piece->address + command->sent_bytes) % BUS_LINE_BYTES;
        uint32_t bytes = piece->size_bytes - command->sent_bytes;
        if (bytes > lines_left * BUS_LINE_BYTES - skew)
            bytes = lines_left * BUS_LINE_BYTES - skew;
        uint32_t lines = bytes ? (skew + bytes - 1) / BUS_LINE_BYTES + 1 : 1;
        uint32_t cycles = lines * cell.port_line_cycles;
        if (command->sent_bytes == 0) {
            piece->start = sent;
            if (command->is_list && cycles < cell.list_element_cycles)
                cycles = cell.list_element_cycles;
        }
        sent += cycles;
        lines_left -= lines;
        piece->end = arrival(piece->address, command->is_put, lines, now, sent);
        command->end = max_u64(command->end, piece->end);
        command->sent_bytes += bytes;
        if (command->sent_bytes == piece->size_bytes) {
            command->sent_bytes = 0;
            command->sent_pieces++;
        }
    }
    if (command->sent_pieces == command->piece_count) {
        command->state = COMMAND_IN_FLIGHT;
        queue->sending--;
        queue->first_end = min_u64(queue->first_end, command->end);
    }
    command->turn = ++queue->turns;
    queue->free_at = max_u64(sent, is_new ? now + cell.command_cycles : now);
    uint32_t backlog_cycles = TURN_LINES * cell.memory_line_cycles;
    if (memory_free_at > queue->free_at + backlog_cycles)
        queue->free_at = memory_free_at - backlog_cycles;
}

/* Time in which transfers overlap goes to the one that ends first, so that durations add up. */
static void record(struct queue *queue, struct dma_site *site, const struct piece *piece)
{
    uint64_t start = max_u64(piece->start, queue->recorded_until);
    queue->recorded_until = max_u64(piece->end, start);
    transfers_complete(site, piece->number, start, queue->recorded_until);
    timeline_add_transfer(queue->core, site, piece->size_bytes, start, queue->recorded_until);
}

static void land(struct queue *queue, const struct command *command)
{
    for (const struct piece *piece = command->pieces;
         piece < command->pieces + command->piece_count; piece++) {
        bus_move(piece->local, piece->address, piece->size_bytes, command->is_put, command->line);
        record(queue, command->site, piece);
    }
    if (command->site)
        queue->latest_site = command->site;
}

static void land_due_commands(struct queue *queue, uint64_t now)
{
    unsigned kept = 0;
    uint32_t busy_tags = 0;
    queue->first_end = FOREVER;
    queue->is_held = false;
    for (unsigned i = 0; i < queue->count; i++) {
        struct command *command = queue->commands[i];
        if (command->state == COMMAND_IN_FLIGHT && command->end > now) {
            queue->first_end = min_u64(queue->first_end, command->end);
        } else if (command->state == COMMAND_IN_FLIGHT) {
            land(queue, command);
            if (!command->stalls)
                continue;
            command->state = COMMAND_STALLED;
            queue->stalled_tags |= 1u << command->tag;
            engine_wake(&queue->stalled_tags, INT_MAX, 0);
        }
        busy_tags |= 1u << command->tag;
        queue->commands[i] = queue->commands[kept];
        queue->commands[kept++] = command;
    }
    if (kept < queue->count)
        engine_wake(&queue->count, INT_MAX, 0);
    if (busy_tags != queue->busy_tags)
        engine_wake(&queue->busy_tags, INT_MAX, 0);
    queue->count = kept;
    queue->busy_tags = busy_tags;
}

/* Of the commands that may send, the one whose turn is next. */
static struct command *next_sender(const struct queue *queue)
{
    struct command *next = NULL;
    uint32_t earlier_tags = 0, barred_tags = 0;
    for (unsigned i = 0; i < queue->count; i++) {
        struct command *command = queue->commands[i];
        uint32_t tag = 1u << command->tag;
        bool is_held = barred_tags & tag;
        if (command->ordering == ORDER_QUEUE_BARRIER) {
            is_held = earlier_tags;
            barred_tags = UINT32_MAX;
        } else if (command->ordering != ORDER_NONE && (earlier_tags & tag)) {
            is_held = true;
            barred_tags |= command->ordering == ORDER_TAG_BARRIER ? tag : 0;
        }
        earlier_tags |= tag;
        if (command->state != COMMAND_SENDING || is_held)
            continue;
        if (!next || command->turn < next->turn)
            next = command;
        /* Those that follow one which has had no turn yet were issued later still. */
        if (command->end == 0)
            break;
    }
    return next;
}

static void send_and_wait(struct queue *queue, uint64_t now)
{
    if (queue->sending && !queue->is_held && queue->free_at <= now) {
        struct command *sender = next_sender(queue);
        queue->is_held = !sender;
        if (sender)
            take_turn(queue, sender, now);
    }
    uint64_t next_time = queue->first_end;
    if (queue->sending && !queue->is_held)
        next_time = min_u64(next_time, queue->free_at);
    if (next_time != FOREVER && (!queue->timer.slot || queue->timer.time != next_time))
        engine_set_timer(&queue->timer, next_time);
}

static void advance(struct event *timer)
{
    struct queue *queue = (struct queue *)timer;
    uint64_t now = timer->time;
    if (queue->first_end <= now)
        land_due_commands(queue, now);
    send_and_wait(queue, now);
    if (!timer->slot)
        engine_wake(timer, INT_MAX, 0);
}

void queue_init(struct queue *queue, unsigned depth)
{
    if (depth == 0 || depth > MAX_QUEUE_DEPTH)
        machine_fail("a DMA queue holds 1 to %d commands", MAX_QUEUE_DEPTH);
    queue->timer.fire = advance;
    queue->first_end = FOREVER;
    queue->depth = depth;
    for (unsigned i = 0; i < depth; i++)
        queue->commands[i] = &queue->storage[i];
}

void queue_free(struct queue *queue)
{
    while (queue->timer.slot)
        engine_wait(&queue->timer, ACTIVITY_DMA_WAIT, "an SPE's last transfers", FOREVER);
    for (unsigned i = 0; i < queue->depth; i++)
        free(queue->storage[i].pieces);
}

/* The wait is put down to the site of the transfer that ended it. */
static void stall(struct queue *queue, const void *key, const char *name)
{
    uint64_t start = engine_now();
    engine_wait(key, ACTIVITY_DMA_WAIT, name, FOREVER);
    if (queue->latest_site)
        queue->latest_site->totals.stall_cycles += engine_now() - start;
}

struct command *queue_reserve(struct queue *queue)
{
    while (queue->count == queue->depth)
        stall(queue, &queue->count, "room in the DMA queue");
    struct command *command = queue->commands[queue->count];
    *command =
        (struct command){ .pieces = command->pieces, .piece_capacity = command->piece_capacity };
    return command;
}

static uint64_t issue(const struct queue *queue, const struct command *command, uintptr_t address,
                      uint32_t size_bytes, uint32_t useful_bytes)
{
    return transfers_issue(command->site, (struct transfer){ .address = address,
                                                             .issue = engine_now(),
                                                             .size_bytes = size_bytes,
                                                             .core = (uint16_t)queue->core,
                                                             .tag = (uint8_t)command->tag,
                                                             .is_put = command->is_put,
                                                             .useful_bytes = useful_bytes });
}

void queue_add_piece(struct queue *queue, struct command *command, char *local, uintptr_t address,
                     uint32_t size_bytes, uint32_t useful_bytes)
{
    command->pieces = machine_grow(command->pieces, &command->piece_capacity, command->piece_count,
                                   sizeof *command->pieces);
    command->pieces[command->piece_count++] =
        (struct piece){ .local = local,
                        .address = address,
                        .size_bytes = size_bytes,
                        .number = issue(queue, command, address, size_bytes, useful_bytes) };
}

void queue_submit(struct queue *queue, struct command *command)
{
    if (command->state != COMMAND_STALLED)
        queue->count++;
    command->state = COMMAND_SENDING;
    command->sent_pieces = 0;
    queue->sending++;
    queue->is_held = false;
    command->turn = ++queue->turns;
    queue->busy_tags |= 1u << command->tag;
    send_and_wait(queue, engine_now());
}

bool queue_has_tags(const struct queue *queue, uint32_t mask, unsigned update)
{
    uint32_t done = mask & ~queue->busy_tags;
    return update == MFC_TAG_UPDATE_IMMEDIATE || done == mask ||
           (update == MFC_TAG_UPDATE_ANY && done);
}

uint32_t queue_await_tags(struct queue *queue, uint32_t mask, unsigned update)
{
    while (!queue_has_tags(queue, mask, update))
        stall(queue, &queue->busy_tags, "a DMA tag");
    return mask & ~queue->busy_tags;
}

uint32_t queue_await_stall(struct queue *queue)
{
    while (!queue->stalled_tags)
        stall(queue, &queue->stalled_tags, "a DMA list to stall");
    uint32_t tags = queue->stalled_tags;
    queue->stalled_tags = 0;
    return tags;
}

void queue_await_line(struct queue *queue, const struct command *command, uintptr_t address)
{
    uint64_t now = engine_now();
    struct piece piece = {
        .size_bytes = BUS_LINE_BYTES,
        .number = issue(queue, command, address, BUS_LINE_BYTES, BUS_LINE_BYTES),
        .start = now,
        .end = arrival(address, command->is_put, 1, now, now + cell.port_line_cycles),
    };
    engine_wait(&piece, ACTIVITY_DMA_WAIT, "an atomic command", piece.end);
    command->site->totals.stall_cycles += piece.end - now;
    record(queue, command->site, &piece);
}
