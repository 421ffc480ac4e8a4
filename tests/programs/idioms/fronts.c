/* Cells that need their neighbours, and subscripts that no formula bounds. */
#include "common.h"

enum { SIDE = 331 };

static double plane[SIDE][SIDE];
static int costs[60][60], paths[60][60];

static void wavefronts(int rows, int columns)
{
    float *d = allocate(sizeof(float) * (rows + 1) * (columns + 3));
    int pitch = columns + 3, changes = 0;
    for (int i = 1; i <= rows; i++) { /* parallel */
        float left = (float)i;
        for (int j = 1; j <= columns; j++) {
            left = fabsf(left - (float)(j % 7)) + fminf(d[(i - 1) * pitch + j + 2], left) / 2;
            d[i * pitch + j] = left + d[(i - 1) * pitch + j - 1] / 4;
        }
    }
    show("warp", d, sizeof(float) * (rows + 1) * pitch);
    free(d);
    double most = 0, sum = 0;
    for (int i = rows; i > 0; i--) /* parallel */
        for (int j = 1; j <= columns; j++) {
            double old = plane[i][j];
            plane[i][j] = (plane[i - 1][j + 1] + plane[i + 1][j] + plane[i][j - 1] + i) / 3.5;
            double change = fabs(plane[i][j] - old);
            changes += change > 1;
            if (change > most)
                most = change;
        }
    for (int i = 1; i <= rows; i++) /* serial */
        for (int j = 1; j <= columns; j++)
            sum += plane[i][j] = (plane[i - 1][j] + plane[i][j - 1] + j) / 2.5;
    for (int i = 1; i <= rows; i++) /* serial */
        for (int j = 1; j <= columns; j++)
            plane[i][j] = (plane[i - 1][columns - j] + plane[i][j - 1]) / 2.5;
    for (int colour = 0; colour < 2; colour++)
        for (int i = 1; i <= rows; i++) /* parallel */
            for (int j = 1; j <= columns; j++)
                if (((i + j) & 1) == colour)
                    plane[i][j] += plane[i - 1][j] - plane[i][j - 1] + plane[i][j + 1];
    printf("%a %a %d\n", most, sum, changes);
    show("plane", plane, sizeof plane);
}

/* What decides on a store is gone by the end of a strip. */
static void chosen_cells(int n)
{
    static double cells[3000];
    static int weights[3000];
    for (int i = 0; i < 3000; i++)
        cells[i] = weights[i] = i * 37 % 101;
    for (int i = 1; i < n; i += 2) {
        int weight = weights[i] * 3 + weights[i + 1];
        if (i & weight)
            cells[i] = cells[i - 1] * weight + cells[i + 1];
    }
    show("chosen", cells, sizeof cells);
}

static void shuffle(float *row, size_t n)
{
    for (size_t i = 1, j = 0; i < n; i++) {
        size_t bit = n / 2;
        for (; j & bit; bit /= 2)
            j ^= bit;
        j ^= bit;
        float held = row[i];
        row[i] = row[j] + 1;
        row[j] = held;
    }
}

static void shuffle_rows(size_t rows, size_t pitch, size_t n)
{
    float *cells = allocate(sizeof(float) * (rows * pitch + n));
    for (size_t i = 0; i < rows * pitch + n; i++)
        cells[i] = (float)(i % 89);
    for (size_t r = 0; r < rows; r++) /* parallel */
        shuffle(cells + r * pitch, n);
    show("rows", cells, sizeof(float) * (rows * pitch + n));
    free(cells);
}

static int cheapest(const int *row, const char *is_done, int n)
{
    int best = -1, least = 1000;
    for (int v = 0; v < n; v++)
        if (!is_done[v] && row[v] < least) {
            least = row[v];
            best = v;
        }
    return best;
}

static void searches(int n)
{
    for (int i = 0; i < 60 * 60; i++)
        costs[i / 60][i % 60] = i * i % 1100;
    for (int source = 1; source < 60; source++) { /* parallel */
        int *row = paths[source];
        char is_done[60] = { 0 };
        memcpy(row, costs[source], sizeof *paths);
        for (int round = 0; round < n; round++) {
            int u = cheapest(row, is_done, n);
            if (u < 0)
                break;
            is_done[u] = 1;
            for (int v = 0; v < n; v++)
                if (row[u] + costs[u][v] < row[v])
                    row[v] = row[u] + costs[u][v];
        }
    }
    /* Without the test, -1 leads into the previous row, so the attempt is undone. */
    int *cells = allocate(sizeof paths);
    memcpy(cells, paths, sizeof paths);
    for (int source = 1; source < 60; source++) { /* parallel */
        char is_done[60] = { 0 };
        for (int round = 0; round < 70; round++) {
            int u = cheapest(cells + source * 60, is_done, 60);
            if (u >= 0)
                is_done[u] = 1;
            cells[source * 60 + 59] += cells[source * 60 + u] % 3;
        }
    }
    show("paths", cells, sizeof paths);
}

static void pairs(int n, int first)
{
    static double x[500], force[500];
    for (int i = 0; i < n; i++)
        x[i] = i * i % 101;
    for (int i = 0; i < n; i++) {
        for (int j = i + 1; j < n; j++) {
            double pull = 1 / (1 + fabs(x[i] - x[j]));
            force[i] += pull;
            force[j] -= pull;
        }
        for (int j = i + first; j < n; j++) {
            force[i] += sqrt(x[j]);
            force[j] *= 0.5;
        }
    }
    show("force", force, sizeof force);
}

static void ring(int steps)
{
    enum { CELLS = 20011 };
    static int cells[2][CELLS];
    for (int t = 0; t < steps; t++) {
        const int *from = cells[t % 2];
        int *to = cells[1 - t % 2];
        for (int i = 0; i < CELLS; i++) { /* parallel */
            if (i % 5 == t) {
                to[i] = i;
            } else if (from[i] & 1) {
                int left = from[(i + CELLS - 1) % CELLS];
                if (left > 9000)
                    continue;
                to[i] = left + from[(i + 1) % CELLS];
            } else {
                to[i] = from[i] / 2 + 1;
            }
        }
    }
    show("ring", cells, sizeof cells);
}

int main(void)
{
    ring(size(7));
    chosen_cells(size(2999));
    static const int shapes[][2] = { { 329, 329 }, { 324, 48 }, { 7, 300 }, { 200, 47 }, { 0, 90 } };
    for (int i = 0; i < 5; i++)
        wavefronts(size(shapes[i][0]), size(shapes[i][1]));
    shuffle_rows(size(100), size(256), size(256));
    shuffle_rows(size(100), size(254), size(256));
    shuffle_rows(size(100), size(0), size(256));
    shuffle_rows(size(100), size(9), size(1));
    searches(size(60));
    pairs(size(500), size(0));
}
