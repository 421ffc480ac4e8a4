/* Each marked line reads or writes its own array in a different way. */
#include <immintrin.h>
#include <stdio.h>
#include <string.h>

enum { LINES = 4096, WORDS = LINES * 16 };
typedef int words __attribute__((vector_size(64), aligned(4)));

_Alignas(64) int set[WORDS], source[WORDS], copy[WORDS], straddled[WORDS + 16], masked[WORDS];
_Alignas(64) int gathered[WORDS], written[WORDS], unrolled[WORDS / 4];

/* Only the second of the two lines under each store is written. */
__attribute__((target("avx2"))) static void store_masked(int on)
{
    __m256i mask = _mm256_setr_epi32(0, 0, 0, 0, 0, on, on, 0);
    for (int i = 12; i < WORDS; i += 32)
        _mm256_maskstore_epi32(&masked[i], mask, mask); /* masked */
}

__attribute__((target("avx2"))) static int gather(void)
{
    __m256i sum = { 0 }, offsets = _mm256_setr_epi32(0, 16, 32, 48, 64, 80, 96, 112);
    for (int i = 0; i < WORDS; i += 128)
        sum += _mm256_i32gather_epi32(&gathered[i], offsets, 4); /* gathered */
    return (int)sum[0];
}

/* Too many accesses for each to have an inline check. Every second one hits. */
__attribute__((noinline)) static void store_unrolled(int value)
{
#pragma clang loop unroll(full)
    for (int i = 0; i < WORDS / 4; i += 8)
        unrolled[i] = value; /* unrolled */
}

int main(int argc, char **argv)
{
    (void)argv;
    words sum = { 0 };
    memset(set, argc, sizeof set);                    /* set */
    memcpy(copy, source, sizeof copy * (size_t)argc); /* copy */
    for (int i = 0; i < WORDS; i += 32)
        sum += *(words *)&straddled[i + 8]; /* straddled */
    FILE *sink = fopen("/dev/null", "w");
    fwrite(written, sizeof *written, WORDS, sink); /* written */
    store_masked(-argc);
    store_unrolled(argc);
    printf("%d\n", sum[argc] + gather());
    return 0;
}
