/* What the PPE and the SPEs say to each other. Both use 32-bit pointers and the same layout.
 *
 * The PPE schedules. It writes a piece's bounds into the job and sends the job's size to an SPE's
 * mailbox. The SPE sends messages by DMA into main memory, where the PPE can watch all SPEs in one
 * cache line, and each message gets one word in the mailbox as its answer. */
#ifndef WEFT_JOB_H
#define WEFT_JOB_H

/* The simulator makes a profile of its own. */
#if !defined WEFT_MEASURES && !defined WEFT_SIMULATED
#define WEFT_MEASURES 1
#endif

enum {
    WEFT_TICK_CYCLES = 40, /* of the time base and the decrementer */
    WEFT_MAX_SPES = 8,
    WEFT_MAX_CONTEXT_BYTES = 2048,
    WEFT_MAX_SECTIONS = 16, /* ordered sections in a piece */
    WEFT_MOST_QUADWORDS = 0xfffe,
    WEFT_CROWDED = 0xffff,
    WEFT_MAX_WRITES = 10,
    WEFT_QUIT = 0 /* in place of a job's size */
};

enum weft_request {
    WEFT_NO_REQUEST,
    /* Answered by the next job. `value` is the piece's ticks, or at first the free local store.
     * `subject` has the quadwords of windows that lay in mirrors in its high half, and those that
     * had to be got in its low half; or it is WEFT_CROWDED, if a mirror has found no room. */
    WEFT_DONE,
    WEFT_ENTER, /* ordered section `subject`; `value` is 1 if any order will do */
    WEFT_LEAVE,
    WEFT_POST, /* the counter at address `subject` is now `value` */
    WEFT_AWAIT,
    WEFT_MEASURED /* the SPE's batch is in main memory */
};

struct weft_message {
    long long value;
    unsigned subject;
    unsigned request;
} __attribute__((aligned(16)));

/* Memory that may have changed. */
struct weft_writes {
    unsigned count;
    struct weft_write {
        unsigned low, high;
        unsigned base; /* of the array, if the pieces of the launch before wrote it; else 0 */
    } ranges[WEFT_MAX_WRITES];
};

struct weft_job {
    struct {
        int first, end;
    } pieces[WEFT_MAX_SPES];
    unsigned kernel;
    unsigned spare_bytes; /* of the local store, beside the kernel's stack */
    unsigned batches;     /* the address of one for each SPE, or 0 if no profile is taken */
    /* Counts them. It goes up by one only if `writes` has all that has changed in mirrored arrays,
     * from the start of the launch before. */
    unsigned launch;
    unsigned has_mirrors; /* each SPE's work is fixed, so they may be used */
    struct weft_writes writes;
    unsigned char context[WEFT_MAX_CONTEXT_BYTES] __attribute__((aligned(16)));
} __attribute__((aligned(128)));

enum {
    WEFT_BATCH_COMMANDS = 32,
    WEFT_LABEL_BYTES = 256,
    WEFT_PREDICTIONS = 4 /* for each, near, whole, and the site's own strategy if it is another */
};

/* So many transfers, `pitch` apart: one, or those of a list. */
struct weft_command {
    unsigned address, bytes, useful_bytes, tag, is_put, elements, pitch;
    unsigned issue_tick; /* after the batch's first */
};

/* Commands of one site, timed together. */
struct weft_batch {
    char label[WEFT_LABEL_BYTES]; /* the file, the array and the strategy, each ended by a NUL */
    float predicted_ns[WEFT_PREDICTIONS];
    unsigned line, count, end_tick;
    struct weft_command commands[WEFT_BATCH_COMMANDS] __attribute__((aligned(16)));
} __attribute__((aligned(128)));

#endif
