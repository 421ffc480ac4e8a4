/* Right uses of the MFC, each of which checks its own results. */
#include "spe.h"

#include <stdarg.h>

static uint32_t *const volatile second_word = buffer + 1;
static const char *const volatile words[] = { "zero", "one" };
static int runs;

static unsigned long long own_data(void)
{
    return ADDRESS_OF(data) + id * sizeof buffer;
}

static void double_buffered(void)
{
    enum { PART = 256, BYTES = PART * sizeof *buffer };
    mfc_get(buffer, own_data(), BYTES, 0, 0, 0);
    for (int part = 0; part < CHUNK_WORDS / PART; part++) {
        int now = part % 2, next = !now;
        if (part + 1 < CHUNK_WORDS / PART)
            mfc_getf(buffer + next * PART, own_data() + (part + 1) * BYTES, BYTES, next, 0, 0);
        wait_for(now);
        for (int i = 0; i < PART; i++)
            buffer[now * PART + i] *= 3;
        WEFT_DMA_SITE("user.c", 12, "image", "near", 10, 4, -1);
        WEFT_DMA_USEFUL(1000);
        mfc_put(buffer + now * PART, own_data() + part * BYTES, BYTES, now, 0, 0);
        WEFT_DMA_SITE_END();
    }
    mfc_barrier(5);
    wait_for(5);
    memset(buffer, 0, sizeof buffer);
}

__attribute__((noinline)) static int add_all(int count, ...)
{
    va_list numbers;
    va_start(numbers, count);
    int copies[count], sum = 0;
    for (int i = 0; i < count; i++)
        sum += ((volatile int *)copies)[i] = va_arg(numbers, int);
    va_end(numbers);
    return sum;
}

static void own_memory(void)
{
    *second_word = id;
    char *block = malloc(100000);
    CHECK(block && !*(void *volatile *)&(void *){ malloc(200000) });
    mfc_get(block, own_data(), 16, 0, 0, 0);
    wait_for(0);
    CHECK(++runs == 1 && buffer[1] == (uint32_t)id && strcmp(words[1], "one") == 0);
    CHECK(*(uint32_t *)block == (uint32_t)id * CHUNK_WORDS && add_all(3, 1, 2, id) == 3 + id);
    free(block);
    spu_stop(0x11);
    exit(0x100 | 1 << id);
}

static void lists(void)
{
    uint32_t data = mfc_ea2l(own_data());
    mfc_list_element_t list[] = { { .size = 32, .eal = data + 4000 },
                                  { .size = 4, .eal = data + 44, .notify = 1 },
                                  { .size = 0 } };
    mfc_getl(buffer, own_data(), list, sizeof list, 4, 0, 0);
    CHECK(mfc_read_list_stall_status() == 1 << 4);
    CHECK(buffer[0] == 1000 && buffer[7] == 1007 && buffer[11] == 11);
    list[2] = (mfc_list_element_t){ .size = 16, .eal = data + 16 * buffer[11] };
    mfc_write_tag_mask(1 << 4);
    CHECK(mfc_read_tag_status_immediate() == 0);
    mfc_write_list_stall_ack(4);
    CHECK(mfc_read_tag_status_all() == 1 << 4 && buffer[12] == 44);
    memset(buffer, 0, 64);
    list[1].notify = 0;
    mfc_putl(buffer, own_data(), list, sizeof list, 4, 0, 0);
    wait_for(4);
}

/* Each SPE passes its number to the next one's local store, and then signals it. */
static void ring(void)
{
    static uint64_t areas[2 * SPES] __attribute__((aligned(16)));
    int next = (id + 1) % SPES;
    mfc_get(areas, ADDRESS_OF(stores), sizeof areas, 0, 0, 0);
    wait_for(0);
    buffer[0] = buffer[3] = id;
    mfc_put(buffer, areas[next] + (uint32_t)(buffer + 32), 16, 0, 0, 0);
    mfc_sndsigf(buffer + 3, areas[SPES + next], 0, 0, 0);
    uint32_t before = (id + SPES - 1) % SPES;
    CHECK(spu_read_signal1() == before && buffer[32] == before);
    wait_for(0);
}

static void add_atomically(void)
{
    do {
        mfc_getllar(buffer, shared, 0, 0);
        mfc_read_atomic_status();
        buffer[0]++;
        mfc_putllc(buffer, shared, 0, 0);
    } while (mfc_read_atomic_status() & MFC_PUTLLC_STATUS);
}

static void wait_for_all_spes(void)
{
    add_atomically();
    while (buffer[0] < SPES) {
        mfc_getllar(buffer, shared, 0, 0);
        mfc_read_atomic_status();
    }
}

static void mailboxes(void)
{
    CHECK(spu_read_signal1() == 7 && spu_read_signal2() == 0x11 && spu_stat_signal2() == 0);
    uint32_t sum = 0;
    for (int i = 0; i < 6; i++)
        sum += spu_read_in_mbox();
    spu_write_out_mbox(sum);
    buffer[8] = 77;
    spu_write_out_intr_mbox((uint32_t)&buffer[8]);
    while (!spu_stat_in_mbox())
        ;
    CHECK(buffer[8] == CHUNK_WORDS);
}

static void send_with_flag(int is_fenced)
{
    static uint32_t flag[4] = { 1 };
    buffer[0] = 99;
    mfc_put(buffer, own_data(), sizeof buffer, 0, 0, 0);
    if (is_fenced)
        mfc_putf(flag, shared, 4, 0, 0, 0);
    else
        mfc_put(flag, shared, 4, 0, 0, 0);
    wait_for(0);
}

static void queue_and_decrementer(void)
{
    spu_write_decrementer(1000000);
    for (int i = 0; i < 16; i++)
        mfc_get(buffer, own_data(), sizeof buffer, 0, 0, 0);
    CHECK(mfc_stat_cmd_queue() == 0);
    mfc_get(buffer, own_data(), 16, 1, 0, 0);
    mfc_write_tag_mask(7);
    CHECK(mfc_read_tag_status_any() & 4);
    mfc_read_tag_status_all();
    printf("ticks %u\n", 1000000 - spu_read_decrementer());
}

static void run(const char *name)
{
    if (IS("double_buffered"))
        double_buffered();
    if (IS("own_memory"))
        own_memory();
    if (IS("lists"))
        lists();
    if (IS("ring"))
        ring();
    for (int i = 0; IS("atomics") && i < 200; i++)
        add_atomically();
    if (IS("mailboxes"))
        mailboxes();
    if (IS("flag_fenced") || IS("flag_unfenced"))
        send_with_flag(IS("flag_fenced"));
    if (IS("queue"))
        queue_and_decrementer();
    if (IS("stream")) {
        wait_for_all_spes();
        for (int i = 0; i < 200; i++)
            mfc_get(buffer, own_data(), sizeof buffer, 0, 0, 0);
        wait_for(0);
    }
}
