/* Memory placement. A page's home is fixed when it is mapped, so it gets another by being mapped
 * again in the same place. */
#include "oscar.h"
#include "tiles.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <tmc/alloc.h>
#include <tmc/task.h>

enum { LINE_BYTES = 64, PAGE_BYTES = 64 << 10 };

static int map_again(char *page, int count, int home)
{
    int error = errno;
    tmc_alloc_t alloc = TMC_ALLOC_INIT;
    tmc_alloc_set_home(&alloc, home);
    /* Unmapping first would let another thread's mapping into the hole. */
    alloc.mmap_flags |= MAP_FIXED;
    int is_mapped = tmc_alloc_map_at(&alloc, page, (size_t)count * PAGE_BYTES) != NULL;
    errno = error;
    return is_mapped;
}

/* A tile that a driver has taken is no home. */
static void replace_pages(char *page, int count, int home)
{
    if (count > 0 && !map_again(page, count, home) && !map_again(page, count, TMC_ALLOC_HOME_HERE))
        tmc_task_die("weft: no memory to give a page its home");
}

static char *first_page(const volatile void *start)
{
    return (char *)(((uintptr_t)start + PAGE_BYTES - 1) & -(uintptr_t)PAGE_BYTES);
}

void oscar_home(int thread, const volatile void *start, size_t bytes)
{
    char contents[PAGE_BYTES];
    int home = thread == OSCAR_HASHED ? TMC_ALLOC_HOME_HASH : weft_tiles_of_thread(thread);
    for (char *page = first_page(start); page + PAGE_BYTES <= (char *)start + bytes;
         page += PAGE_BYTES) {
        memcpy(contents, page, PAGE_BYTES);
        replace_pages(page, 1, home);
        memcpy(page, contents, PAGE_BYTES);
    }
    oscar_flush();
}

void oscar_place(int thread, const volatile void *variable, size_t bytes)
{
    oscar_home(thread, variable, (bytes + PAGE_BYTES - 1) & -(size_t)PAGE_BYTES);
}

static int count_pages(const void *start, size_t bytes)
{
    size_t lead = (size_t)(first_page(start) - (const char *)start);
    return bytes > lead ? (int)((bytes - lead) / PAGE_BYTES) : 0;
}

void oscar_claim(void *start, size_t bytes)
{
    replace_pages(first_page(start), count_pages(start, bytes), TMC_ALLOC_HOME_HERE);
}

/* A page is as large as an L2, so each borrowed tile takes one. Where idle tiles abound, hashing
 * over all of them leaves each more room. */
void oscar_scratch(void *start, size_t bytes)
{
    enum { ABUNDANCE = 4 };
    char *page = first_page(start);
    int nth = 0, pages = count_pages(start, bytes);
    if (pages > 1 && weft_tiles_borrowed(ABUNDANCE * pages) >= 0) {
        replace_pages(page, pages, TMC_ALLOC_HOME_HASH);
        return;
    }
    for (; pages > 1 && nth < pages && weft_tiles_borrowed(nth) >= 0; nth++, page += PAGE_BYTES)
        replace_pages(page, 1, weft_tiles_borrowed(nth));
    replace_pages(page, pages - nth, TMC_ALLOC_HOME_HERE);
}

void oscar_prefetch(const volatile void *start, size_t bytes)
{
    uintptr_t end = (uintptr_t)start + bytes;
    for (uintptr_t line = (uintptr_t)start & -(uintptr_t)LINE_BYTES; line < end; line += LINE_BYTES)
        __insn_prefetch((void *)line);
}

void oscar_transfer(const volatile void *from, volatile void *to, size_t bytes,
                    ptrdiff_t from_stride, ptrdiff_t to_stride, size_t count)
{
    for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++)
        memmove((char *)to + i * to_stride, (const char *)from + i * from_stride, bytes);
}
