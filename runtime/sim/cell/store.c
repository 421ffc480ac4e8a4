/* A local store: its place in memory, its layout (code, data, heap, stack) and its rules. */
#include "runtime/sim/cell/cell.h"

#include "runtime/sim/libc/memory.h"
#include "runtime/sim/run.h"

#include <string.h>
#include <sys/mman.h>

/* Instrumented SPE code finds its variables from the first, and keeps its frames at the second. */
SIM_EXPORT uintptr_t weftsim_store_data, weftsim_store_stack, weftsim_store_stack_limit;

static uintptr_t data_offset(const struct sim_spe_image *image)
{
    return align_up(image->code_bytes, SIM_SPE_DATA_ALIGNMENT);
}

static bool map_again(char *store, uintptr_t address)
{
    return mremap(store, 0, cell.local_store_bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
                  (void *)address) != MAP_FAILED;
}

bool store_map(struct spe_context *context)
{
    uintptr_t address = (uintptr_t)(context->slot + 1) * STORE_SPACING;
    size_t quadwords = cell.local_store_bytes / QUADWORD_BYTES;
    context->buffers.rights = (uint8_t *)(SIM_RIGHTS_ADDRESS + address / QUADWORD_BYTES);
    context->store = mmap((void *)address, cell.local_store_bytes, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (context->store == MAP_FAILED || !map_again(context->store, context_window(context)) ||
        !map_again(context->store, context_window(context) + address) ||
        mprotect(context->buffers.rights, quadwords, PROT_READ | PROT_WRITE) != 0)
        return false;
    memset(context->buffers.rights, SIM_MAY_READ | SIM_MAY_WRITE, quadwords);
    return true;
}

void store_unmap(struct spe_context *context)
{
    memset(context->buffers.rights, 0, cell.local_store_bytes / QUADWORD_BYTES);
    munmap(context->store, cell.local_store_bytes);
    munmap((void *)context_window(context), WINDOW_BYTES);
}

static bool reach_below_stack(struct heap *heap, uintptr_t end)
{
    (void)heap;
    if (end > weftsim_store_stack)
        return false;
    weftsim_store_stack_limit = end;
    return true;
}

void store_load(struct spe_context *context, const struct sim_spe_image *image)
{
    uint64_t end = (uint64_t)data_offset(image) + image->data_bytes;
    if (end > cell.local_store_bytes) {
        const struct sim_global *largest = image->largest;
        run_fault(largest ? &(struct sim_line){ .file = largest->file, .number = largest->line }
                          : weftsim_line,
                  "the local store is overfull: %s needs about %u bytes of code and %u of data, "
                  "and there are %u%s%s",
                  image->name, (unsigned)image->code_bytes, (unsigned)image->data_bytes,
                  (unsigned)cell.local_store_bytes, largest ? "; its largest variable is " : "",
                  largest ? largest->name : "");
    }
    char *data = memcpy(context->store + data_offset(image), image->data, image->data_bytes);
    for (uintptr_t i = 0; i < image->pointer_count; i++) {
        uintptr_t pointer;
        memcpy(&pointer, data + image->pointer_offsets[i], sizeof pointer);
        pointer += (uintptr_t)data - (uintptr_t)image->data;
        memcpy(data + image->pointer_offsets[i], &pointer, sizeof pointer);
    }
    context->image = image;
    context->reserved_tags = context->spare_bytes = 0;
    heap_init(&context->heap, (uintptr_t)data + image->data_bytes, reach_below_stack);
}

void store_enter(struct spe_context *context)
{
    weftsim_store_data = (uintptr_t)context->store + data_offset(context->image);
    weftsim_store_stack = context->stack_pointer;
    weftsim_store_stack_limit = context->heap.top + context->spare_bytes;
    memory_use_heap(&context->heap);
}

void store_leave(struct spe_context *context)
{
    context->stack_pointer = weftsim_store_stack;
    memory_use_heap(NULL);
}

SIM_EXPORT _Noreturn void weftsim_store_overflow(uintptr_t frame_bytes, struct sim_line *line)
{
    uintptr_t store = (uintptr_t)cell.running->store;
    run_fault(line,
              "the local store is overfull: a stack frame of %u bytes does not fit beside %u of "
              "stack and %u of code, data and heap, in %u",
              (unsigned)frame_bytes,
              (unsigned)(store + cell.local_store_bytes - weftsim_store_stack),
              (unsigned)(weftsim_store_stack_limit - store), (unsigned)cell.local_store_bytes);
}

SIM_EXPORT unsigned sim_spu_stack_room(void)
{
    return (unsigned)(weftsim_store_stack - weftsim_store_stack_limit);
}

SIM_EXPORT unsigned char *sim_spu_spare_store(unsigned bytes)
{
    cell.running->spare_bytes = bytes;
    weftsim_store_stack_limit = cell.running->heap.top + bytes;
    return (unsigned char *)cell.running->heap.top;
}

void store_report_race(const struct sim_line *line, const char *use, const struct buffer *buffer)
{
    char remedy[32] = "read the atomic status";
    if (buffer->tag != ATOMIC_TAG)
        snprintf(remedy, sizeof remedy, "wait for tag %u", buffer->tag);
    run_fault(line,
              "a buffer is %s before its transfer was confirmed complete: %s after the %s at %s:%u",
              use, remedy, buffer->is_get ? "get" : "put", buffer->line->file,
              (unsigned)buffer->line->number);
}

/* The slow path of the inline check, which also checks the buffers of library calls. */
SIM_EXPORT void weftsim_store_range(uintptr_t address, size_t size_bytes, uintptr_t is_write,
                                    struct sim_line *line)
{
    const struct spe_context *context = cell.running;
    const struct coroutine *native = &engine.current->coroutine;
    const char *use = is_write ? "written" : "read";
    /* Variable arguments and structures passed by value are on the native stack. */
    if (size_bytes == 0 || address - (uintptr_t)native->stack < native->stack_bytes)
        return;
    uintptr_t offset = address - (uintptr_t)context->store;
    if (address >= WINDOW_BYTES)
        run_fault(line, "a main-memory pointer is used on an SPE: 0x%x is %s without a DMA",
                  (unsigned)address, use);
    if (offset >= cell.local_store_bytes || size_bytes > cell.local_store_bytes - offset)
        run_fault(line, "%s is %s on an SPE",
                  address < PAGE_BYTES ? "a null pointer" : "an address outside the local store",
                  use);
    const struct buffer *buffer = buffers_find_race(&context->buffers, (uint32_t)offset,
                                                    (uint32_t)(offset + size_bytes), is_write);
    if (buffer)
        store_report_race(line, use, buffer);
}

#ifdef __i386__
/* The inline check calls that through this, which keeps every register and pops the arguments. */
__asm__(".text\n.globl weftsim_store_check\nweftsim_store_check:\n"
        "push %ebp; mov %esp, %ebp; push %eax; push %ecx; push %edx\n"
        "sub $512, %esp; and $-16, %esp; fxsave (%esp); fninit\n"
        "push 20(%ebp); push 16(%ebp); push 12(%ebp); push 8(%ebp); call weftsim_store_range\n"
        "fxrstor 16(%esp); lea -12(%ebp), %esp\n"
        "pop %edx; pop %ecx; pop %eax; pop %ebp; ret $16\n");
#endif
