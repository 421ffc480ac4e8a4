/* Runs the one SPE program on argv[2] SPEs, telling it argv[1], and serves its mailboxes. */
#include "cell.h"
#include "check.h"

#include <libspe2.h>
#include <pthread.h>
#include <string.h>

extern spe_program_handle_t program;

static struct shared shared;
static spe_context_ptr_t contexts[SPES];

static void *run(void *id)
{
    unsigned entry = SPE_DEFAULT_ENTRY;
    spe_stop_info_t stop;
    while (spe_context_run(contexts[(intptr_t)id], &entry, 0, &shared, id, &stop) > 0)
        printf("stopped with %d\n", stop.result.spe_signal_code);
    CHECK(stop.stop_reason == SPE_EXIT);
    return (void *)(intptr_t)stop.result.spe_exit_code;
}

static void talk(spe_context_ptr_t context)
{
    unsigned values[] = { 1, 2, 3, 4, 5, 6 }, answer;
    CHECK(spe_out_mbox_read(context, &answer, 1) == 0 && spe_in_mbox_status(context) == 4);
    CHECK(spe_in_mbox_write(context, values, 6, SPE_MBOX_ANY_NONBLOCKING) == 4);
    spe_signal_write(context, SPE_SIG_NOTIFY_REG_2, 0x10);
    spe_signal_write(context, SPE_SIG_NOTIFY_REG_2, 0x01);
    spe_signal_write(context, SPE_SIG_NOTIFY_REG_1, 7);
    CHECK(spe_in_mbox_write(context, values + 4, 2, SPE_MBOX_ALL_BLOCKING) == 2);
    while (spe_out_mbox_status(context) == 0)
        ;
    CHECK(spe_out_mbox_read(context, &answer, 1) == 1 && answer == 21);

    spe_event_handler_ptr_t handler = spe_event_handler_create();
    spe_event_unit_t event = { SPE_EVENT_OUT_INTR_MBOX, context, { .u32 = 9 } };
    spe_event_handler_register(handler, &event);
    CHECK(spe_event_wait(handler, &event, 1, -1) == 1 && event.data.u32 == 9);
    spe_event_handler_destroy(handler);

    /* The answer is the address of a buffer in the local store. */
    CHECK(spe_out_intr_mbox_read(context, &answer, 1, SPE_MBOX_ALL_BLOCKING) == 1);
    CHECK(*(unsigned *)((char *)spe_ls_area_get(context) + answer) == 77);
    CHECK(spe_mfcio_get(context, answer, shared.data[1], 16, 3, 0, 0) == 0);
    CHECK(spe_mfcio_tag_status_read(context, 1 << 3, SPE_TAG_ALL, &answer) == 0 &&
          answer == 1 << 3);
    spe_in_mbox_write(context, values, 1, SPE_MBOX_ALL_BLOCKING);
}

int main(int argc, char **argv)
{
    int count = argc > 2 ? atoi(argv[2]) : 1;
    pthread_t threads[SPES];
    snprintf(shared.name, sizeof shared.name, "%s", argc > 1 ? argv[1] : "");
    for (int id = 0; id < SPES; id++)
        for (int i = 0; i < CHUNK_WORDS; i++)
            shared.data[id][i] = id * CHUNK_WORDS + i;
    for (int id = 0; id < count; id++) {
        contexts[id] = spe_context_create(SPE_MAP_PS | SPE_CFG_SIGNOTIFY2_OR, NULL);
        CHECK(spe_program_load(contexts[id], &program) == 0);
        spe_sig_notify_1_area_t *area = spe_ps_area_get(contexts[id], SPE_SIG_NOTIFY_1_AREA);
        shared.stores[id] = (uintptr_t)spe_ls_area_get(contexts[id]);
        shared.signals[id] = (uintptr_t)&area->SPU_Sig_Notify_1;
    }
    for (intptr_t id = 0; id < count; id++)
        pthread_create(&threads[id], NULL, run, (void *)id);
    if (strcmp(shared.name, "mailboxes") == 0)
        talk(contexts[0]);
    if (strncmp(shared.name, "flag", 4) == 0) {
        while (!*(volatile uint32_t *)shared.counter)
            ;
        __sync_synchronize();
        printf("saw %u\n", shared.data[0][0]);
    }
    int status = 0;
    for (int id = 0; id < count; id++) {
        void *result;
        pthread_join(threads[id], &result);
        status |= (int)(intptr_t)result;
    }
    uint32_t sum = 0;
    for (int id = 0; id < count; id++) {
        CHECK(spe_context_destroy(contexts[id]) == 0);
        for (int i = 0; i < CHUNK_WORDS; i++)
            sum += shared.data[id][i];
    }
    printf("counter %u sum %u\n", shared.counter[0], sum);
    return status;
}
