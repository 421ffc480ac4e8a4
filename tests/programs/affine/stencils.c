/* Time loops around stencils, sweeps in place, and recurrences along rows. */
#include "common.h"

KERNEL void diffuse(int steps, int n, int m, double *u, double *next)
{
    for (int t = 0; t < steps; t++) { /* expect: time-tile */
        for (int j = 0; j < m; j++)
            u[j] = t;
        for (int i = 1; i < n - 2; i++)
            for (int j = 1; j < m - 1; j++) {
                double around = u[(i - 1) * m + j] + u[(i + 2) * m + j];
                next[i * m + j] = 0.25 * (around + u[i * m + j - 1] + u[i * m + j + 1]);
            }
        for (int i = 1; i < n - 2; i++)
            for (int j = 1; j < m - 1; j++)
                u[i * m + j] = next[i * m + j];
    }
}

KERNEL void smooth(int steps, long n, float *a, float *b)
{
    for (int t = 0; t < steps; t++) { /* expect: time-tile */
        for (long i = 1; i < n - 1; i++)
            b[i] = (a[i - 1] + a[i] + a[i + 1]) / 3;
        for (long i = 1; i < n - 1; i++)
            a[i] = (b[i - 1] + b[i] + b[i + 1]) / 3;
    }
}

KERNEL void relax(int steps, int n, int m, double **u, const double *f)
{
    for (int t = 0; t < steps; t++) /* expect: time-tile */
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < m - 1; j++) /* expect: wavefront */
                u[i][j] =
                    (u[i - 1][j + 1] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]) / 4 - f[i * m + j];
}

KERNEL void solve_rows(int n, int m, const double *diagonal, double *x)
{
    for (int i = 0; i < n; i++) { /* expect: transpose */
        double factor[m + 1];
        factor[0] = 0;
        for (int j = 1; j < m; j++) {
            factor[j] = 1 / (4 + diagonal[i * m + j] - factor[j - 1]);
            x[i * m + j] = (x[i * m + j] - x[i * m + j - 1]) * factor[j];
        }
        for (int j = m - 2; j >= 0; j--)
            x[i * m + j] -= factor[j] * x[i * m + j + 1];
    }
}

KERNEL void blur_rows(int n, int m, const int8_t *in, float *out)
{
    for (int i = 0; i < n; i++) { /* expect: transpose */
        float state = 0;
        for (int j = 0; j < m; j++) {
            state = 0.75F * state + in[i * m + j];
            out[i * m + j] = state;
        }
    }
}

int main(int argc, char **argv)
{
    int n = atoi(argv[1]), m = atoi(argv[2]), steps = atoi(argv[argc - 1]) % 100;
    double *u = doubles(n * m), *next = doubles(n * m);
    if (n > 0)
        diffuse(steps, n, m, u, next);
    SHOW("diffuse", u, n * m);
    SHOW("next", next, n * m);
    float *a = floats(n * m), *b = floats(n * m);
    smooth(steps, n * m, a, b);
    SHOW("smooth", a, n * m);
    relax(steps, n, m, rows_of(u, n, m), next);
    SHOW("relax", u, n * m);
    solve_rows(n, m, next, u);
    SHOW("solve", u, n * m);
    blur_rows(n, m, bytes(n * m), a);
    SHOW("blur", a, n * m);
    return 0;
}
