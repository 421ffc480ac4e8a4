/*
 * The Cell: one PPE, and SPEs that run from local stores and reach memory by DMA.
 *
 * Each context's local store is real memory at a low address, so a pointer on an SPE is an ordinary
 * pointer. Programs add such a pointer to spe_ls_area_get() as if it were an offset; the area is
 * therefore a window wide enough for any of them, in which the store repeats.
 */
#pragma once

#include "runtime/sim/cell/queue.h"
#include "runtime/sim/heap.h"

#include <libspe2.h>

enum {
    MAX_CONTEXTS = 30,
    STORE_SPACING = 512 << 10, /* context i has the store at (i + 1) times this */
    WINDOW_BYTES = 16 << 20,
    /* Where the problem-state registers lie in a window. */
    CONTROL_AREA = WINDOW_BYTES - 3 * PAGE_BYTES,
    SIGNAL_AREAS = WINDOW_BYTES - 2 * PAGE_BYTES,
    MAILBOX_DEPTH = 4,
};
#define WINDOWS ARENA_END

/* The target file's [simulator.cell], and the contexts that exist. */
struct cell {
    uint32_t local_store_bytes, timebase_cycles, channel_cycles, register_cycles, wake_cycles;
    uint32_t command_cycles, list_element_cycles, port_line_cycles, memory_line_cycles;
    uint32_t latency_cycles, memory_read_cycles;
    struct spe_context *contexts[MAX_CONTEXTS];
    struct spe_context *running; /* NULL while the PPE runs */
};

extern struct cell cell;

/* Also a signal register, which has a depth of one. */
struct mailbox {
    uint32_t count, depth;
    uint32_t values[MAILBOX_DEPTH];
    bool merges; /* a write is ORed into the value that is there */
};

/* What WEFT_DMA_SITE and its companions said. */
struct label {
    const char *text;
    unsigned line;
    bool has_predictions, has_useful_bytes;
    float predicted_ns[DMA_STRATEGIES], planned_ns;
    uint32_t useful_bytes;
};

struct spe_context {
    int slot;
    char *store;
    const struct sim_spe_image *image;
    uintptr_t stack_pointer, nan_flag;
    struct heap heap;
    uint32_t spare_bytes; /* above the heap, claimed by WEFT_SPARE_STORE */

    struct thread *thread; /* from the program's start to its exit */
    bool is_running, has_stop_event;
    unsigned long long arguments[3];
    spe_stop_info_t stop;

    struct mailbox inbound, outbound, interrupt, signals[2];
    uint32_t decrementer;
    uint64_t decrementer_time;

    struct queue queue, proxy_queue;
    struct buffers buffers;
    struct label label;
    uint32_t tag_mask, reserved_tags;
    bool has_tag_update, has_atomic_status;
    uint32_t tag_update, atomic_status;
    uintptr_t reserved_line; /* 0 without a reservation */
    char reserved_bytes[BUS_LINE_BYTES];
};

static inline uintptr_t context_window(const struct spe_context *context)
{
    return WINDOWS + (uintptr_t)context->slot * WINDOW_BYTES;
}

/* Charges an SPU's access to a channel, and returns its context in time order. */
struct spe_context *cell_begin_channel(void);

/* Charges the PPE's access to one of an SPE's registers, in time order. */
void cell_begin_register(void);

/* store.c */
bool store_map(struct spe_context *context);
void store_unmap(struct spe_context *context);
void store_load(struct spe_context *context, const struct sim_spe_image *image);
void store_enter(struct spe_context *context);
void store_leave(struct spe_context *context);
_Noreturn void store_report_race(const struct sim_line *line, const char *use,
                                 const struct buffer *buffer);

/* bus.c: what lies behind an effective address. */
static inline bool bus_is_main_memory(uintptr_t address)
{
    return address - WINDOWS >= (uintptr_t)MAX_CONTEXTS * WINDOW_BYTES;
}
void bus_move(char *local, uintptr_t address, uint32_t size_bytes, bool is_put,
              const struct sim_line *line);
void bus_reserve_line(struct spe_context *context, uintptr_t address);

/* commands.c */
void commands_resume_list(struct spe_context *context, unsigned tag);

/* doubles.c: from here on, the running thread's doubles are an SPU's. */
void doubles_start(void);
void doubles_enter(const struct spe_context *context);
void doubles_leave(struct spe_context *context);

/* mailboxes.c. A write to a full mailbox replaces its last entry. */
void mailbox_write(struct mailbox *mailbox, uint32_t value, uint32_t wake_cycles);
uint32_t mailbox_read(struct mailbox *mailbox, uint32_t wake_cycles);
uint32_t mailbox_poll(const struct mailbox *mailbox);
void mailbox_await_value(const struct mailbox *mailbox, const char *name);
void mailbox_await_room(const struct mailbox *mailbox, const char *name);

/* events.c: something that spe_event_wait reports may have happened. */
void events_notify(void);
