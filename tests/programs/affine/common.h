/* Inputs and checksums for the programs of test_affine.py. A comment `expect: WORD` on a loop's
 * line says that the report must list that transformation for it. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define KERNEL __attribute__((noinline)) static

static uint32_t seed = 1;

static inline uint32_t next_random(void)
{
    return (seed = seed * 1664525U + 1013904223U) >> 8;
}

/* The block ends at a page that faults, so that a vector which strays past it is caught. */
static inline void *allocate(size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE), span = (bytes + page - 1) / page * page;
    char *block =
        mmap(NULL, span + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED || mprotect(block + span, page, PROT_NONE) != 0)
        abort();
    return block + span - bytes;
}

#define DEFINE_RANDOM(name, type, value)                                                           \
    static inline type *name(size_t count)                                                         \
    {                                                                                              \
        type *data = allocate(count * sizeof *data);                                               \
        for (size_t i = 0; i < count; i++)                                                         \
            data[i] = (type)(value);                                                               \
        return data;                                                                               \
    }

DEFINE_RANDOM(doubles, double, next_random() / 16777213.0 - 0.4)
DEFINE_RANDOM(floats, float, next_random() / 16777213.0 - 0.4)
DEFINE_RANDOM(ints, int, next_random() % 1000)
DEFINE_RANDOM(bytes, int8_t, next_random())

static inline double **rows_of(double *data, size_t rows, size_t columns)
{
    double **table = allocate(rows * sizeof *table);
    for (size_t i = 0; i < rows; i++)
        table[i] = data + (rows - 1 - i) * columns;
    return table;
}

static inline void show(const char *name, const void *data, size_t size)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 1099511628211U;
    printf("%s %016llx\n", name, (unsigned long long)hash);
}

#define SHOW(name, data, count) show(name, data, (size_t)(count) * sizeof *(data))
