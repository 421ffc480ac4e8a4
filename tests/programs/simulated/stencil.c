/* Unaligned vector loads over rows that do not stay in L1. */
#include <stdio.h>
#include <stdlib.h>
#ifndef STEPS
#define STEPS 8
#endif
enum { ROWS = 300, COLUMNS = 1501 };

int main(void)
{
    double(*now)[COLUMNS] = calloc(ROWS, sizeof *now), (*next)[COLUMNS] = calloc(ROWS, sizeof *now);
    now[ROWS / 2][COLUMNS / 2] = 1e9;
    for (int step = 0; step < STEPS; step++) {
        for (int i = 1; i < ROWS - 1; i++)
            for (int j = 1; j < COLUMNS - 1; j++)
                next[i][j] = (now[i - 1][j] + now[i + 1][j] + now[i][j - 1] + now[i][j + 1]) / 4;
        double(*swap)[COLUMNS] = now;
        now = next;
        next = swap;
    }
    printf("%.3f\n", now[ROWS / 2][COLUMNS / 2]);
    return 0;
}
