/* The traits that Kishimoto et al. report of their programs and that the workloads lack, for
 * tests/bench/tile --modes; -DCASE=name picks a function. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCKS = 2048, SIDE = 8, SPAN = 9, WINDOW = SIDE + SPAN - 1, FRAMES = 128, LINES = 1024 };

static uint32_t mix(uint32_t value)
{
    return (value ^ value >> 13) * 0x85ebca6bu + 1;
}

static uint32_t results[BLOCKS];

/* Block matching that stores each shifted block, and its differences, on the stack. */
void stores_to_the_stack(void)
{
    for (int n = 0; n < BLOCKS; n++) {
        int window[WINDOW][WINDOW], shifted[SIDE][SIDE], differences[SIDE][SIDE];
        uint32_t best = UINT32_MAX;
        for (int y = 0; y < WINDOW; y++)
            for (int x = 0; x < WINDOW; x++)
                window[y][x] = mix(n + y * WINDOW + x) >> 24;
        /* A side that the compiler does not know keeps the blocks in memory. */
        int side = SIDE - (window[0][0] > 254);
        for (int shift = 0; shift < SPAN * SPAN; shift++) {
            uint32_t error = 0;
            for (int y = 0; y < side; y++)
                for (int x = 0; x < side; x++)
                    shifted[y][x] = window[y + shift / SPAN][x + shift % SPAN];
            for (int y = 0; y < side; y++)
                for (int x = 0; x < side; x++)
                    differences[y][x] = abs(shifted[y][x] - window[y][x] + 1);
            for (int y = 0; y < side; y++)
                for (int x = 0; x < side; x++)
                    error += differences[y][x];
            best = error < best ? error : best;
        }
        results[n] = best;
    }
}

static int16_t spectra[FRAMES][LINES], levels[FRAMES][LINES];

/* An integer rate loop over static buffers, which the first thread has filled. */
void stores_to_shared_statics(void)
{
    volatile uint32_t seed = 1; /* keeps the filling on that thread */
    for (int frame = 0; frame < FRAMES; frame++)
        for (int i = 0; i < LINES; i++)
            spectra[frame][i] = levels[frame][i] = (seed = seed * 5 + 1) >> 18;
    for (int frame = 0; frame < FRAMES; frame++)
        for (int gain = 1; gain < 300; gain++)
            for (int i = 0; i < LINES; i++) {
                levels[frame][i] = (spectra[frame][i] * gain + levels[frame][i]) >> 9;
                results[frame] += levels[frame][i] > 8;
            }
}

int main(void)
{
    CASE();
    uint32_t sum = 0;
    for (int i = 0; i < BLOCKS; i++)
        sum = mix(sum + results[i]);
    printf("%u\n", sum);
    return 0;
}
