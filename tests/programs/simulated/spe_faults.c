/* Each case breaks one rule of the board, on the line that names it. */
#include "spe.h"

static mfc_list_element_t list[2];
static volatile uint32_t sink;

__attribute__((noinline)) static int descend(volatile int *above) /* deep_recursion */
{
    volatile int frame[64] = { *above + 1 };
    return descend(frame) + frame[1];
}

static void break_dma_rules(const char *name, unsigned long long data)
{
    if (IS("odd_size"))
        mfc_get(buffer, data, 24, 0, 0, 0); /* odd_size */
    if (IS("large_size"))
        mfc_put(buffer, data, 16400, 0, 0, 0); /* large_size */
    if (IS("misaligned"))
        mfc_get(buffer, data + 8, 32, 0, 0, 0); /* misaligned */
    if (IS("skewed"))
        mfc_get(buffer + 1, data + 8, 4, 0, 0, 0); /* skewed */
    if (IS("bad_tag"))
        mfc_get(buffer, data, 16, 32, 0, 0); /* bad_tag */
    if (IS("unmapped"))
        mfc_get(buffer, 0x6f000000, 16, 0, 0, 0); /* unmapped */
    if (IS("local_address"))
        mfc_get(buffer, (uintptr_t)(buffer + 64), 16, 0, 0, 0); /* local_address */
    if (IS("remote_buffer"))
        mfc_get((void *)(uintptr_t)data, data, 16, 0, 0, 0); /* remote_buffer */
    if (IS("misaligned_atomic"))
        mfc_getllar(buffer + 4, shared, 0, 0); /* misaligned_atomic */
    list[0] = (mfc_list_element_t){ .size = 20, .eal = (uint32_t)data };
    if (IS("list_element"))
        mfc_getl(buffer, 0, list, 8, 0, 0, 0); /* list_element */
    wait_for(0);
}

static void use_early(const char *name, unsigned long long data)
{
    mfc_get(buffer, data, 256, 1, 0, 0);
    mfc_get(buffer + 65, data + 4, 4, 1, 0, 0);
    mfc_put(buffer + 128, data + 1024, 256, 2, 0, 0);
    sink = buffer[64] + buffer[128];
    /* The transfers have long landed, but the program cannot know that. */
    spu_write_decrementer(1000);
    while ((int)spu_read_decrementer() > 0)
        ;
    wait_for(3);
    if (IS("missing_wait"))
        sink = buffer[63]; /* missing_wait */
    if (IS("early_write"))
        buffer[128] = 1; /* early_write */
    if (IS("neighbour_write"))
        buffer[64] = 1; /* neighbour_write */
    if (IS("early_copy"))
        memcpy(buffer + 1024, buffer, 100 + sink % 2); /* early_copy */
    if (IS("early_put"))
        mfc_put(buffer, data, 16, 1, 0, 0); /* early_put */
    if (IS("early_refill"))
        mfc_getf(buffer + 128, data, 16, 1, 0, 0); /* early_refill */
    wait_for(1);
    wait_for(2);
}

static void run(const char *name)
{
    unsigned long long data = ADDRESS_OF(data);
    break_dma_rules(name, data);
    use_early(name, data);
    if (IS("main_pointer"))
        sink = *(uint32_t *)(uintptr_t)data; /* main_pointer */
    if (IS("deep_recursion"))
        sink = descend((volatile int *)buffer);
    if (IS("large_array")) {
        volatile char array[250000 + sink % 2]; /* large_array */
        array[sink % 8] = 1;
    }
    if (IS("deadlock"))
        spu_read_in_mbox(); /* deadlock */
    if (IS("polling_deadlock"))
        while (!spu_stat_signal1()) /* polling_deadlock */
            ;
}
