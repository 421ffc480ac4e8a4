#include "runtime/sim/coroutine.h"

#include "runtime/sim/machine.h"
#include "runtime/sim/objects.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>

#if defined(__x86_64__)
enum { SAVED_REGISTERS = 6 };
__asm__(".text\n.globl coroutine_switch\n.hidden coroutine_switch\ncoroutine_switch:\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "sub $8, %rsp; stmxcsr (%rsp); fnstcw 4(%rsp)\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "ldmxcsr (%rsp); fldcw 4(%rsp); add $8, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n");
#elif defined(__i386__)
enum { SAVED_REGISTERS = 4 };
__asm__(".text\n.globl coroutine_switch\n.hidden coroutine_switch\ncoroutine_switch:\n"
        "mov 4(%esp), %eax; mov 8(%esp), %edx\n"
        "push %ebp; push %ebx; push %esi; push %edi\n"
        "sub $8, %esp; stmxcsr (%esp); fnstcw 4(%esp)\n"
        "mov %esp, (%eax); mov %edx, %esp\n"
        "ldmxcsr (%esp); fldcw 4(%esp); add $8, %esp\n"
        "pop %edi; pop %esi; pop %ebx; pop %ebp; ret\n");
#else
#error "the simulator runs on x86"
#endif

/* What coroutine_switch finds on a stack that has not run yet. */
struct first_frame {
    uint32_t sse_mode, x87_mode;
    uintptr_t registers[SAVED_REGISTERS];
    void (*entry)(void);
    uintptr_t return_address;
};

enum { GUARD_BYTES = 1 << 20 };

static uintptr_t next_stack = ARENA_STACKS;
static struct coroutine *released;
static size_t released_count, released_capacity;

static struct {
    const char *image;
    char *block;
    size_t image_bytes, size_bytes, alignment;
} tls = { .alignment = 1 };

/* The first object reported is the program, whose thread-locals are the instrumented ones. */
static int find_thread_locals(struct dl_phdr_info *program, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
        if (segment->p_type != PT_TLS)
            continue;
        tls.image = (const char *)(program->dlpi_addr + segment->p_vaddr);
        tls.block = program->dlpi_tls_data;
        tls.image_bytes = segment->p_filesz;
        tls.size_bytes = segment->p_memsz;
        tls.alignment = segment->p_align;
    }
    return 1;
}

static char *take_stack(size_t size_bytes)
{
    for (size_t i = 0; i < released_count; i++) {
        if (released[i].stack_bytes == size_bytes) {
            char *stack = released[i].stack;
            released[i] = released[--released_count];
            return stack;
        }
    }
    uintptr_t stack = next_stack + GUARD_BYTES;
    if (stack > ARENA_END || size_bytes > ARENA_END - stack ||
        !machine_map(stack, size_bytes, PROT_READ | PROT_WRITE))
        return NULL;
    next_stack = stack + size_bytes;
    objects_assign(stack, size_bytes, OBJECT_STACKS);
    return (char *)stack;
}

int coroutine_create(struct coroutine *coroutine, size_t stack_bytes, void (*entry)(void))
{
    if (next_stack == ARENA_STACKS)
        dl_iterate_phdr(find_thread_locals, NULL);
    coroutine->stack_bytes = align_up(stack_bytes + tls.size_bytes + tls.alignment, PAGE_BYTES);
    coroutine->stack = take_stack(coroutine->stack_bytes);
    if (!coroutine->stack)
        return 0;

    uintptr_t top = (uintptr_t)coroutine->stack + coroutine->stack_bytes;
    top = (top - tls.size_bytes) & ~(tls.alignment - 1);
    coroutine->tls_offset = (intptr_t)(top - (uintptr_t)tls.block);
    if (tls.size_bytes) {
        memset((void *)top, 0, tls.size_bytes);
        memcpy((void *)top, tls.image, tls.image_bytes);
    }

    struct first_frame *frame = (struct first_frame *)(top & ~(uintptr_t)15) - 1;
    *frame = (struct first_frame){ .entry = entry };
    __asm__("stmxcsr %0; fnstcw %1" : "=m"(frame->sse_mode), "+m"(frame->x87_mode));
    coroutine->stack_pointer = frame;
    return 1;
}

void coroutine_release(const struct coroutine *coroutine)
{
    released = machine_grow(released, &released_capacity, released_count, sizeof *released);
    released[released_count++] = *coroutine;
}
