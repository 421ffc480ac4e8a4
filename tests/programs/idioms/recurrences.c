/* Scratch that a recurrence fills: each read but the first finds what an earlier step stored. */
#include "common.h"

enum { ROWS = 150, LENGTH = 90 };

static void solve(double *x, int n, double *c, double *d)
{
    c[0] = -0.25;
    d[0] = x[0] / 4;
    for (int i = 1; i < n; i++) {
        double pivot = 4 + c[i - 1];
        c[i] = -1 / pivot;
        d[i] = (x[i] + d[i - 1]) / pivot;
    }
    x[n - 1] = d[n - 1];
    for (int i = n - 2; i >= 0; i--)
        x[i] = d[i] - c[i] * x[i + 1];
}

static void solve_rows(double *grid, int rows, int n, double *c, double *d)
{
    for (int row = 0; row < rows; row++) /* parallel */
        solve(grid + row * n, n, c, d);
}

/* The first step reads d[0], which the row before left there. */
static void starts_from_the_last_row(double *grid, int rows, int n, double *d)
{
    for (int row = 0; row < rows; row++) { /* serial */
        for (int i = 1; i < n; i++)
            d[i] = (grid[row * n + i] + d[i - 1]) / 3;
        for (int i = 1; i < n; i++)
            grid[row * n + i] = d[i];
        d[0] = d[n - 1];
    }
}

/* Two steps back, with only one value to start from. */
static void starts_too_late(double *grid, int rows, int n, double *d)
{
    for (int row = 0; row < rows; row++) { /* serial */
        d[1] = grid[row * n];
        for (int i = 2; i < n; i++)
            d[i] = (grid[row * n + i] + d[i - 2]) / 3;
        for (int i = 2; i < n; i++)
            grid[row * n + i] = d[i];
        d[0] = d[n - 1];
    }
}

/* The read comes first, so it is of the row before. */
static void reads_ahead(double *grid, int rows, int n, double *d)
{
    for (int row = 0; row < rows; row++) { /* serial */
        d[0] = 1;
        for (int i = 1; i < n - 1; i++)
            d[i] = (grid[row * n + i] + d[i + 1]) / 3;
        for (int i = 1; i < n - 1; i++)
            grid[row * n + i] = d[i];
    }
}

int main(void)
{
    /* The longer rows do not fit in a lane's own arrays. */
    for (int n = size(LENGTH); n < 20 * LENGTH; n *= 13) {
        int rows = size(ROWS);
        size_t bytes = rows * n * sizeof(double);
        double *grid = allocate(bytes), *c = allocate(n * sizeof *c), *d = allocate(n * sizeof *d);
        for (int i = 0; i < rows * n; i++)
            grid[i] = i * 37 % 101;
        solve_rows(grid, rows, n, c, d);
        show("c", c, n * sizeof *c);
        starts_from_the_last_row(grid, rows, n, d);
        starts_too_late(grid, rows, n, d);
        reads_ahead(grid, rows, n, d);
        show("grid", grid, bytes);
        show("d", d, n * sizeof *d);
    }
}
