/* Gaussian elimination with partial pivoting. */
#include <math.h>
#include <stdio.h>
#define N 200

static double a[N][N + 1], x[N];

int main(void)
{
    int i, j, k;
    for (i = 0; i < N; i++)
        for (j = 0; j <= N; j++)
            a[i][j] = (i * 37 + j * j * 11 + i * j) % 211 - 100;
    for (k = 0; k < N; k++) {
        int p = k;
        for (i = k + 1; i < N; i++)
            if (fabs(a[i][k]) > fabs(a[p][k]))
                p = i;
        for (j = k; j <= N; j++) {
            double t = a[k][j];
            a[k][j] = a[p][j];
            a[p][j] = t;
        }
        for (i = k + 1; i < N; i++) {
            double f = a[i][k] / a[k][k];
            for (j = k; j <= N; j++)
                a[i][j] -= f * a[k][j];
        }
    }
    for (i = N - 1; i >= 0; i--) {
        x[i] = a[i][N];
        for (j = i + 1; j < N; j++)
            x[i] -= a[i][j] * x[j];
        x[i] /= a[i][i];
    }
    printf("%g\n", x[0]);
}
