/* The SDK on a plain 32-bit machine of either byte order: one SPE, which is a thread, and transfers
 * that are checked and then done at once. tools/ links the SPE programs in. */
#include <assert.h>
#include <libspe2.h>
#include <spu_mfcio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { STORE_BYTES = 256 * 1024, LINE_BYTES = 128 };

static int (*spe_main)(unsigned long long id, unsigned long long argp, unsigned long long envp);
static unsigned decrementer_end;
static int mailbox[2];
static unsigned transfers, long_transfers, skewed_transfers;

int spe_cpu_info_get(int what, int node)
{
    return what == SPE_COUNT_USABLE_SPES && node == -1;
}

spe_context_ptr_t spe_context_create(unsigned flags, spe_gang_context_ptr_t gang)
{
    return !flags && !gang && pipe(mailbox) == 0 ? (spe_context_ptr_t)mailbox : NULL;
}

int spe_program_load(spe_context_ptr_t spe, spe_program_handle_t *program)
{
    spe_main = program->elf_image;
    return spe && program->handle_size == sizeof *program ? 0 : -1;
}

int spe_context_run(spe_context_ptr_t spe, unsigned *entry, unsigned flags, void *argp, void *envp,
                    spe_stop_info_t *stop)
{
    assert(*entry == SPE_DEFAULT_ENTRY && !flags && !stop);
    return spe_main((unsigned long)spe, (unsigned long)argp, (unsigned long)envp);
}

int spe_in_mbox_write(spe_context_ptr_t spe, unsigned *data, int count, unsigned behavior)
{
    assert(spe && behavior == SPE_MBOX_ALL_BLOCKING);
    return (int)(write(mailbox[1], data, count * sizeof *data) / sizeof *data);
}

unsigned long long sim_ppu_timebase(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 79800000ULL + now.tv_nsec * 798ULL / 10000;
}

unsigned sim_spu_read_channel(unsigned channel)
{
    unsigned word = channel == SPU_RdDec ? decrementer_end - (unsigned)sim_ppu_timebase() : ~0U;
    if (channel == SPU_RdInMbox && read(mailbox[0], &word, sizeof word) != sizeof word)
        abort();
    return word;
}

unsigned sim_spu_stack_room(void)
{
    return STORE_BYTES;
}

unsigned char *sim_spu_spare_store(unsigned bytes)
{
    static unsigned char spare[STORE_BYTES];
    assert(bytes <= sizeof spare);
    return spare;
}

void sim_spu_write_channel(unsigned channel, unsigned value)
{
    assert((channel == MFC_WrTagMask || channel == SPU_WrDec) && value != 0);
    if (channel == SPU_WrDec)
        decrementer_end = (unsigned)sim_ppu_timebase() + value;
}

static void transfer(unsigned char *local, unsigned address, unsigned size, int is_put)
{
    unsigned align = size < 16 ? size : 16;
    assert(size > 0 && size <= MFC_MAX_DMA_SIZE && (align & (align - 1)) == 0);
    assert(size % align == 0 && address % align == 0 && (unsigned long)local % 16 == address % 16);
    unsigned char *far = (unsigned char *)(unsigned long)address;
    transfers++;
    long_transfers += size >= LINE_BYTES;
    skewed_transfers += size >= LINE_BYTES && ((unsigned long)local - address) % LINE_BYTES;
    /* Word by word and in order, since the PPE watches the last word of a message. */
    for (unsigned at = 0, step = align < 4 ? align : 4; is_put && at < size; at += step) {
        if (step == 4)
            __atomic_store_n((unsigned *)(far + at), *(unsigned *)(local + at), __ATOMIC_RELEASE);
        else
            memcpy(far + at, local + at, step);
    }
    if (!is_put)
        memcpy(local, far, size);
}

void sim_spu_command(const volatile void *ls, unsigned long long ea, unsigned size, unsigned tag,
                     unsigned command)
{
    unsigned char *local = (unsigned char *)ls;
    int is_put = (command & 0xf0) == MFC_PUT_CMD;
    assert(tag < 32 && ea >> 32 == 0);
    if (command == MFC_SYNC_CMD)
        return;
    if (!(command & MFC_LIST_ENABLE)) {
        transfer(local, (unsigned)ea, size, is_put);
        return;
    }
    const mfc_list_element_t *list = (const mfc_list_element_t *)(unsigned long)ea;
    for (unsigned i = 0; i < size / sizeof *list; local += list[i++].size)
        transfer(local, list[i].eal, list[i].size, is_put);
}

__attribute__((destructor)) static void report(void)
{
    fprintf(stderr, "%u transfers, %u long, %u skewed\n", transfers, long_transfers, skewed_transfers);
}
