/* Blocks that an iteration allocates and hands on before it has filled them. */
#include "common.h"

enum { ROWS = 400, LENGTH = 300 };

static double *rows[ROWS];
static uintptr_t handles[ROWS];

static void fill(double *row, double seed, int at)
{
    for (int k = 0; k < LENGTH; k++)
        row[k] = sin(seed + k) + sqrt(k + at);
}

static void show_rows(const char *name)
{
    double samples[ROWS];
    for (int i = 0; i < ROWS; i++)
        samples[i] = rows[i][i % LENGTH];
    show(name, samples, sizeof samples);
    for (int i = 0; i < ROWS; i++)
        free(rows[i]);
}

static double last_of(int at, int depth)
{
    return depth ? last_of(at, depth - 1) / 2 + last_of(at, depth / 2) : rows[at][LENGTH - 1];
}

static int by_last(const void *a, const void *b)
{
    double x = (*(double *const *)a)[LENGTH - 1], y = (*(double *const *)b)[LENGTH - 1];
    return (x > y) - (x < y);
}

int main(void)
{
    for (int i = 0; i < ROWS; i++) { /* parallel */
        rows[i] = calloc(LENGTH, sizeof(double));
        for (int k = 0; k < LENGTH; k++)
            rows[i][k * 7 % LENGTH] += sin(i + k);
    }
    show_rows("apart");

    for (int i = 0; i < ROWS; i++) { /* serial */
        double *row = calloc(LENGTH, sizeof *row);
        rows[i] = row;
        fill(row, i ? rows[i - 1][LENGTH - 1] : 1, i);
    }
    show_rows("by table");

    static double first[LENGTH];
    const double *previous = first;
    for (int i = 0; i < ROWS; i++) { /* serial */
        double *row = calloc(LENGTH, sizeof *row), seed = previous[LENGTH - 1];
        previous = rows[i] = row;
        fill(row, seed, i);
    }
    show_rows("by variable");

    for (int i = 0; i < ROWS; i++) { /* serial */
        rows[i] = calloc(LENGTH, sizeof(double));
        fill(rows[i], i ? last_of(i - 1, 2) : 1, i);
    }
    show_rows("by call");

    for (int i = 0; i < ROWS; i++) { /* serial */
        double *row = calloc(LENGTH, sizeof *row);
        handles[i] = (uintptr_t)row;
        fill(row, i ? ((double *)handles[i - 1])[LENGTH - 1] : 1, i);
    }
    for (int i = 0; i < ROWS; i++)
        rows[i] = (double *)handles[i];
    show_rows("by number");

    for (int i = 0; i < ROWS; i++) { /* serial */
        double *row = calloc(LENGTH, sizeof *row);
        handles[i] = (uintptr_t)row | 1;
        fill(row, i ? ((double *)(handles[i - 1] - 1))[LENGTH - 1] : 1, i);
    }
    for (int i = 0; i < ROWS; i++)
        rows[i] = (double *)(handles[i] - 1);
    show_rows("by tagged number");

    for (int i = 0; i < ROWS; i++) { /* serial */
        double *row = calloc(LENGTH, sizeof *row);
        rows[i] = row;
        qsort(rows, (size_t)i, sizeof *rows, by_last);
        fill(row, 1, i);
    }
    show_rows("by comparison");
}
