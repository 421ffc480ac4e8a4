/* Jacobi's method on a grid of row pointers, until the change is small. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double **grid_new(int rows, int cols)
{
    double **grid = malloc(rows * sizeof *grid);
    for (int i = 0; i < rows; i++)
        grid[i] = calloc(cols, sizeof **grid);
    return grid;
}

static double relax(double **next, double **now, double **source, int rows, int cols, double h)
{
    double change = 0;
    for (int i = 1; i < rows - 1; i++)
        for (int j = 1; j < cols - 1; j++) {
            next[i][j] = 0.25 * (now[i - 1][j] + now[i + 1][j] + now[i][j - 1] + now[i][j + 1] +
                                 h * h * source[i][j]);
            double difference = fabs(next[i][j] - now[i][j]);
            if (difference > change)
                change = difference;
        }
    return change;
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 300, step = 0;
    double **now = grid_new(n, n), **next = grid_new(n, n), **source = grid_new(n, n), change;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            source[i][j] = (i - n / 2) * (j - n / 3) % 17;
    do {
        change = relax(next, now, source, n, n, 1.0 / n);
        double **swap = now;
        now = next;
        next = swap;
    } while (change > 1e-9 && ++step < 40);
    printf("%d %.12g %.12g\n", step, change, now[n / 3][n / 2 + 9]);
    return 0;
}
