/* For each fingerprint, finds the most similar other one by the bits that they share. */
#include <stdint.h>
#include <stdio.h>

#define COUNT 500
#define WORDS 16

static uint32_t prints[COUNT][WORDS];
static int closest[COUNT];

static int count_bits(uint32_t word)
{
    word -= word >> 1 & 0x55555555;
    word = (word & 0x33333333) + (word >> 2 & 0x33333333);
    return ((word + (word >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

static float similarity(const uint32_t *a, const uint32_t *b)
{
    int both = 0, either = 0;
    for (int w = 0; w < WORDS; w++) {
        both += count_bits(a[w] & b[w]);
        either += count_bits(a[w] | b[w]);
    }
    return either ? (float)both / either : 0;
}

int main(void)
{
    uint32_t seed = 7;
    for (int i = 0; i < COUNT; i++)
        for (int w = 0; w < WORDS; w++) {
            seed = seed * 1664525 + 1013904223;
            prints[i][w] = seed & (seed >> 7 | seed << 25);
        }
    for (int i = 0; i < COUNT; i++) {
        float best = -1;
        for (int j = 0; j < COUNT; j++) {
            if (j == i)
                continue;
            float score = similarity(prints[i], prints[j]);
            if (score > best) {
                best = score;
                closest[i] = j;
            }
        }
    }
    int mutual = 0;
    for (int i = 0; i < COUNT; i++)
        mutual += closest[closest[i]] == i;
    printf("%d mutual, first %d\n", mutual, closest[0]);
    return 0;
}
