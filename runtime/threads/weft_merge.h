/* The merges of weft_sort, to be inlined with one comparison and one size. */
#pragma once

#define WEFT_MERGE_INLINE static inline __attribute__((always_inline, unused))

struct weft_merge {
    const char *left, *left_end, *right, *right_end;
    char *to;
};

typedef int weft_comparison(const void *left, const void *right);

WEFT_MERGE_INLINE struct weft_merge weft_merge_start(const char *from, char *to, long count,
                                                     long size)
{
    const char *middle = from + count / 2 * size;
    return (struct weft_merge){ from, middle, middle, from + count * size, to };
}

WEFT_MERGE_INLINE int weft_merge_runs(const struct weft_merge *merge)
{
    return merge->left < merge->left_end && merge->right < merge->right_end;
}

WEFT_MERGE_INLINE void weft_merge_step(struct weft_merge *merge, long size,
                                       weft_comparison *compare)
{
    long takes_right = compare(merge->left, merge->right) > 0;
    __builtin_memcpy(merge->to, __builtin_unpredictable(takes_right) ? merge->right : merge->left,
                     size);
    merge->to += size;
    merge->right += takes_right * size;
    merge->left += size - takes_right * size;
}

WEFT_MERGE_INLINE void weft_merge_finish(struct weft_merge *merge, long size,
                                         weft_comparison *compare)
{
    while (weft_merge_runs(merge))
        weft_merge_step(merge, size, compare);
    int is_left = merge->left < merge->left_end;
    const char *rest = is_left ? merge->left : merge->right;
    const char *end = is_left ? merge->left_end : merge->right_end;
    /* Mostly one or two elements are left, which a call would not repay. */
#pragma clang loop vectorize(disable) unroll(disable)
    for (; rest < end; rest += size, merge->to += size)
        __builtin_memcpy(merge->to, rest, size);
}

/* A weft_merger. Each step waits for the last one's comparison, so the two merges take turns. */
WEFT_MERGE_INLINE void weft_merge_twice(const char *from, char *to, long first, long second,
                                        long size, weft_comparison *compare)
{
    struct weft_merge a = weft_merge_start(from, to, first, size);
    struct weft_merge b = weft_merge_start(from + first * size, to + first * size, second, size);
    while (weft_merge_runs(&a) && weft_merge_runs(&b)) {
        weft_merge_step(&a, size, compare);
        weft_merge_step(&b, size, compare);
    }
    weft_merge_finish(&a, size, compare);
    weft_merge_finish(&b, size, compare);
}
