#include "runtime/sim/libc/memory.h"

#include "runtime/sim/engine.h"
#include "runtime/sim/objects.h"
#include "runtime/sim/run.h"

#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    GROWTH_BYTES = 4 << 20,
    /* glibc maps blocks of this size by themselves, so they start 16 bytes into a page. */
    LARGE_BLOCK_BYTES = 128 << 10,
    RETURNED_BLOCK_BYTES = 32 << 20,
};

void __libc_free(void *block);
void *__libc_realloc(void *block, size_t size_bytes);

static struct heap main_heap, *heap = &main_heap;
static uintptr_t mapped_end = ARENA_HEAP, next_mapping = ARENA_MAPPINGS;
static uint64_t board_bytes, static_bytes; /* the first is 0 where the machine sets the limit */

static bool reach(struct heap *unused, uintptr_t end)
{
    (void)unused;
    if (end <= mapped_end)
        return true;
    if (end > ARENA_MAPPINGS)
        return false;
    size_t size_bytes = align_up(end - mapped_end, GROWTH_BYTES);
    if (!machine_map(mapped_end, size_bytes, PROT_READ | PROT_WRITE))
        return false;
    mapped_end += size_bytes;
    return true;
}

void memory_start(void)
{
    heap_init(&main_heap, ARENA_HEAP, reach);
    board_bytes = (uint64_t)machine_setting("simulator.memory_bytes");
    const struct object *largest = objects;
    for (unsigned i = 0; i < object_count; i++) {
        static_bytes += objects[i].size_bytes;
        if (objects[i].size_bytes > largest->size_bytes)
            largest = &objects[i];
    }
    if (board_bytes && static_bytes > board_bytes)
        run_fault(&(struct sim_line){ .file = largest->file, .number = largest->line },
                  "main memory is overfull: the program's variables take %llu bytes of %llu",
                  (unsigned long long)static_bytes, (unsigned long long)board_bytes);
}

void memory_use_heap(struct heap *local)
{
    heap = local ? local : &main_heap;
}

static void add_block(void *block, size_t size_bytes, const char *function)
{
    objects_add_block((uintptr_t)block, size_bytes, function, run_known_line(weftsim_line));
    if (weftsim_model->place)
        weftsim_model->place((uintptr_t)block, size_bytes, false, engine.current->core);
}

/* Memory that a board does not have would be granted and then swapped, so it is a fault. */
static void *hand_out(void *block, size_t size_bytes, const char *function)
{
    if (!block) {
        errno = ENOMEM;
    } else if (heap == &main_heap) {
        unsigned long long held_bytes = static_bytes + heap->used_bytes;
        if (board_bytes && held_bytes > board_bytes)
            run_fault(
                weftsim_line,
                "main memory is overfull: with these %zu bytes the program holds %llu of %llu",
                size_bytes, held_bytes, (unsigned long long)board_bytes);
        add_block(block, size_bytes, function);
    }
    return block;
}

static void *allocate(size_t size_bytes, const char *function)
{
    bool is_large = size_bytes >= LARGE_BLOCK_BYTES && heap == &main_heap;
    void *block = heap_take(heap, size_bytes, is_large ? PAGE_BYTES : 1, HEAP_ALIGNMENT);
    return hand_out(block, size_bytes, function);
}

static bool is_simulated(const void *block)
{
    return (uintptr_t)block >= heap->start && (uintptr_t)block < heap->untouched;
}

static void return_pages(void *block)
{
    size_t size_bytes = heap_block_bytes(block);
    if (size_bytes >= RETURNED_BLOCK_BYTES && size_bytes <= heap->top - (uintptr_t)block)
        madvise((void *)align_up((uintptr_t)block, PAGE_BYTES),
                (size_bytes - PAGE_BYTES) & ~(size_t)(PAGE_BYTES - 1), MADV_DONTNEED);
}

static void release(void *block)
{
    if (!is_simulated(block)) {
        __libc_free(block);
        return;
    }
    return_pages(block);
    if (!heap_give_back(heap, block)) {
        const struct sim_line *line = run_known_line(weftsim_line);
        fprintf(stderr, "%s:%u: free of a block that is not in use\n", line->file,
                (unsigned)line->number);
        abort();
    }
}

static void *resize(void *block, size_t size_bytes)
{
    if (size_bytes == 0) {
        release(block);
        return NULL;
    }
    if (heap_resize(heap, block, size_bytes))
        return hand_out(block, size_bytes, "realloc");
    void *moved = allocate(size_bytes, "realloc");
    if (moved) {
        memcpy(moved, block, heap_block_bytes(block));
        release(block);
    }
    return moved;
}

/* Libraries allocate from the C library's heap, but may free or grow the program's blocks. */
SIM_REPLACES void free(void *block)
{
    release(block);
}

SIM_REPLACES void *realloc(void *block, size_t size_bytes)
{
    return is_simulated(block) ? resize(block, size_bytes) : __libc_realloc(block, size_bytes);
}

SIM_REPLACES void weftsim_free(void *block)
{
    release(block);
}

SIM_REPLACES void *weftsim_malloc(size_t size_bytes)
{
    return allocate(size_bytes, "malloc");
}

SIM_REPLACES void *weftsim_realloc(void *block, size_t size_bytes)
{
    return block ? realloc(block, size_bytes) : allocate(size_bytes, "realloc");
}

static size_t product(size_t count, size_t size_bytes)
{
    size_t total;
    return __builtin_mul_overflow(count, size_bytes, &total) ? SIZE_MAX : total;
}

SIM_REPLACES void *weftsim_reallocarray(void *block, size_t count, size_t size_bytes)
{
    return weftsim_realloc(block, product(count, size_bytes));
}

SIM_REPLACES void *weftsim_calloc(size_t count, size_t size_bytes)
{
    uintptr_t untouched = heap == &main_heap ? heap->untouched : UINTPTR_MAX;
    size_t total = product(count, size_bytes);
    void *block = allocate(total, "calloc");
    if (block && (uintptr_t)block < untouched)
        memset(block, 0, (size_t)min_u64(total, untouched - (uintptr_t)block));
    return block;
}

void *memory_allocate_aligned(size_t alignment, size_t size_bytes, const char *function)
{
    size_t power = HEAP_ALIGNMENT;
    while (power < alignment && power <= SIZE_MAX / 2)
        power *= 2;
    return hand_out(heap_take(heap, size_bytes, power, 0), size_bytes, function);
}

SIM_REPLACES void *weftsim_memalign(size_t alignment, size_t size_bytes)
{
    return memory_allocate_aligned(alignment, size_bytes, "memalign");
}

SIM_REPLACES void *weftsim_aligned_alloc(size_t alignment, size_t size_bytes)
{
    return memory_allocate_aligned(alignment, size_bytes, "aligned_alloc");
}

SIM_REPLACES void *weftsim_valloc(size_t size_bytes)
{
    return memory_allocate_aligned(PAGE_BYTES, size_bytes, "valloc");
}

SIM_REPLACES int weftsim_posix_memalign(void **result, size_t alignment, size_t size_bytes)
{
    if (alignment < sizeof(void *) || (alignment & (alignment - 1)))
        return EINVAL;
    void *block = memory_allocate_aligned(alignment, size_bytes, "posix_memalign");
    if (!block)
        return ENOMEM;
    *result = block;
    return 0;
}

SIM_REPLACES size_t weftsim_malloc_usable_size(void *block)
{
    return is_simulated(block) ? heap_block_bytes(block) : malloc_usable_size(block);
}

static char *copy_text(const char *text, size_t length, const char *function)
{
    char *copy = allocate(length + 1, function);
    if (copy)
        *(char *)mempcpy(copy, text, length) = '\0';
    return copy;
}

SIM_REPLACES char *weftsim_strdup(const char *text)
{
    return copy_text(text, strlen(text), "strdup");
}

SIM_REPLACES char *weftsim_strndup(const char *text, size_t limit)
{
    return copy_text(text, strnlen(text, limit), "strndup");
}

SIM_REPLACES void *weftsim_mmap64(void *address, size_t size_bytes, int protection, int flags,
                                  int file, off64_t offset)
{
    if (!address && size_bytes <= ARENA_STACKS - next_mapping)
        address = (void *)next_mapping;
    void *mapping = mmap64(address, size_bytes, protection, flags, file, offset);
    if (mapping == (void *)next_mapping) {
        next_mapping += align_up(size_bytes, PAGE_BYTES);
        add_block(mapping, size_bytes, "mmap");
    }
    return mapping;
}

SIM_REPLACES void *weftsim_mmap(void *address, size_t size_bytes, int protection, int flags,
                                int file, long offset)
{
    return weftsim_mmap64(address, size_bytes, protection, flags, file, offset);
}
