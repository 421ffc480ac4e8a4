/* In these programs a loop marked "parallel" must run on several cores, and one marked "serial"
 * must not. Sizes come from `size`, which the compiler cannot see through. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static volatile int one = 1;

static inline int size(int n)
{
    return n * one;
}

static inline void show(const char *name, const void *data, size_t bytes)
{
    const unsigned char *byte = data;
    uint64_t hash = 1469598103934665603U;
    while (bytes--)
        hash = (hash ^ *byte++) * 1099511628211U;
    printf("%s %016llx\n", name, (unsigned long long)hash);
}

static inline void *allocate(size_t bytes)
{
    void *memory = calloc(1, bytes);
    if (!memory) {
        perror("calloc");
        exit(1);
    }
    return memory;
}
