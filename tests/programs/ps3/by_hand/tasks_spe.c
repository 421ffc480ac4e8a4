/* The SPE's side of tasks_ppe.c. */
#include <spu_mfcio.h>

#pragma push_macro("main")
#undef main
#define main serial_main
#include "../../workloads/arithmetic_tasks.c"
#pragma pop_macro("main")
#include "tasks.h"

enum { BATCH = 4096 };

static uint32_t values[BATCH] __attribute__((aligned(128)));

static void churn_range(unsigned long long from, unsigned long long to, unsigned count, uint32_t key)
{
    mfc_write_tag_mask(1);
    for (unsigned at = 0, size; at < count; at += size) {
        size = count - at < BATCH ? count - at : BATCH;
        mfc_get(values, from + 4 * at, 4 * size, 0, 0, 0);
        mfc_read_tag_status_all();
        for (unsigned i = 0; i < size; i++)
            values[i] = churn(values[i], key);
        mfc_put(values, to + 4 * at, 4 * size, 0, 0, 0);
        mfc_read_tag_status_all();
    }
}

int main(unsigned long long id, unsigned long long from, unsigned long long to)
{
    (void)id;
    for (;;) {
        unsigned order = spu_read_in_mbox(), a = spu_read_in_mbox();
        unsigned b = spu_read_in_mbox(), c = spu_read_in_mbox();
        if (order == CHURN)
            churn_range(from + 4 * a, to + 4 * a, b, c);
        spu_write_out_mbox(order == MODULAR_WALK ? modular_walk(a)
                           : order == SHIFT_WALK ? shift_walk(a)
                                                 : 0);
    }
}
