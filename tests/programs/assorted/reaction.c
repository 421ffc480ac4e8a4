/* Gray-Scott reaction and diffusion on a grid of records, with periodic borders. */
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    float u, v;
} Cell;

static void step(const Cell *from, Cell *to, int n, float feed, float kill)
{
    for (int y = 0; y < n; y++) {
        int up = y == 0 ? n - 1 : y - 1, down = y == n - 1 ? 0 : y + 1;
        for (int x = 0; x < n; x++) {
            int left = x == 0 ? n - 1 : x - 1, right = x == n - 1 ? 0 : x + 1;
            Cell c = from[y * n + x];
            float lu = from[up * n + x].u + from[down * n + x].u + from[y * n + left].u +
                       from[y * n + right].u - 4 * c.u;
            float lv = from[up * n + x].v + from[down * n + x].v + from[y * n + left].v +
                       from[y * n + right].v - 4 * c.v;
            float reaction = c.u * c.v * c.v;
            to[y * n + x].u = c.u + 0.16f * lu - reaction + feed * (1 - c.u);
            to[y * n + x].v = c.v + 0.08f * lv + reaction - (feed + kill) * c.v;
        }
    }
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 400;
    Cell *grid = malloc(sizeof(Cell) * n * n), *next = malloc(sizeof(Cell) * n * n);
    for (int i = 0; i < n * n; i++)
        grid[i] = (Cell){ 0.6f, 0.1f + rand() % 100 * 0.002f };
    for (int t = 0; t < 600; t++) {
        step(grid, next, n, 0.035f, 0.06f);
        Cell *old = grid;
        grid = next;
        next = old;
    }
    double total = 0;
    for (int i = 0; i < n * n; i++)
        total += grid[i].v;
    printf("%a\n", total);
}
