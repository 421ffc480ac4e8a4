/* What the translator turns OSCAR directives into. It stands first in each translated file, so it
 * includes nothing. */
#ifndef WEFT_OSCAR_H
#define WEFT_OSCAR_H

/* Forks `threads` threads, or one for each section if that is fewer, each pinned to a tile. The
 * caller is thread 0, and thread k runs section k. Ends the program if there are too few tiles. */
void oscar_parallel_sections(void (*section)(int number), int sections, int threads);
int omp_get_thread_num(void);
int omp_get_num_threads(void);

/* Stores may be reordered: this waits until all earlier ones can be seen. */
#define oscar_flush() __sync_synchronize()

/* One lock for all names, which its holder may take again. */
void oscar_critical_enter(void);
void oscar_critical_leave(void);

/* Waits for the listed threads, among them the caller; with none listed, for all. */
void oscar_group_barrier(int count, const int *threads);

/* The caller's cycle counter. */
unsigned long long oscar_time(void);

/* The core copies the data itself, so a transfer is complete when this returns. */
void oscar_transfer(const volatile void *from, volatile void *to, __SIZE_TYPE__ bytes,
                    __PTRDIFF_TYPE__ from_stride, __PTRDIFF_TYPE__ to_stride, __SIZE_TYPE__ count);

/* Asks for the lines of a range, without waiting for them. It never faults. */
void oscar_prefetch(const volatile void *start, __SIZE_TYPE__ bytes);

/* These give new homes to the whole pages in a range, which nothing else may touch meanwhile. */
enum { OSCAR_HASHED = -1 };
void oscar_home(int thread, const volatile void *start, __SIZE_TYPE__ bytes);
/* Loses the contents, and homes the pages on the caller's tile. */
void oscar_claim(void *start, __SIZE_TYPE__ bytes);
/* Loses the contents. The pages go to idle tiles that the caller borrows, and then to its own. */
void oscar_scratch(void *start, __SIZE_TYPE__ bytes);
/* For a variable that has its pages to itself. */
void oscar_place(int thread, const volatile void *variable, __SIZE_TYPE__ bytes);

#endif
