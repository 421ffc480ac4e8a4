/* An SPE's main loop, and its messages to the scheduler on the PPE. */
#include "spe_keep.h"

int weft_is_careful;

static struct weft_job job;
static struct weft_message message;
static unsigned message_address, last_launch;
static int awaits_answer;

#if WEFT_MEASURES
#define CONTROL_SITE(what) ((void)0)
#else
#define CONTROL_SITE(what) WEFT_DMA_SITE("spe_main.c", __LINE__, what, "control", -1, -1, -1)
#endif

static void take_answer(void)
{
    if (awaits_answer)
        spu_read_in_mbox();
    awaits_answer = 0;
}

static void tell(enum weft_request request, unsigned subject, long long value)
{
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

void weft_ask(enum weft_request request, unsigned subject, long long value)
{
    tell(request, subject, value);
    take_answer();
}

static void send(enum weft_request request, unsigned subject, long long value)
{
    weft_cache_flush();
    tell(request, subject, value);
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

/* The flags that say so, in words 1 and 2 for the two halves of a register. */
int weft_unit_has_erred(void)
{
    enum { NAN_OPERAND = 1 << 9, DENORMAL_OPERAND = 1 << 8 };
    __asm__ volatile("" ::: "memory");
    vec_uint4 status = spu_mffpscr();
    if ((spu_extract(status, 1) | spu_extract(status, 2)) & (NAN_OPERAND | DENORMAL_OPERAND))
        weft_is_careful = 1;
    return weft_is_careful;
}

/* Gives its time. */
static unsigned run_piece(unsigned spe)
{
#if WEFT_MEASURES
    weft_batch_address = job.batches ? job.batches + spe * sizeof(struct weft_batch) : 0;
#endif
    if (job.launch != last_launch) {
        int follows = job.launch == last_launch + 1;
        last_launch = job.launch;
        weft_keep_begin(job.spare_bytes, follows);
        weft_mirrors_begin(&job, follows);
    }
    weft_is_careful = 0;
    spu_mtfpscr(((vec_uint4){ 0 }));
    spu_write_decrementer(~0U);
    weft_kernels[job.kernel](job.context, job.pieces[spe].first, job.pieces[spe].end);
    return ~spu_read_decrementer();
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
        unsigned ticks = run_piece(spe);
        send(WEFT_DONE, weft_mirrors_use(), ticks);
        weft_wait_tags(1U << WEFT_CONTROL_TAG);
    }
    return 0;
}
