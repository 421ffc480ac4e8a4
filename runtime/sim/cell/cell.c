/* The Cell's cores, and the libspe2 calls that make and run contexts. */
#include "runtime/sim/cell/cell.h"

#include "runtime/sim/caches.h"
#include "runtime/sim/run.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>

enum {
    /* For the simulator's frames and the C library's; the program's own are in the local store. */
    SPE_NATIVE_STACK_BYTES = 8 << 20,
    STOP_CODE_EXIT = 0x2000,
};

struct cell cell;

static uint32_t cell_setting(const char *key)
{
    char name[64];
    snprintf(name, sizeof name, "simulator.cell.%s", key);
    return (uint32_t)machine_setting(name);
}

static void add_cores(void)
{
    static const char ppe[] = "ppe", spe[] = "spe";
    cell = (struct cell){
        .local_store_bytes = cell_setting("local_store_bytes"),
        .timebase_cycles = cell_setting("timebase_cycles"),
        .channel_cycles = cell_setting("channel_cycles"),
        .register_cycles = cell_setting("register_cycles"),
        .wake_cycles = (uint32_t)machine_setting("simulator.wake_cycles"),
        .command_cycles = cell_setting("command_cycles"),
        .list_element_cycles = cell_setting("list_element_cycles"),
        .port_line_cycles = cell_setting("port_line_cycles"),
        .memory_line_cycles = cell_setting("memory_line_cycles"),
        .latency_cycles = cell_setting("latency_cycles"),
        .memory_read_cycles = cell_setting("memory_read_cycles"),
    };
    if (cell.local_store_bytes < PAGE_BYTES || STORE_SPACING % cell.local_store_bytes)
        machine_fail("a local store is a power of two of bytes, at most %d", STORE_SPACING);
    if (!machine_map(SIM_RIGHTS_ADDRESS, UINT32_MAX / QUADWORD_BYTES + 1 + PAGE_BYTES, PROT_READ))
        machine_fail("cannot map the table of local-store rights");
    engine_add_core(ppe, caches_new("simulator.cache.line_bytes"));
    for (long long left = machine_setting("cores"); left > 0; left--)
        engine_add_core(spe, NULL);
}

SIM_EXPORT const struct model weftsim_model_cell = { .add_cores = add_cores };

struct spe_context *cell_begin_channel(void)
{
    if (!cell.running)
        run_fault(weftsim_line, "an SPU instruction is used on the PPE");
    engine_charge(cell.channel_cycles);
    engine_sync();
    return cell.running;
}

void cell_begin_register(void)
{
    if (cell.running)
        run_fault(weftsim_line, "libspe2 is called on an SPE");
    engine_charge(cell.register_cycles);
    engine_sync();
}

SIM_EXPORT spe_context_ptr_t spe_context_create(unsigned flags, spe_gang_context_ptr_t gang)
{
    (void)gang;
    cell_begin_register();
    int slot = 0;
    while (slot < MAX_CONTEXTS && cell.contexts[slot])
        slot++;
    struct spe_context *context = machine_alloc(sizeof *context);
    context->slot = slot;
    if (slot == MAX_CONTEXTS || !store_map(context)) {
        free(context);
        errno = ENOMEM;
        return NULL;
    }
    context->inbound.depth = MAILBOX_DEPTH;
    context->outbound.depth = context->interrupt.depth = 1;
    context->signals[0] = (struct mailbox){ .depth = 1, .merges = flags & SPE_CFG_SIGNOTIFY1_OR };
    context->signals[1] = (struct mailbox){ .depth = 1, .merges = flags & SPE_CFG_SIGNOTIFY2_OR };
    queue_init(&context->queue, cell_setting("queue_depth"));
    queue_init(&context->proxy_queue, cell_setting("proxy_queue_depth"));
    return cell.contexts[slot] = context;
}

/* Ends a program that stopped itself and will not be resumed. */
static void abandon_thread(struct spe_context *context)
{
    struct thread *thread = context->thread;
    if (!thread)
        return;
    thread->enter = thread->leave = NULL;
    engine_wake(thread, 1, 0);
    context->thread = NULL;
}

SIM_EXPORT int spe_context_destroy(spe_context_ptr_t context)
{
    if (!context)
        return fail_with(ESRCH);
    cell_begin_register();
    if (context->is_running)
        return fail_with(EAGAIN);
    abandon_thread(context);
    queue_free(&context->queue);
    queue_free(&context->proxy_queue);
    bus_reserve_line(context, 0);
    buffers_free(&context->buffers);
    store_unmap(context);
    cell.contexts[context->slot] = NULL;
    free(context);
    return 0;
}

SIM_EXPORT int spe_program_load(spe_context_ptr_t context, spe_program_handle_t *program)
{
    if (!context)
        return fail_with(ESRCH);
    if (!program || program->handle_size != sizeof *program || context->is_running)
        return fail_with(EINVAL);
    const struct sim_spe_image *image = program->elf_image;
    cell_begin_register();
    abandon_thread(context);
    store_load(context, image);
    engine_charge((image->code_bytes + image->data_bytes) / BUS_LINE_BYTES * cell.port_line_cycles);
    return 0;
}

static void stop_program(unsigned reason, int code)
{
    struct spe_context *context = cell_begin_channel();
    context->stop = (spe_stop_info_t){ .stop_reason = reason, .result.spe_exit_code = code };
    context->is_running = false;
    context->has_stop_event = true;
    engine_wake(&context->stop, INT_MAX, cell.wake_cycles);
    events_notify();
}

static _Noreturn void exit_program(int status)
{
    stop_program(SPE_EXIT, status & 0xff);
    cell.running->thread = NULL;
    engine_exit();
}

SIM_EXPORT void sim_spu_stop(unsigned code)
{
    if ((code & ~0xffu) == STOP_CODE_EXIT)
        exit_program((int)code);
    stop_program(SPE_STOP_AND_SIGNAL, (int)code);
    engine_wait(engine.current, ACTIVITY_IDLE, "spe_context_run to resume it", FOREVER);
    if (!engine.current->enter)
        engine_exit();
}

static void enter_context(void *context)
{
    cell.running = context;
    cell.running->queue.core = engine.current->core->index;
    run_exit_core = exit_program;
    store_enter(context);
    doubles_enter(context);
}

static void leave_context(void *context)
{
    store_leave(context);
    doubles_leave(context);
    run_exit_core = NULL;
    cell.running = NULL;
}

static void run_program(void *argument)
{
    const struct spe_context *context = argument;
    const unsigned long long *arguments = context->arguments;
    doubles_start();
    exit_program(context->image->entry(arguments[0], arguments[1], arguments[2]));
}

static bool start_program(struct spe_context *context, unsigned flags, void *argp, void *envp)
{
    abandon_thread(context);
    context->arguments[0] = context_window(context);
    context->arguments[1] = (uintptr_t)argp;
    context->arguments[2] = (uintptr_t)envp;
    /* `argp` then holds three 16-byte registers. */
    for (int i = 0; i < 3 && (flags & SPE_RUN_USER_REGS); i++)
        memcpy(&context->arguments[i], (char *)argp + i * QUADWORD_BYTES, sizeof(long long));
    context->stack_pointer = (uintptr_t)context->store + cell.local_store_bytes;
    buffers_confirm(&context->buffers, UINT64_MAX);
    struct core *spe = &engine.cores[1 + context->slot % (engine.core_count - 1)];
    context->thread =
        engine_spawn(spe, SPE_NATIVE_STACK_BYTES, cell.wake_cycles, run_program, context);
    if (!context->thread)
        return false;
    context->thread->enter = enter_context;
    context->thread->leave = leave_context;
    return true;
}

SIM_EXPORT int spe_context_run(spe_context_ptr_t context, unsigned *entry, unsigned flags,
                               void *argp, void *envp, spe_stop_info_t *stop)
{
    if (!context)
        return fail_with(ESRCH);
    cell_begin_register();
    if (!context->image || context->is_running)
        return fail_with(EINVAL);
    if (*entry != SPE_DEFAULT_ENTRY && !context->thread)
        run_fault(weftsim_line, "spe_context_run resumes a program that is not stopped: set the "
                                "entry to SPE_DEFAULT_ENTRY");
    if (*entry != SPE_DEFAULT_ENTRY)
        engine_wake(context->thread, 1, cell.wake_cycles);
    else if (!start_program(context, flags, argp, envp))
        return fail_with(ENOMEM);
    context->is_running = true;
    engine_wait(&context->stop, ACTIVITY_SYNC_WAIT, "an SPE program to stop", FOREVER);
    *entry = (unsigned)context->image->code_bytes;
    if (stop)
        *stop = context->stop;
    return context->stop.stop_reason == SPE_EXIT ? 0 : context->stop.result.spe_signal_code;
}

SIM_EXPORT int spe_stop_info_read(spe_context_ptr_t context, spe_stop_info_t *stop)
{
    if (!context)
        return fail_with(ESRCH);
    cell_begin_register();
    if (!context->has_stop_event)
        return fail_with(EAGAIN);
    context->has_stop_event = false;
    *stop = context->stop;
    return 0;
}

extern spe_program_handle_t __start_weftsim_programs[] __attribute__((weak));
extern spe_program_handle_t __stop_weftsim_programs[] __attribute__((weak));

/* There are no SPE executables to open, so a file's name stands for the program built from it. */
SIM_EXPORT spe_program_handle_t *spe_image_open(const char *path)
{
    const char *name = basename(path);
    size_t length = strcspn(name, ".");
    spe_program_handle_t *first = __start_weftsim_programs, *end = __stop_weftsim_programs;
    for (spe_program_handle_t *program = first; program < end; program++) {
        const struct sim_spe_image *image = program->elf_image;
        if (first + 1 == end || (strncmp(image->name, name, length) == 0 && !image->name[length]))
            return program;
    }
    errno = ENOENT;
    return NULL;
}

SIM_EXPORT int spe_image_close(spe_program_handle_t *program)
{
    return program ? 0 : fail_with(EINVAL);
}

SIM_EXPORT int spe_cpu_info_get(int what, int node)
{
    if (node < -1 || node > 0)
        return fail_with(EINVAL);
    if (what == SPE_COUNT_PHYSICAL_CPU_NODES)
        return 1;
    bool counts_spes = what == SPE_COUNT_PHYSICAL_SPES || what == SPE_COUNT_USABLE_SPES;
    return counts_spes ? engine.core_count - 1 : fail_with(EINVAL);
}

SIM_EXPORT void *spe_ls_area_get(spe_context_ptr_t context)
{
    return (void *)context_window(context);
}

SIM_EXPORT int spe_ls_size_get(spe_context_ptr_t context)
{
    (void)context;
    return (int)cell.local_store_bytes;
}

SIM_EXPORT void *spe_ps_area_get(spe_context_ptr_t context, enum ps_area area)
{
    if (area == SPE_CONTROL_AREA)
        return (void *)(context_window(context) + CONTROL_AREA);
    if (area == SPE_SIG_NOTIFY_1_AREA || area == SPE_SIG_NOTIFY_2_AREA)
        return (void *)(context_window(context) + SIGNAL_AREAS +
                        (area - SPE_SIG_NOTIFY_1_AREA) * PAGE_BYTES);
    errno = EINVAL;
    return NULL;
}

SIM_EXPORT unsigned long long sim_ppu_timebase(void)
{
    return engine_now() / cell.timebase_cycles;
}
