/* Factorizations and triangular solves. */
#include "common.h"

KERNEL void eliminate(int n, double *a)
{
    for (int k = 0; k < n - 1; k++) /* expect: pack */
        for (int i = k + 1; i < n; i++) {
            double factor = a[i * n + k] / a[k * n + k];
            for (int j = k; j < n; j++)
                a[i * n + j] -= factor * a[k * n + j];
        }
}

KERNEL void cholesky(int n, double **a, double **l)
{
    for (int i = 0; i < n; i++) /* expect: pack */
        for (int j = 0; j <= i; j++) {
            double sum = 0;
            for (int k = 0; k < j; k++)
                sum += l[i][k] * l[j][k];
            if (i == j)
                l[i][j] = sqrt(a[i][i] - sum);
            else
                l[i][j] = (a[i][j] - sum) / l[j][j];
        }
}

KERNEL void solve_many(int n, int m, const double *l, double *x)
{
    for (int j = 0; j < m; j++) /* expect: pack */
        for (int i = 0; i < n; i++) {
            for (int k = 0; k < i; k++)
                x[i * m + j] -= l[i * n + k] * x[k * m + j];
            x[i * m + j] /= l[i * n + i];
        }
}

KERNEL void solve_one(int n, const double *l, const double *b, double *x)
{
    for (int i = 0; i < n; i++) { /* expect: vectorize */
        double rest = b[i];
        for (int j = 0; j < i; j++)
            rest -= l[i * n + j] * x[j];
        x[i] = rest / l[i * n + i];
    }
}

static double *dominant(int n)
{
    double *a = doubles(n * n);
    for (int i = 0; i < n; i++)
        a[i * n + i] = a[(n - 1 - i) * n + i] = 2 * n;
    return a;
}

int main(int argc, char **argv)
{
    int n = atoi(argv[1]), m = atoi(argv[argc - 1]);
    double *a = dominant(n), *l = doubles(n * n), *x = doubles(n * m), *y = doubles(n);
    cholesky(n, rows_of(a, n, n), rows_of(l, n, n));
    SHOW("cholesky", l, n * n);
    for (int i = 0; i < n; i++)
        a[i * n + i] += 4 * n;
    solve_many(n, m, a, x);
    SHOW("many", x, n * m);
    solve_one(n, a, doubles(n), y);
    SHOW("one", y, n);
    eliminate(n, a);
    SHOW("eliminate", a, n * n);
    return 0;
}
