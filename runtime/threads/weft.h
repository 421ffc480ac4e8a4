/* What generated code calls on the host. Kernel files include this, so it includes nothing. */
#pragma once

#pragma GCC visibility push(hidden)

typedef __PTRDIFF_TYPE__ weft_index;
typedef __INT64_TYPE__ weft_counter __attribute__((aligned(8)));

enum weft_schedule {
    WEFT_STATIC,  /* one piece for each thread, the same on every sweep */
    WEFT_GUIDED,  /* shrinking pieces */
    WEFT_DYNAMIC, /* pieces of exactly `grain` iterations */
};

/* The `cycles` of a loop whose work is not known, or is known to be enough. */
#define WEFT_PLENTY 1e30
/* For tests: the caller also waits for the workers to join in, so that short loops do overlap. */
#define WEFT_INSIST __builtin_inf()

typedef void weft_piece(void *context, weft_index begin, weft_index end);

/* Cuts [lower, upper) into pieces, all but the last a multiple of `grain`, and returns when all
 * have run. A piece may wait for earlier ones, never for later ones. The caller runs them all, in
 * order, if the pool is taken or the work is too little to share, going by `cycles` and by how long
 * the loop has taken before. Pieces see the caller's rounding mode, and it gets their
 * floating-point flags and the errno of the last one that set any.
 */
void weft_parallel(weft_piece *piece, void *context, weft_index lower, weft_index upper,
                   weft_index grain, enum weft_schedule schedule, double cycles);

/* Runs each of [lower, upper) as a task. Idle threads join the tasks and parallel loops that a task
 * starts in turn. A task may wait for earlier ones, and helps meanwhile if it uses the weft_task_
 * functions. errno is not handed back. */
void weft_tasks(weft_piece *piece, void *context, weft_index lower, weft_index upper,
                double cycles);
void weft_task_post(weft_counter *counter, weft_counter value);
void weft_task_await(weft_counter *counter, weft_counter value);
/* As a lone task starts: how many levels of a recursion are worth splitting. */
int weft_task_levels(void);

/* Raises the limit of the stack, once, for a program with kernels in its recursions. */
void weft_deepen_stack(void);

/* Generated code may define this, in place of one thread for each usable core. */
extern int weft_default_threads;

/* Generated code defines this if the program fills its large static arrays whatever its input. */
extern const int weft_fills_statics __attribute__((weak));

/* The most pieces that run at once. It never changes. */
int weft_threads(void);
/* Below that, and different for the threads that run pieces of one loop at the same time. */
int weft_thread_index(void);

/* Whether other threads may be running pieces now. */
int weft_is_sharing(void);

/* weft_await returns once the counter is at least `value`. It then sees all that was written
 * before the weft_post that brought the counter there. A counter only grows. */
void weft_post(weft_counter *counter, weft_counter value);
void weft_await(weft_counter *counter, weft_counter value);

/* A lock is a counter that starts at 0. */
void weft_lock(weft_counter *lock);
void weft_unlock(weft_counter *lock);

/* With --check-claims: stands for weft_parallel on a loop that a pragma at `place` calls parallel,
 * and ends the program if it is not. An iteration may touch anything while it `merges` its results.
 */
void weft_check_claim(weft_piece *piece, void *context, weft_index lower, weft_index upper,
                      const char *place);
void weft_claim_merges(int merges);

/* Has the pages of a range that is about to be filled made present, by all threads. */
void weft_touch(void *start, weft_index bytes);

/* Merges the sorted halves of the `first` elements at `from`, and those of the `second` after them.
 */
typedef void weft_merger(void *from, void *to, weft_index first, weft_index second);
/* Does what glibc's qsort does. Gives 0 if it has left that to qsort. */
int weft_sort(void *base, __SIZE_TYPE__ count, weft_index size, weft_merger *merge);

/* Uninitialized memory, aligned to 64 bytes, or NULL if there is none. Any thread may call these.
 */
void *weft_scratch_take(__SIZE_TYPE__ bytes);
/* The same, for an area of `bytes`, or of that many for each thread. */
void *weft_scratch_reserve(double bytes, int for_each_thread);
void weft_scratch_give(void *scratch);

/* The parts of (a + bi)(c + di), for where the plain formula gives two NaNs. The compiler takes
 * them for builtins, which it does not declare. */
#define __builtin_weft_product_re(a, b, c, d)                                                      \
    __real__(__builtin_complex(a, b) * __builtin_complex(c, d))
#define __builtin_weft_product_im(a, b, c, d)                                                      \
    __imag__(__builtin_complex(a, b) * __builtin_complex(c, d))

/* Around each run of a loop that has two forms: says which to take, 0 at first or 1. */
int weft_race_start(int site);
void weft_race_stop(int site, weft_index iterations);

/* Around code that may do better without its loops being shared. While the answer is 1, they are
 * not. */
int weft_contest_enter(int site);
void weft_contest_leave(int site, int is_alone, weft_index iterations);

/* An attempt at a loop that may have to be undone. `site` tells the loops apart: after one failure,
 * no more are made there, and the attempt is NULL. So it is when memory is short, when the copies
 * have lately cost more than the loop, and when other pieces may be using the bytes. */
void *weft_attempt_begin(int site);
/* Keeps a copy of the bytes, and gives the attempt; or ends it, and gives NULL. */
void *weft_attempt_keep(void *attempt, void *start, weft_index bytes);
/* Puts the bytes back if it has failed. */
void weft_attempt_end(void *attempt, int has_failed);
/* The block at `offset`, rounded up to a cache line, in the calling thread's part of an area.
 * `part_bytes` is 0 for a shared area. Between these two calls the C compiler may take the block to
 * overlap nothing else. */
__attribute__((malloc)) void *weft_scratch_enter(void *area, double part_bytes, double offset);
void weft_scratch_leave(void *block);

/* Whether the bytes from `first` to `last` after `base` can be read without a fault. */
int weft_can_read(const void *base, weft_counter first, weft_counter last);

/* A log of operations on rows, in scratch memory, or NULL. An entry is eight words: its kind, its
 * columns [lower, upper), three rows or 0, and two of the caller's. Bits 1 and 2 of the kind say
 * how many of the rows, from the first, it writes. Two rows are the same or do not overlap.
 *
 * weft_log_take empties the log, and gives its entries in an order that has the same effect and
 * keeps those of each row together. A negative kind ends them. Bit 0 of a kind is set where four
 * entries in a row differ only in what they read, and read no row that they write. */
void *weft_log_new(void);
int weft_log_is_full(const void *log);
weft_counter *weft_log_add(void *log);
weft_index weft_log_end(const void *log); /* of all the entries' columns */
weft_counter *weft_log_take(void *log);

/* A list of spans of memory, each from its first byte to its last. weft_spans_finish frees it, and
 * says whether no span that is written overlaps one of another owner. It says no if memory ran out,
 * or if weft_spans_can_read found that a table of pointers ends sooner than the loop bounds say. */
void *weft_spans_new(void);
int weft_spans_can_read(void *list, const void *table, weft_counter bytes);
void weft_spans_add(void *list, weft_counter first, weft_counter last, weft_counter owner,
                    int is_write);
int weft_spans_finish(void *list);

/* For transfers on a 32-bit board. Finds [floor, ceiling): what can be read of the bytes `low` to
 * `high` after `base`. Gives 0 if that is not one range. */
int weft_find_readable(unsigned base, long long low, long long high, unsigned *floor,
                       unsigned *ceiling);

#pragma GCC visibility pop
