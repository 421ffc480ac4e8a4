/* Tables over intervals, filled one diagonal at a time. */
#include "common.h"

enum { SIDE = 160 };

static int fixed[SIDE][SIDE];
static unsigned char letters[SIDE];

static int bonus(int i, int j)
{
    static const int scores[4] = { 3, -1, 0, 7 };
    return scores[(letters[i] ^ letters[j]) & 3];
}

static void fold(int n)
{
    for (int d = 1; d < n; d++)
        for (int i = 0; i + d < n; i++) { /* parallel */
            int j = i + d, best = bonus(i, j);
            for (int k = i; k < j; k++) {
                if (k - i > 100 + bonus(k, j))
                    break;
                int split = fixed[i][k] + fixed[k + 1][j] + bonus(k, j);
                best = split > best ? split : best;
            }
            fixed[i][j] = best;
        }
    show("fixed", fixed, sizeof fixed);
}

/* Rows that are too short let a diagonal run into another. */
static void flat(int n, int width, int reach)
{
    int *cells = allocate(sizeof(int) * (n + 2) * (n + 2));
    for (int d = 1; d < n; d++)
        for (int i = 0; i + d < n; i++) { /* parallel */
            int j = i + d, best = 0;
            for (int k = i; k < j; k++)
                best += (cells[i * width + k] ^ cells[(k + 1) * width + j]) % (5 + bonus(k, j));
            cells[i * width + j] = best + reach;
        }
    show("flat", cells, sizeof(int) * (n + 2) * (n + 2));
    free(cells);
}

static void same_diagonal(int n)
{
    for (int d = 1; d < n; d++)
        for (int i = 1; i + d < n; i++) {
            int j = i + d, best = 0;
            for (int k = i; k < j; k++)
                best = (best * 3 + fixed[i - 1][k] % (5 + bonus(k, j))) % 1000;
            fixed[i][j] = best;
        }
    show("same", fixed, sizeof fixed);
}

/* The reads start on the odd elements of the diagonal, and a long row of them reaches an even one.
 */
static void every_other_element(int n, int length)
{
    double *cells = allocate(sizeof(double) * n * n);
    for (int i = 0; i < n * n; i++)
        cells[i] = i % 7;
    for (int i = 2; i < n / 2; i++) {
        double sum = 0;
        for (int k = 1; k <= length; k++)
            sum = sum * 0.999 + cells[(2 * i - 3) * n + 2 * i - 3 + k];
        cells[2 * i * n + 2 * i] = sum + 1;
    }
    show("every other", cells, sizeof(double) * n * n);
    free(cells);
}

static void by_row_pointers(int n)
{
    int **rows = allocate(n * sizeof *rows);
    for (int i = 0; i < n; i++)
        rows[i] = allocate(n * sizeof **rows);
    for (int d = 1; d < n; d++)
        for (int i = 0; i + d < n; i++) { /* parallel */
            int j = i + d, best = bonus(i, j);
            for (int k = i; k < j; k++)
                best += (rows[i][k] ^ rows[k + 1][j]) % (5 + bonus(k, j));
            rows[i][j] = best;
        }
    for (int d = 1; d < n; d++)
        for (int i = 1; i + d < n; i++) { /* serial */
            int j = i + d, best = 0;
            for (int k = i; k < j; k++)
                best = (best * 3 + rows[i - 1][k] % (5 + bonus(k, j))) % 1000;
            rows[i][j] = best;
        }
    for (int i = 0; i < n; i++)
        show("row", rows[i], n * sizeof **rows);
}

int main(void)
{
    for (int i = 0; i < SIDE; i++)
        letters[i] = (unsigned char)(i * i / 7);
    fold(size(SIDE));
    flat(size(SIDE), size(SIDE), 1);
    flat(size(SIDE), size(SIDE / 3), 2);
    same_diagonal(size(SIDE));
    by_row_pointers(size(SIDE));
    every_other_element(size(300), size(301));
}
