/* Huge pages for the user's own data. weftcc links this into programs that have kernels, with the
 * allocation functions wrapped. Every block is still the C library's, for anyone to free. */
#include "pages.h"
#include "weft.h"

#include <errno.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)

enum {
    /* One huge page costs less to fault in than this many bytes of small ones. */
    LARGE_BYTES = 1 << 20,
    LARGE_HEAP_BYTES = 4 << 20,
    MIDDLING_BYTES = 128 << 10, /* from which glibc starts by mapping blocks */
    /* glibc always gives a block of this size a mapping of its own. */
    MAPPED_BYTES = 32 << 20,
    /* More zeros than this may be a sparse table, which huge pages would make resident. */
    ZEROED_BYTES_MAX = 512 << 20,
};

void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t size);
void *__real_aligned_alloc(size_t align, size_t bytes);
int __real_posix_memalign(void **block, size_t align, size_t bytes);

extern char __bss_start[], _end[];
extern void *__curbrk; /* the end of the heap */

static bool enabled, statics_enabled;
static char *heap_start;
static void *heap_end;
/* Large blocks now come from the heap, where aligning them would waste it. */
static bool heap_is_huge;

static bool is_unlimited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
}

void weft_advise_statics(void)
{
    ptrdiff_t bytes = _end - __bss_start;
    if (statics_enabled && bytes >= HUGE_PAGE_BYTES && bytes <= ZEROED_BYTES_MAX)
        pages_advise_huge(__bss_start, bytes);
}

/* Static arrays are often sized for the largest input, and a small one would pay for a huge page in
 * each. Unless the compiler knows better, they wait until there is enough work to start the pool.
 */
__attribute__((constructor(101))) static void start_advising(void)
{
    const char *choice = getenv("WEFT_HUGE_PAGES");
    if (choice && strcmp(choice, "0") == 0)
        return;
    int error = errno;
    statics_enabled = true;
    if (&weft_fills_statics)
        weft_advise_statics();
    heap_end = heap_start = sbrk(0);
    /* Rounding blocks up takes address space. */
    enabled = is_unlimited(RLIMIT_AS) && is_unlimited(RLIMIT_DATA);
    errno = error;
}

/* A heap that has become large grows in long steps, so that there is room for whole huge pages
 * ahead of what has been touched. Setting that stops glibc from raising its two thresholds as
 * blocks are freed, so they go to where it would end. */
static void make_heap_huge(void)
{
    if (__atomic_exchange_n(&heap_is_huge, true, __ATOMIC_RELAXED))
        return;
    mallopt(M_MMAP_THRESHOLD, MAPPED_BYTES);
    mallopt(M_TRIM_THRESHOLD, 4 * MAPPED_BYTES);
    mallopt(M_TOP_PAD, MAPPED_BYTES);
}

static __attribute__((noinline)) void heap_moved(char *end)
{
    STORE(heap_end, end);
    if (!enabled || end - heap_start < LARGE_HEAP_BYTES)
        return;
    int error = errno;
    make_heap_huge();

    pages_advise_huge(heap_start, end - heap_start);
    errno = error;
}

static void *watch_heap(void *block)
{
    void *end = LOAD(__curbrk);
    if (end != LOAD(heap_end))
        heap_moved(end);
    return block;
}

/* Long rows would each get a mapping of small pages, and never make the heap grow. */
static void count_middling(size_t bytes)
{
    static size_t total;
    if (bytes >= MIDDLING_BYTES && bytes < LARGE_BYTES && enabled && !LOAD(heap_is_huge) &&
        __atomic_add_fetch(&total, bytes, __ATOMIC_RELAXED) >= 2 * (size_t)LARGE_HEAP_BYTES)
        make_heap_huge();
}

static bool is_large(size_t bytes)
{
    count_middling(bytes);

    return bytes >= LARGE_BYTES && enabled && bytes < PTRDIFF_MAX &&
           (bytes >= MAPPED_BYTES || !LOAD(heap_is_huge));
}

/* Whole huge pages that nothing has touched, or NULL. */
static void *large_block(size_t bytes, size_t align, bool zeroed)
{
    if (align > HUGE_PAGE_BYTES || align & (align - 1) || (zeroed && bytes > ZEROED_BYTES_MAX))
        return NULL;
    int error = errno;
    bytes = pages_round_up(bytes);
    void *block = __real_aligned_alloc(HUGE_PAGE_BYTES, bytes);
    if (block) {
        pages_advise_huge(block, bytes);
        /* Pages that are given back read as zeros. */
        if (zeroed && madvise(block, bytes, MADV_DONTNEED) != 0)
            memset(block, 0, bytes);
    }
    errno = error;
    return block;
}

void *__wrap_malloc(size_t bytes)
{
    void *block = is_large(bytes) ? large_block(bytes, 1, false) : NULL;
    return watch_heap(block ? block : __real_malloc(bytes));
}

void *__wrap_calloc(size_t count, size_t size)
{
    size_t bytes;
    void *block = !__builtin_mul_overflow(count, size, &bytes) && is_large(bytes)
                      ? large_block(bytes, 1, true)
                      : NULL;
    return watch_heap(block ? block : __real_calloc(count, size));
}

void *__wrap_aligned_alloc(size_t align, size_t bytes)
{
    void *block = is_large(bytes) ? large_block(bytes, align, false) : NULL;
    return watch_heap(block ? block : __real_aligned_alloc(align, bytes));
}

int __wrap_posix_memalign(void **result, size_t align, size_t bytes)
{
    void *block =
        is_large(bytes) && align >= sizeof(void *) ? large_block(bytes, align, false) : NULL;
    int error = block ? 0 : __real_posix_memalign(&block, align, bytes);
    if (!error)
        *result = watch_heap(block);
    return error;
}
