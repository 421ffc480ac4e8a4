/* The run-time test behind row pointers and index arrays: do these ranges of memory overlap? */
#include "weft.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

struct span {
    int64_t first, last, owner;
    int is_write;
};

/* A test that keeps failing is made ever more seldom, and is taken to fail meanwhile. */
enum { SITES = 8, FREE_FAILURES = 2, MOST_DOUBLINGS = 6 };

static __thread struct site {
    const void *caller;
    int failures, skips;
} sites[SITES];

struct spans {
    struct site *site;
    struct span *items;
    size_t count, room;
    int failed, unsorted;
    int saved_errno;
};

__attribute__((noinline)) void *weft_spans_new(void)
{
    const void *caller = __builtin_return_address(0);
    struct site *site = &sites[(uintptr_t)caller / 8 % SITES];
    if (site->caller != caller)
        *site = (struct site){ .caller = caller };
    if (site->skips > 0) {
        site->skips--;
        return NULL;
    }
    int saved_errno = errno;
    struct spans *spans = malloc(sizeof *spans);
    if (spans)
        *spans = (struct spans){ .site = site, .saved_errno = saved_errno };
    else
        errno = saved_errno;
    return spans;
}

/* The kernel reads the mask before it rejects the operation. msync would pass a guard page. */
static int is_readable(uintptr_t page)
{
    enum { NO_OPERATION = -1, MASK_BYTES = 8 };
    return page &&
           !(syscall(SYS_rt_sigprocmask, NO_OPERATION, page, NULL, MASK_BYTES) && errno == EFAULT);
}

int weft_can_read(const void *base, weft_counter first, weft_counter last)
{
    int error = errno;
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE), start = (uintptr_t)base + (uintptr_t)first;
    uintptr_t at = start & ~(page - 1);
    weft_counter left = last >= first ? last - first + 1 + (weft_counter)(start - at) : 0;
    for (; left > 0 && is_readable(at); at += page)
        left -= (weft_counter)page;
    errno = error;
    return left <= 0;
}

int weft_spans_can_read(void *list, const void *table, weft_counter bytes)
{
    struct spans *spans = list;
    if (spans && !spans->failed && bytes > 0)
        spans->failed = !weft_can_read(table, 0, bytes - 1);
    return spans && !spans->failed;
}

void weft_spans_add(void *list, weft_counter first, weft_counter last, weft_counter owner,
                    int is_write)
{
    struct spans *spans = list;
    if (!spans || spans->failed || last < first)
        return;
    if (spans->count == spans->room) {
        spans->room = 2 * spans->room + 1024;
        struct span *grown = realloc(spans->items, spans->room * sizeof *grown);
        if (!grown) {
            spans->failed = 1;
            return;
        }
        spans->items = grown;
    }
    spans->unsorted |= spans->count > 0 && first < spans->items[spans->count - 1].first;
    spans->items[spans->count++] = (struct span){ first, last, owner, is_write };
}

static size_t end_of_run(const struct span *items, size_t at, size_t count)
{
    size_t end = at + 1;
    while (end < count && items[end - 1].first <= items[end].first)
        end++;
    return end < count ? end : count;
}

/* Rows come from malloc in a few rising runs, which qsort would take no advantage of. */
static int sort_spans(struct spans *spans)
{
    struct span *from = spans->items, *to = malloc(spans->count * sizeof *to);
    for (size_t runs = 2; to && runs > 1;) {
        runs = 0;
        for (size_t at = 0; at < spans->count; runs++) {
            size_t left = at, middle = end_of_run(from, at, spans->count), right = middle;
            for (size_t end = end_of_run(from, middle, spans->count); at < end; at++) {
                int takes_left =
                    right == end || (left < middle && from[left].first <= from[right].first);
                to[at] = from[takes_left ? left++ : right++];
            }
        }
        spans->items = to;
        to = from;
        from = spans->items;
    }
    int is_sorted = to != NULL;
    free(to);
    return is_sorted;
}

/* How far the spans so far reach: the furthest, and the furthest of any other owner. */
struct reach {
    int64_t last, owner, runner_up;
};

static int reaches(const struct reach *reach, const struct span *span)
{
    return (reach->owner == span->owner ? reach->runner_up : reach->last) >= span->first;
}

static void extend(struct reach *reach, const struct span *span)
{
    if (span->last > reach->last) {
        if (span->owner != reach->owner)
            reach->runner_up = reach->last;
        reach->last = span->last;
        reach->owner = span->owner;
    } else if (span->owner != reach->owner && span->last > reach->runner_up) {
        reach->runner_up = span->last;
    }
}

int weft_spans_finish(void *list)
{
    struct spans *spans = list;
    if (!spans)
        return 0;
    int apart = !spans->failed && (!spans->unsorted || sort_spans(spans));
    struct reach any = { INT64_MIN, 0, INT64_MIN }, written = any;
    for (size_t i = 0; apart && i < spans->count; i++) {
        const struct span *span = &spans->items[i];
        apart = !reaches(span->is_write ? &any : &written, span);
        extend(&any, span);
        if (span->is_write)
            extend(&written, span);
    }
    struct site *site = spans->site;
    site->failures = apart ? 0 : site->failures + (site->failures < FREE_FAILURES + MOST_DOUBLINGS);
    site->skips = site->failures > FREE_FAILURES ? 1 << (site->failures - FREE_FAILURES) : 0;
    int saved_errno = spans->saved_errno;
    free(spans->items);
    free(spans);
    errno = saved_errno;
    return apart;
}
