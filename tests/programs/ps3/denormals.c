/* Denormals through every kind of loop that an SPE has to run a second time. */
#include "checksum.h"

#include <math.h>

#define COUNT 6000
#define SIDE 48

static double tiny[COUNT], out[COUNT], grid[SIDE][SIDE];
static float single[COUNT], narrowed[COUNT];
static int steps[COUNT];

int main(void)
{
    /* The first part of each piece is ordinary. */
    double scale = 1;
    for (int i = 0; i < COUNT; i++) {
        scale = i % 500 < 300 ? 1 : i % 500 == 300 ? 0x1p-1010 : scale * 0.8;
        tiny[i] = scale * (i % 7 - 3);
        single[i] = i % 500 < 300 ? i : (i % 11 - 5) * 0x1p-140f;
    }
    for (int i = 0; i < COUNT; i++)
        out[i] = tiny[i] * 0x1p900 + sqrt(fabs(tiny[i])) + floor(tiny[i]) + tiny[i] / 0x1p-1030;
    SHOW(out);
    for (int i = 0; i < COUNT; i++)
        tiny[i] = tiny[i] * 0.75 + tiny[i];
    SHOW(tiny);
    for (int i = 0; i < COUNT; i++)
        if (single[i] > 0)
            narrowed[i] = single[i] * 3 - (float)(tiny[i] * 0x1p880);
    SHOW(narrowed);
    for (int i = 0; i < COUNT; i++) {
        int n = 0;
        for (double x = fabs(tiny[i]); x && x < 0x1p-1000; x *= 16)
            n++;
        steps[i] = n;
    }
    SHOW(steps);
    for (int i = 0; i < SIDE; i++)
        for (int k = 0; k < SIDE; k++)
            for (int j = 0; j < SIDE; j++)
                grid[i][j] += tiny[290 + i + k] * (j + k);
    SHOW(grid);
    double least = 1;
    for (int i = 0; i < COUNT; i++)
        if (fabs(tiny[i]) + 0x1p-1070 < least)
            least = fabs(tiny[i]) + 0x1p-1070;
    printf("%a\n", least);
    for (int i = 0; i < COUNT; i++)
        narrowed[i] = (float)(((long long)i << 40 | 1LL << 60 | 1LL << 36) + i % 3 - 1);
    SHOW(narrowed);
    return 0;
}
