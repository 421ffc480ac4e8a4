/* An SPE's main loop, and its messages to the scheduler on the PPE. */
#include "spe_transfer.h"
#include "weft_job.h"

#ifndef WEFT_STACK_ROOM
extern char _end[];
#define WEFT_STACK_ROOM() ((char *)__builtin_frame_address(0) - _end)
#endif

static struct weft_job job;
static struct weft_message message;
static unsigned message_address;
static int awaits_answer;

#define CONTROL_SITE(what) WEFT_DMA_SITE("spe_main.c", __LINE__, what, "control", -1, -1, -1)

static void take_answer(void)
{
    if (awaits_answer)
        spu_read_in_mbox();
    awaits_answer = 0;
}

static void send(enum weft_request request, unsigned subject, long long value)
{
    weft_cache_flush();
    take_answer();
    weft_wait_tags(1U << WEFT_CONTROL_TAG);
    message.value = value;
    message.subject = subject;
    message.request = request;
    /* A put that is complete here may not be visible elsewhere yet. */
    mfc_sync(WEFT_CONTROL_TAG);
    CONTROL_SITE("message");
    mfc_put(&message, message_address, sizeof message, WEFT_CONTROL_TAG, 0, 0);
    awaits_answer = request != WEFT_DONE;
}

void weft_enter(int section, int any_order)
{
    send(WEFT_ENTER, section, any_order);
    take_answer();
}

void weft_leave(int section)
{
    send(WEFT_LEAVE, section, 0);
}

void weft_post(unsigned counter, long long value)
{
    send(WEFT_POST, counter, value);
}

void weft_await(unsigned counter, long long value)
{
    send(WEFT_AWAIT, counter, value);
    take_answer();
}

/* The messages of all SPEs fill one aligned line, so this one's address also gives its number. */
int main(unsigned long long id, unsigned long long job_address, unsigned long long own_message)
{
    unsigned bytes, spe = (unsigned)own_message / sizeof message % WEFT_MAX_SPES;
    (void)id;
    message_address = (unsigned)own_message;
    send(WEFT_DONE, 0, WEFT_STACK_ROOM());
    while ((bytes = spu_read_in_mbox()) != WEFT_QUIT) {
        CONTROL_SITE("job");
        mfc_get(&job, job_address, bytes, WEFT_CONTROL_TAG, 0, 0);
        weft_wait_tags(1U << WEFT_CONTROL_TAG);
        weft_kernels[job.kernel](job.context, job.pieces[spe].first, job.pieces[spe].end);
        send(WEFT_DONE, 0, 0);
        weft_wait_tags(1U << WEFT_CONTROL_TAG);
    }
    return 0;
}
