/* The PPE's side of the Cell SDK, as the simulator implements it. Values are libspe2's. */
#ifndef WEFT_LIBSPE2_H
#define WEFT_LIBSPE2_H

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct spe_context *spe_context_ptr_t;
typedef struct spe_gang_context *spe_gang_context_ptr_t;
typedef struct spe_event_handler *spe_event_handler_ptr_t;

typedef struct spe_program_handle {
    unsigned int handle_size;
    void *elf_image;
    void *toe_shadow;
} spe_program_handle_t;

typedef struct spe_stop_info {
    unsigned int stop_reason;
    union {
        int spe_exit_code;
        int spe_signal_code;
        int spe_runtime_error;
        int spe_runtime_exception;
        int spe_runtime_fatal;
        int spe_callback_error;
        int spe_isolation_error;
    } result;
    int spu_status;
} spe_stop_info_t;

typedef union spe_event_data {
    void *ptr;
    unsigned int u32;
    unsigned long long u64;
} __attribute__((aligned(8))) spe_event_data_t;

typedef struct spe_event_unit {
    unsigned int events;
    spe_context_ptr_t spe;
    spe_event_data_t data;
} spe_event_unit_t;

/* A program may name these areas' registers as the target of a DMA, but not load or store them. */
enum ps_area {
    SPE_MSSYNC_AREA,
    SPE_MFC_COMMAND_AREA,
    SPE_CONTROL_AREA,
    SPE_SIG_NOTIFY_1_AREA,
    SPE_SIG_NOTIFY_2_AREA
};

typedef struct spe_spu_control_area {
    unsigned char reserved_0_3[4];
    unsigned int SPU_Out_Mbox;
    unsigned char reserved_8_B[4];
    unsigned int SPU_In_Mbox;
    unsigned char reserved_10_13[4];
    unsigned int SPU_Mbox_Stat;
} spe_spu_control_area_t;

typedef struct spe_sig_notify_1_area {
    unsigned char reserved_0_B[12];
    unsigned int SPU_Sig_Notify_1;
} spe_sig_notify_1_area_t;

typedef struct spe_sig_notify_2_area {
    unsigned char reserved_0_B[12];
    unsigned int SPU_Sig_Notify_2;
} spe_sig_notify_2_area_t;

#define SPE_CFG_SIGNOTIFY1_OR 0x10
#define SPE_CFG_SIGNOTIFY2_OR 0x20
#define SPE_MAP_PS 0x40
#define SPE_EVENTS_ENABLE 0x1000

#define SPE_DEFAULT_ENTRY 0xffffffffu
#define SPE_RUN_USER_REGS 0x1
#define SPE_NO_CALLBACKS 0x2

#define SPE_EXIT 1
#define SPE_STOP_AND_SIGNAL 2
#define SPE_RUNTIME_ERROR 3
#define SPE_RUNTIME_EXCEPTION 4
#define SPE_RUNTIME_FATAL 5
#define SPE_CALLBACK_ERROR 6

#define SPE_MBOX_ALL_BLOCKING 1
#define SPE_MBOX_ANY_BLOCKING 2
#define SPE_MBOX_ANY_NONBLOCKING 3

#define SPE_TAG_ALL 1
#define SPE_TAG_ANY 2
#define SPE_TAG_IMMEDIATE 3

#define SPE_SIG_NOTIFY_REG_1 1
#define SPE_SIG_NOTIFY_REG_2 2

#define SPE_COUNT_PHYSICAL_CPU_NODES 1
#define SPE_COUNT_PHYSICAL_SPES 2
#define SPE_COUNT_USABLE_SPES 3

#define SPE_EVENT_OUT_INTR_MBOX 0x1
#define SPE_EVENT_IN_MBOX 0x2
#define SPE_EVENT_TAG_GROUP 0x4
#define SPE_EVENT_SPE_STOPPED 0x8
#define SPE_EVENT_ALL_EVENTS 0xf

spe_context_ptr_t spe_context_create(unsigned int flags, spe_gang_context_ptr_t gang);
int spe_context_destroy(spe_context_ptr_t spe);
int spe_program_load(spe_context_ptr_t spe, spe_program_handle_t *program);
int spe_context_run(spe_context_ptr_t spe, unsigned int *entry, unsigned int runflags, void *argp,
                    void *envp, spe_stop_info_t *stopinfo);
int spe_stop_info_read(spe_context_ptr_t spe, spe_stop_info_t *stopinfo);
spe_program_handle_t *spe_image_open(const char *filename);
int spe_image_close(spe_program_handle_t *program);
int spe_cpu_info_get(int info_requested, int cpu_node);
void *spe_ls_area_get(spe_context_ptr_t spe);
int spe_ls_size_get(spe_context_ptr_t spe);
void *spe_ps_area_get(spe_context_ptr_t spe, enum ps_area area);

int spe_in_mbox_write(spe_context_ptr_t spe, unsigned int *data, int count, unsigned int behavior);
int spe_in_mbox_status(spe_context_ptr_t spe);
int spe_out_mbox_read(spe_context_ptr_t spe, unsigned int *data, int count);
int spe_out_mbox_status(spe_context_ptr_t spe);
int spe_out_intr_mbox_read(spe_context_ptr_t spe, unsigned int *data, int count,
                           unsigned int behavior);
int spe_out_intr_mbox_status(spe_context_ptr_t spe);
int spe_signal_write(spe_context_ptr_t spe, unsigned int signal_reg, unsigned int data);

#define WEFT_PROXY_COMMAND(name)                                                                   \
    int name(spe_context_ptr_t spe, unsigned int ls, void *ea, unsigned int size,                  \
             unsigned int tag, unsigned int tid, unsigned int rid)
WEFT_PROXY_COMMAND(spe_mfcio_get);
WEFT_PROXY_COMMAND(spe_mfcio_getf);
WEFT_PROXY_COMMAND(spe_mfcio_getb);
WEFT_PROXY_COMMAND(spe_mfcio_put);
WEFT_PROXY_COMMAND(spe_mfcio_putf);
WEFT_PROXY_COMMAND(spe_mfcio_putb);
int spe_mfcio_tag_status_read(spe_context_ptr_t spe, unsigned int mask, unsigned int behavior,
                              unsigned int *tag_status);

spe_event_handler_ptr_t spe_event_handler_create(void);
int spe_event_handler_destroy(spe_event_handler_ptr_t handler);
int spe_event_handler_register(spe_event_handler_ptr_t handler, spe_event_unit_t *event);
int spe_event_handler_deregister(spe_event_handler_ptr_t handler, spe_event_unit_t *event);
int spe_event_wait(spe_event_handler_ptr_t handler, spe_event_unit_t *events, int max_events,
                   int timeout_ms);

#endif
