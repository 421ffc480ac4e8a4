/* arithmetic_tasks.c parallelized by hand with the SDK, as a yardstick for the compiler:
 *
 *     weftcc --target=ps3 --no-parallelize -O3 -DSMALL tasks_ppe.c tasks_spe.c
 *
 * The SPEs and the PPE share the two churn loops. The two chains that divide by a variable run on
 * the PPE, which has a divider, while SPEs run the others. */
#define main serial_main
#include "../../workloads/arithmetic_tasks.c"
#undef main
#include "tasks.h"

#include <libspe2.h>
#include <pthread.h>
#include <string.h>

enum { SPES = 6, PPE_PERCENT = 28 };

extern spe_program_handle_t tasks_spe;
static spe_context_ptr_t spes[SPES];
static uint32_t from[COUNT] __attribute__((aligned(128))), to[COUNT] __attribute__((aligned(128)));

static void *run_spe(void *context)
{
    unsigned entry = SPE_DEFAULT_ENTRY;
    spe_context_run(context, &entry, 0, from, to, NULL);
    return NULL;
}

static void start(int spe, enum order order, unsigned a, unsigned b, unsigned c)
{
    unsigned words[] = { order, a, b, c };
    spe_in_mbox_write(spes[spe], words, 4, SPE_MBOX_ALL_BLOCKING);
}

static unsigned finish(int spe)
{
    unsigned result;
    while (!spe_out_mbox_status(spes[spe]))
        continue;
    spe_out_mbox_read(spes[spe], &result, 1);
    return result;
}

static void churn_all(uint32_t key)
{
    unsigned each = COUNT / 100 * (100 - PPE_PERCENT) / SPES / 4 * 4;
    for (int spe = 0; spe < SPES; spe++)
        start(spe, CHURN, spe * each, each, key);
    for (unsigned i = SPES * each; i < COUNT; i++)
        to[i] = churn(from[i], key);
    for (int spe = 0; spe < SPES; spe++)
        finish(spe);
}

int main(void)
{
    for (int spe = 0; spe < SPES; spe++) {
        pthread_t thread;
        spes[spe] = spe_context_create(0, NULL);
        spe_program_load(spes[spe], &tasks_spe);
        pthread_create(&thread, NULL, run_spe, spes[spe]);
    }
    make_input();
    memcpy(from, input, sizeof from);
    churn_all(12345);
    memcpy(mixed, to, sizeof mixed);

    start(0, MODULAR_WALK, mixed[0], 0, 0);
    start(1, SHIFT_WALK, mixed[COUNT / 4], 0, 0);
    uint32_t c = quotient_walk(mixed[COUNT / 2]), d = remainder_walk(mixed[COUNT - 1]);
    uint32_t a = finish(0), b = finish(1), e = a;
    for (uint32_t i = 0; i < CHAIN && a % 2 == 0; i++)
        e = (e << 3) - e / 7 + mixed[i % COUNT];
    for (uint32_t i = 0; i < CHAIN && a % 2 != 0; i++)
        e = e * 5 + (e >> 9) % 97 - input[i % COUNT];

    for (int i = 0; i < COUNT; i++)
        from[i] = mixed[i] - input[i];
    churn_all((a + b) * 31 + (c ^ d) * 7 + e);
    memcpy(output, to, sizeof output);
    printf("arithmetic_tasks %08lx\n", (unsigned long)checksum_output());
    return 0;
}
