/* What the PPE and the SPEs say to each other. Both use 32-bit pointers and the same layout.
 *
 * The PPE schedules. It writes a piece's bounds into the job and sends the job's size to an SPE's
 * mailbox. The SPE sends messages by DMA into main memory, where the PPE can watch all SPEs in one
 * cache line, and each message gets one word in the mailbox as its answer. */
#ifndef WEFT_JOB_H
#define WEFT_JOB_H

enum {
    WEFT_MAX_SPES = 8,
    WEFT_MAX_CONTEXT_BYTES = 2048,
    WEFT_MAX_SECTIONS = 16, /* ordered sections in a piece */
    WEFT_QUIT = 0           /* in place of a job's size */
};

enum weft_request {
    WEFT_NO_REQUEST,
    WEFT_DONE,  /* answered by the next job; the first one's `value` is the free local store */
    WEFT_ENTER, /* ordered section `subject`; `value` is 1 if any order will do */
    WEFT_LEAVE,
    WEFT_POST, /* the counter at address `subject` is now `value` */
    WEFT_AWAIT
};

struct weft_message {
    long long value;
    unsigned subject;
    unsigned request;
} __attribute__((aligned(16)));

struct weft_job {
    struct {
        int first, end;
    } pieces[WEFT_MAX_SPES];
    unsigned kernel;
    unsigned char context[WEFT_MAX_CONTEXT_BYTES] __attribute__((aligned(16)));
} __attribute__((aligned(128)));

#endif
