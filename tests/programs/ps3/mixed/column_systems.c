/* Implicit diffusion: a tridiagonal system for each row, and then for each column. */
#include <stdio.h>
#define N 384
static double u[N][N];
static void solve(double *x, int stride)
{
    double c[N];
    c[0] = -0.25;
    x[0] /= 4;
    for (int i = 1; i < N; i++) {
        double m = 1 / (4 + c[i - 1]);
        c[i] = -m;
        x[i * stride] = (x[i * stride] + x[(i - 1) * stride]) * m;
    }
    for (int i = N - 2; i >= 0; i--)
        x[i * stride] -= c[i] * x[(i + 1) * stride];
}
int main(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            u[i][j] = (i * j % 17) + 1;
    for (int step = 0; step < 4; step++) {
        for (int i = 0; i < N; i++)
            solve(u[i], 1);
        for (int j = 0; j < N; j++)
            solve(&u[0][0] + j, N);
    }
    printf("%a %a\n", u[7][9], u[200][300]);
}
