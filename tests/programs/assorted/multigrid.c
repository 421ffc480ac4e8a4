// Solves Poisson's equation by multigrid V-cycles with red-black Gauss-Seidel smoothing.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
#define DEPTH 6
#define CYCLES 3
#else
#define DEPTH 10
#define CYCLES 12
#endif

static double **u[DEPTH + 1], **rhs[DEPTH + 1], **res[DEPTH + 1];

static double **dmatrix(int n)
{
    double **m = (double **)malloc(n * sizeof(double *));
    m[0] = (double *)calloc((size_t)n * n, sizeof(double));
    for (int i = 1; i < n; i++)
        m[i] = m[i - 1] + n;
    return m;
}

static void free_dmatrix(double **m)
{
    free(m[0]);
    free(m);
}

static void smooth(double **v, double **f, int n)
{
    int i, j, colour;
    double h2 = 1.0 / ((double)(n - 1) * (n - 1));
    for (colour = 0; colour < 2; colour++)
        for (i = 1; i < n - 1; i++)
            for (j = 1 + (i + colour) % 2; j < n - 1; j += 2)
                v[i][j] =
                    0.25 * (v[i - 1][j] + v[i + 1][j] + v[i][j - 1] + v[i][j + 1] + h2 * f[i][j]);
}

static void residual(double **r, double **v, double **f, int n)
{
    int i, j;
    double scale = (double)(n - 1) * (n - 1);
    for (i = 1; i < n - 1; i++)
        for (j = 1; j < n - 1; j++)
            r[i][j] = f[i][j] + scale * (v[i - 1][j] + v[i + 1][j] + v[i][j - 1] + v[i][j + 1] -
                                         4.0 * v[i][j]);
}

static void coarsen(double **coarse, double **fine, int nc)
{
    int i, j;
    for (i = 1; i < nc - 1; i++)
        for (j = 1; j < nc - 1; j++)
            coarse[i][j] = 0.25 * fine[2 * i][2 * j] +
                           0.125 * (fine[2 * i - 1][2 * j] + fine[2 * i + 1][2 * j] +
                                    fine[2 * i][2 * j - 1] + fine[2 * i][2 * j + 1]) +
                           0.0625 * (fine[2 * i - 1][2 * j - 1] + fine[2 * i - 1][2 * j + 1] +
                                     fine[2 * i + 1][2 * j - 1] + fine[2 * i + 1][2 * j + 1]);
}

static void add_correction(double **fine, double **coarse, int nc)
{
    int i, j;
    for (i = 0; i < nc - 1; i++)
        for (j = 0; j < nc - 1; j++) {
            fine[2 * i][2 * j] += coarse[i][j];
            fine[2 * i][2 * j + 1] += 0.5 * (coarse[i][j] + coarse[i][j + 1]);
            fine[2 * i + 1][2 * j] += 0.5 * (coarse[i][j] + coarse[i + 1][j]);
            fine[2 * i + 1][2 * j + 1] +=
                0.25 * (coarse[i][j] + coarse[i][j + 1] + coarse[i + 1][j] + coarse[i + 1][j + 1]);
        }
}

static void v_cycle(int level)
{
    int n = (1 << level) + 1, nc = n / 2 + 1;
    smooth(u[level], rhs[level], n);
    if (level == 1)
        return;
    smooth(u[level], rhs[level], n);
    residual(res[level], u[level], rhs[level], n);
    coarsen(rhs[level - 1], res[level], nc);
    for (int i = 0; i < nc; i++)
        for (int j = 0; j < nc; j++)
            u[level - 1][i][j] = 0.0;
    v_cycle(level - 1);
    add_correction(u[level], u[level - 1], nc);
    smooth(u[level], rhs[level], n);
}

static double max_norm(double **m, int n)
{
    double largest = 0.0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            if (fabs(m[i][j]) > largest)
                largest = fabs(m[i][j]);
    return largest;
}

int main(void)
{
    int n = (1 << DEPTH) + 1;
    for (int level = 1; level <= DEPTH; level++) {
        u[level] = dmatrix((1 << level) + 1);
        rhs[level] = dmatrix((1 << level) + 1);
        res[level] = dmatrix((1 << level) + 1);
    }
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++) {
            double x = (double)i / (n - 1), y = (double)j / (n - 1);
            rhs[DEPTH][i][j] = sin(9.0 * x * y) + 4.0 * x * (1.0 - y);
        }
    for (int cycle = 1; cycle <= CYCLES; cycle++) {
        v_cycle(DEPTH);
        residual(res[DEPTH], u[DEPTH], rhs[DEPTH], n);
        printf("cycle %d: residual %a\n", cycle, max_norm(res[DEPTH], n));
    }
    printf("peak %a\n", max_norm(u[DEPTH], n));
    for (int level = 1; level <= DEPTH; level++) {
        free_dmatrix(u[level]);
        free_dmatrix(rhs[level]);
        free_dmatrix(res[level]);
    }
    return 0;
}
