/* Sizes that only the run knows: rows that fit a local store, rows that do not, and windows of one
 * array that sometimes overlap. */
#include "checksum.h"

static int *filled(int count, int seed)
{
    int *values = malloc(count * sizeof *values);
    for (int i = 0; i < count; i++)
        values[i] = (int)(noise(i + seed) >> 24);
    return values;
}

static void stencil(int rows, int columns)
{
    int *in = filled(rows * columns, 1), *out = filled(rows * columns, 2);
    for (int y = 1; y < rows - 1; y++)
        for (int x = 1; x < columns - 1; x++)
            out[y * columns + x] += in[(y - 1) * columns + x] + in[(y + 1) * columns + x] -
                                    in[y * columns + x - 1] * in[y * columns + x + 1];
    show("stencil", out, rows * columns * sizeof *out);
}

static void running_sums(int rows, int columns, int lag)
{
    int *a = filled(rows * columns, 3);
    for (int y = 0; y < rows; y++)
        for (int x = lag; x < columns; x++)
            a[y * columns + x] = (a[y * columns + x] + a[y * columns + x - lag]) & 0xffff;
    show("sums", a, rows * columns * sizeof *a);
}

static void multiply(int n)
{
    int *a = filled(n * n, 4), *b = filled(n * n, 5), *c = filled(n * n, 6);
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            a[j * n + i] = c[i * n + j];
    for (int k = 0; k < n; k += 16)
        for (int i = k + 1; i < n; i++)
            for (int j = k + 1; j < n; j++)
                b[i * n + j] = (b[i * n + j] - b[i * n + k] * b[k * n + j]) & 0xfff;
    show("transposed", a, n * n * sizeof *a);
    show("eliminated", b, n * n * sizeof *b);
}

int main(void)
{
    stencil(unknown(37), unknown(131));
    stencil(unknown(5), unknown(40003));
    stencil(unknown(9), unknown(2));
    running_sums(unknown(3), unknown(70001), unknown(1));
    running_sums(unknown(3), unknown(70001), unknown(5000));
    running_sums(unknown(20), unknown(301), unknown(7));
    multiply(unknown(1));
    multiply(unknown(70));
    return 0;
}
