/* qsort as glibc does it: a merge sort that cuts n elements at n / 2. The same merges are made, so
 * the result is the same even for a comparison that is no true order. */
#include <string.h>

#include "weft.h"

enum { STACK_BYTES = 4096, LEAST_SHARED = 4096, CYCLES_A_STEP = 8, MAX_LEVELS = 8 };

struct sort {
    char *buffers[2]; /* the array, and as much scratch */
    weft_index count, size;
    weft_merger *merge;
    int level, levels; /* in the tree of halves: the one that is being merged, and the lowest */
};

/* Leaves each half of a range sorted, in one of the buffers. */
static void sort_halves(const struct sort *sort, weft_index first, weft_index count, int into)
{
    weft_index left = count / 2, at = first * sort->size;
    if (count <= 2 && into)
        memcpy(sort->buffers[1] + at, sort->buffers[0] + at, (size_t)(count * sort->size));
    if (count <= 2)
        return;
    if (count > 4 || !into) {
        sort_halves(sort, first, left, !into);
        sort_halves(sort, first + left, count - left, !into);
    }
    sort->merge(sort->buffers[!into] + at, sort->buffers[into] + at, left, count - left);
}

static void finish_nodes(void *context, weft_index begin, weft_index end)
{
    const struct sort *sort = context;
    int into = sort->level % 2;
    for (weft_index node = begin; node < end; node++) {
        weft_index first = 0, count = sort->count;
        for (int bit = sort->level; bit-- > 0;) {
            first += node >> bit & 1 ? count / 2 : 0;
            count = node >> bit & 1 ? count - count / 2 : count / 2;
        }
        if (sort->level == sort->levels)
            sort_halves(sort, first, count, !into);
        weft_index at = first * sort->size;
        sort->merge(sort->buffers[!into] + at, sort->buffers[into] + at, count, 0);
    }
}

int weft_sort(void *base, __SIZE_TYPE__ count, weft_index size, weft_merger *merge)
{
    /* glibc may turn to another algorithm for an array that is large beside the machine's memory.
     */
    enum { MAX_BYTES = 1 << 28 };
    if (count < 2 || count > (size_t)(MAX_BYTES / size))
        return count < 2;
    _Alignas(64) char near[STACK_BYTES];
    size_t bytes = count * (size_t)size;
    char *scratch = bytes <= sizeof near ? near : weft_scratch_take(bytes);
    if (!scratch)
        return 0;
    struct sort sort = { { base, scratch }, (weft_index)count, size, merge, 0, 0 };
    while (sort.count >> sort.levels >= LEAST_SHARED && sort.levels < MAX_LEVELS &&
           1 << sort.levels < weft_threads())
        sort.levels++;
    for (sort.level = sort.levels; sort.level > 0; sort.level--) {
        int steps = sort.level < sort.levels ? 1 : 64 - __builtin_clzll(count);
        weft_parallel(finish_nodes, &sort, 0, (weft_index)1 << sort.level, 1, WEFT_STATIC,
                      (double)count * steps * CYCLES_A_STEP);
    }
    finish_nodes(&sort, 0, 1);
    if (scratch != near)
        weft_scratch_give(scratch);
    return 1;
}
