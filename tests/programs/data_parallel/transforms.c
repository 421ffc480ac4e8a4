/* A number-theoretic transform of each row of a table. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#define P 998244353u

static uint32_t pw(uint64_t b, uint32_t e)
{
    uint64_t r = 1;
    for (; e; e >>= 1, b = b * b % P)
        if (e & 1)
            r = r * b % P;
    return r;
}

static void ntt(uint32_t *a, int n, const uint32_t *w)
{
    for (int len = n; len >= 2; len /= 2) {
        int half = len / 2, step = n / len;
        for (int s = 0; s < n; s += len)
            for (int j = 0; j < half; j++) {
                uint32_t u = a[s + j], v = a[s + j + half];
                a[s + j] = (u + v) % P;
                a[s + j + half] = (uint64_t)(u + P - v) * w[j * step] % P;
            }
    }
}

int main(void)
{
    int n = 1024, rows = 256;
    uint32_t *a = malloc(n * rows * 4), *w = malloc(n * 2), g = pw(3, (P - 1) / n);
    for (int i = 0; i < n / 2; i++)
        w[i] = pw(g, i);
    for (int i = 0; i < n * rows; i++)
        a[i] = i * 2654435761u >> 8;
    for (int r = 0; r < rows; r++)
        ntt(a + r * n, n, w);
    uint32_t x = 0;
    for (int i = 0; i < n * rows; i++)
        x ^= a[i];
    printf("%u\n", x);
}
