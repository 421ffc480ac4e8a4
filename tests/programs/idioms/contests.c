/* With a SCALE of 200, these runs are long enough to be timed on one core as well as on all. */
#include "common.h"

#ifndef SCALE
#define SCALE 1
#endif

enum { BUCKETS = 4093, CELLS = 6000 };

static int keys[4 * BUCKETS], counts[4 * BUCKETS];

static void fills_a_table(int count)
{
    double last = 0, total = 0;
    for (int i = 0; i < count; i++) { /* parallel */
        double value = i;
        for (int k = 0; k < 40; k++)
            value = sqrt(value * 1.5 + k) * 41;
        last = value;
        int key = (int)(value * 1e9 - floor(value * 1e9 / BUCKETS) * BUCKETS) + 1, at = key * 3;
        while (keys[at] && keys[at] != key)
            counts[at++] += i;
        keys[at] = key;
        total += value;
    }
    show("counts", counts, sizeof counts);
    printf("%a %a\n", last, total);
}

static double here[CELLS], there[CELLS];

static int relaxes(int most)
{
    int step = 0;
    for (;;) {
        if (step++ == most)
            break;
        for (int i = 1; i < CELLS - 1; i++) /* parallel */
            there[i] = sqrt(here[i - 1] + here[i + 1] + i) / (1 + here[i]);
        double sum = 0;
        for (int i = 0; i < CELLS; i++)
            here[i] = there[i] + (sum = sum / 2 + there[i]) / 8;
        if (sum < 0)
            break;
    }
    return step;
}

int main(void)
{
    fills_a_table(size(3000 * SCALE));
    printf("%d\n", relaxes(size(20 * SCALE)));
    show("here", here, sizeof here);
}
