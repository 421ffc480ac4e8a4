/* Reed-Solomon parity for eight data shards, by tables of logarithms. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
static uint8_t powers[512], logs[256];
static uint8_t times(uint8_t a, uint8_t b)
{
    return a && b ? powers[logs[a] + logs[b]] : 0;
}
int main(void)
{
    enum { DATA = 8, PARITY = 3 };
    size_t size = 1 << 17;
    uint8_t *shards[DATA + PARITY];
    for (int i = 0, x = 1; i < 255; i++, x = x << 1 ^ (x & 128 ? 0x11d : 0)) {
        powers[i] = powers[i + 255] = x;
        logs[x] = i;
    }
    for (int s = 0; s < DATA + PARITY; s++)
        shards[s] = calloc(size, 1);
    for (int s = 0; s < DATA; s++)
        for (size_t i = 0; i < size; i++)
            shards[s][i] = (uint32_t)(i + s * 977) * 2654435761u >> 24;
    for (int p = 0; p < PARITY; p++)
        for (int s = 0; s < DATA; s++)
            for (size_t i = 0; i < size; i++)
                shards[DATA + p][i] ^= times(powers[p * s], shards[s][i]);
    unsigned sum = 0;
    for (int p = 0; p < PARITY; p++)
        for (size_t i = 0; i < size; i++)
            sum += shards[DATA + p][i] * (i & 7);
    printf("%u\n", sum);
}
