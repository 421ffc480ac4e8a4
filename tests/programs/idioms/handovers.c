/* Loops whose iterations, or runs, depend on what an earlier one left behind. */
#include "common.h"

enum { N = 4000, LINKS = 32 };

static double scratch[256], out[N];
static int column[N * LINKS], hop[N], rows[N + 1][8];

/* With `filled` under `used`, the rest comes from the call before. */
__attribute__((noinline)) static void fills_in_part(int filled, int used)
{
    for (int i = 0; i < N; i++)
        if (i % 7 != 3) {
            for (int j = 0; j < filled; j++)
                scratch[j] = sqrt(i + j);
            double sum = 0;
            for (int j = 0; j < used; j++)
                sum += scratch[j] * scratch[used - 1 - j];
            out[i] = sum;
        }
    show("part", out, sizeof out);
}

/* Each divisor is zero until the iteration before has stored it. */
__attribute__((noinline)) static void stores_in_next_row(void)
{
    rows[0][3] = 5;
    for (int i = 0; i < N; i++) {
        int k = i;
        for (int j = 0; j < 300; j++)
            k = (k * 31 + 1000 / rows[i][3]) % 1009;
        out[i] = k;
        rows[i + (k >= 0 ? hop[i] : 0)][3 + k / 2000] = 1 + i % 5;
    }
    show("rows", out, sizeof out);
}

__attribute__((noinline)) static void reads_either(double *y, double *z, const double *p,
                                                   const double *q)
{
    for (int i = 0; i < N; i++) { /* parallel */
        const double *x = i % 3 ? p : q;
        double sum = 0;
        for (int k = 0; k < LINKS; k++)
            sum += sqrt(x[column[i * LINKS + k]]);
        y[i] = sum;
        z[i] = sum + 1;
    }
}

struct cell {
    unsigned kind : 3, weight : 5;
};

__attribute__((noinline)) static void reads_bits(unsigned *y, const struct cell *x)
{
    for (int i = 0; i < N; i++) { /* parallel */
        double sum = 0;
        for (int k = 0; k < LINKS; k++)
            sum += sqrt(k + x[column[i * LINKS + k]].weight);
        y[i] = (unsigned)sum;
    }
}

/* Once the first test has passed, it always does. */
__attribute__((noinline)) static void takes_all_after_first(int count)
{
    size_t where = SIZE_MAX;
    int best = 0;
    for (int i = 0; i < count; i++)
        if (where < SIZE_MAX || column[i] > best) {
            best = column[i];
            where = i;
        }
    printf("taken %zu %d\n", where, best);
}

int main(void)
{
    double *a = allocate(2 * N * sizeof *a), *b = allocate(2 * N * sizeof *b);
    unsigned *words = allocate(2 * N * sizeof *words);
    for (int i = 0; i < N * LINKS; i++)
        column[i] = (int)(i * 7919U % N);
    for (int i = 0; i < 2 * N; i++)
        a[i] = i, b[i] = 2 * i, hop[i / 2] = size(1);
    for (int filled = size(200); filled > 0; filled -= 190)
        fills_in_part(filled, size(200));
    stores_in_next_row();
    reads_either(a + N, b + N, a, b);
    reads_either(a + N / 2, b + N, a, b);
    show("a", a, 2 * N * sizeof *a);
    show("b", b, 2 * N * sizeof *b);
    reads_bits(words + N, (struct cell *)words);
    reads_bits(words, (struct cell *)(words + N));
    printf("bits %u %u\n", words[5], words[N + 5]);
    takes_all_after_first(size(N * LINKS));
    free(a), free(b), free(words);
}
