/* Loops that are counted in 64 bits, and get a narrow counter back: on the SPEs and beside them. */
#include <limits.h>
#include <stdio.h>

enum { ROWS = 96, COLUMNS = 500 };

static int grid[ROWS][COLUMNS];
static unsigned sums[ROWS];
static volatile int far = INT_MAX - 700000000;

static unsigned sweep(int row, int reach)
{
    int *cells = grid[row], stride = row % 7 + 1;
    unsigned sum = 0;
    /* Some of these start past their ends. */
    for (int at = row * 6; at < COLUMNS; at += stride) {
        if (at % 3 == 0)
            continue;
        cells[at] += at;
    }
    for (int at = -reach; at <= reach; at += 600000000 + row)
        sum = sum * 31 + at;
    for (int at = COLUMNS - 1 - row; at >= 0; at--)
        sum = sum * 3 + cells[at] * stride + at * stride;
    for (const int *cell = cells + row; cell < cells + COLUMNS; cell += 2)
        sum ^= sum << 1 ^ *cell;
    return sum;
}

int main(void)
{
    int reach = far;
    unsigned all = 0;
    for (int round = 0; round < 3; round++) {
        for (int row = 0; row < ROWS; row++)
            for (int column = 0; column < COLUMNS; column++)
                grid[row][column] += row ^ column;
        for (int row = 0; row < ROWS; row++)
            sums[row] = sweep(row, reach);
        for (int row = round; row < ROWS; row += round + 1)
            all = all * 33 + sums[row] + (unsigned)grid[row][all % COLUMNS];
    }
    printf("%u\n", all);
    return 0;
}
