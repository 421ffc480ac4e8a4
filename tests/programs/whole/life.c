/* Conway's game of life on a torus, with a table of rows. */
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
#define SIZE 149
#define GENERATIONS 10
#else
#define SIZE 700
#define GENERATIONS 150
#endif

static char **grid_new(int n)
{
    char **grid = malloc(n * sizeof *grid);
    for (int r = 0; grid && r < n; r++)
        if (!(grid[r] = calloc(n, 1)))
            exit(1);
    return grid;
}

static int neighbours(char **grid, int n, int r, int c)
{
    int count = 0;
    for (int dr = -1; dr <= 1; dr++)
        for (int dc = -1; dc <= 1; dc++) {
            if (dr == 0 && dc == 0)
                continue;
            count += grid[(r + dr + n) % n][(c + dc + n) % n];
        }
    return count;
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : SIZE;
    char **now = grid_new(n), **next = grid_new(n);
    if (!now || !next)
        return 1;
    srand(1);
    for (int r = 0; r < n; r++)
        for (int c = 0; c < n; c++)
            now[r][c] = rand() % 3 == 0;
    for (int generation = 0; generation < GENERATIONS; generation++) {
        for (int r = 0; r < n; r++)
            for (int c = 0; c < n; c++) {
                int around = neighbours(now, n, r, c);
                if (now[r][c])
                    next[r][c] = around == 2 || around == 3;
                else
                    next[r][c] = around == 3;
            }
        char **swap = now;
        now = next;
        next = swap;
    }
    long alive = 0, moment = 0;
    for (int r = 0; r < n; r++)
        for (int c = 0; c < n; c++) {
            alive += now[r][c];
            moment += now[r][c] * (r * n + c);
        }
    printf("life %ld %ld\n", alive, moment);
    return 0;
}
