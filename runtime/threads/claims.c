/* Checks `#pragma weft parallel`, in a program built with --check-claims.
 *
 * A claimed loop runs on one thread, an iteration at a time. All the program's code is compiled
 * with ThreadSanitizer's instrumentation, whose calls end here. For each byte, a cell says which
 * iteration touched it first, or wrote it. So a conflict is found whatever the distance, and never
 * by luck. */
#include "weft.h"

#include <errno.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { REGION_BITS = 26, ADDRESS_BITS = sizeof(void *) == 8 ? 48 : 32, FALSE_CLAIM_STATUS = 70 };

struct cell {
    uint64_t iteration : 35; /* counted over all claimed loops, from 1 */
    uint64_t wrote : 1;
    uint64_t code : 28; /* the access's offset in the program */
};

static struct cell *regions[(uint64_t)1 << (ADDRESS_BITS - REGION_BITS)];
static uint64_t iteration, first_iteration;
static bool busy; /* some thread is in a claimed loop */
static const char *claim;

static _Thread_local bool watching;
static _Thread_local uintptr_t own_stack; /* an iteration's own variables lie below */

extern char __ehdr_start[];

static struct cell *cell_of(uintptr_t address)
{
    const size_t cells = (size_t)1 << REGION_BITS;
    struct cell **region = &regions[address >> REGION_BITS];
    if (!*region)
        *region = mmap(NULL, cells * sizeof(struct cell), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (*region == MAP_FAILED) {
        fputs("weft: no memory to check claims\n", stderr);
        abort();
    }
    return &(*region)[address % cells];
}

static void print_access(struct cell cell)
{
    char command[100], line[1000];
    snprintf(command, sizeof command, "addr2line -s -e /proc/self/fd/%d %x",
             fileno(fopen("/proc/self/exe", "r")), (unsigned)cell.code);
    FILE *finder = popen(command, "r");
    if (!finder || !fgets(line, sizeof line, finder))
        strcpy(line, "an unknown line");
    char *remark = strstr(line, " (discriminator");
    fprintf(stderr, "iteration %llu %s at %.*s",
            (unsigned long long)(cell.iteration - first_iteration), cell.wrote ? "writes" : "reads",
            (int)(remark ? (size_t)(remark - line) : strcspn(line, "\n")), line);
}

static _Noreturn void refute(struct cell earlier, struct cell later)
{
    watching = false;
    fflush(NULL);
    fprintf(stderr, "\nweft: the loop at %s is not parallel, as its pragma claims: ", claim);
    print_access(later);
    fputs(" what ", stderr);
    print_access(earlier);
    fputs("\n", stderr);
    fflush(stderr);
    _exit(FALSE_CLAIM_STATUS);
}

static void touch(const void *place, size_t bytes, bool writes, const char *return_address)
{
    uintptr_t address = (uintptr_t)place;
    if (!watching || place == &errno ||
        (address < own_stack && address >= (uintptr_t)__builtin_frame_address(0)))
        return;
    struct cell now = { iteration, writes, return_address - 1 - __ehdr_start };
    for (size_t i = 0; i < bytes; i++) {
        struct cell *cell = cell_of(address + i);
        if (cell->iteration < first_iteration || (cell->iteration == iteration && writes))
            *cell = now;
        else if (cell->iteration != iteration && (cell->wrote || writes))
            refute(*cell, now);
    }
}

/* Memory that changes hands is a new object. */
static void forget(const void *place, size_t bytes)
{
    for (size_t i = 0; own_stack && i < bytes; i++) {
        struct cell *cell = cell_of((uintptr_t)place + i);
        if (cell->iteration)
            cell->iteration = 0;
    }
}

void weft_check_claim(weft_piece *piece, void *context, weft_index lower, weft_index upper,
                      const char *place)
{
    /* Inside another claimed loop, or beside one, it would not be parallel either. */
    if (__atomic_exchange_n(&busy, true, __ATOMIC_ACQUIRE)) {
        if (lower < upper)
            piece(context, lower, upper);
        return;
    }
    claim = place;
    first_iteration = iteration + 1;
    own_stack = (uintptr_t)__builtin_frame_address(0);
    watching = true;
    for (weft_index at = lower; at < upper; at++) {
        iteration++;
        piece(context, at, at + 1);
    }
    watching = false;
    own_stack = 0;
    __atomic_store_n(&busy, false, __ATOMIC_RELEASE);
}

void weft_claim_merges(int merges)
{
    watching = own_stack && !merges;
}

/* What the instrumentation calls */

#define HOOK(name, bytes, writes)                                                                  \
    void __tsan_##name##bytes(void *place)                                                         \
    {                                                                                              \
        touch(place, bytes, writes, __builtin_return_address(0));                                  \
    }
#define HOOKS(bytes)                                                                               \
    HOOK(read, bytes, false)                                                                       \
    HOOK(write, bytes, true)                                                                       \
    HOOK(unaligned_read, bytes, false)                                                             \
    HOOK(unaligned_write, bytes, true)

HOOKS(1)
HOOKS(2)
HOOKS(4)
HOOKS(8)
HOOKS(16)

void __tsan_init(void)
{
}

void *__tsan_memset(void *to, int byte, size_t bytes)
{
    touch(to, bytes, true, __builtin_return_address(0));
    return memset(to, byte, bytes);
}

void *__tsan_memmove(void *to, const void *from, size_t bytes)
{
    touch(from, bytes, false, __builtin_return_address(0));
    touch(to, bytes, true, __builtin_return_address(0));
    return memmove(to, from, bytes);
}

void *__tsan_memcpy(void *to, const void *from, size_t bytes)
    __attribute__((alias("__tsan_memmove")));

/* What the linker wraps */

void __real_free(void *block);
void *__real_realloc(void *block, size_t bytes);
void *__real_weft_scratch_take(size_t bytes);

void __wrap_free(void *block)
{
    forget(block, malloc_usable_size(block));
    __real_free(block);
}

void *__wrap_realloc(void *block, size_t bytes)
{
    forget(block, malloc_usable_size(block));
    return __real_realloc(block, bytes);
}

void *__wrap_weft_scratch_take(size_t bytes)
{
    void *scratch = __real_weft_scratch_take(bytes);
    forget(scratch, scratch ? bytes : 0);
    return scratch;
}
