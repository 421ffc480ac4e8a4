/* Gaussian elimination with partial pivoting. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
int main(void)
{
    int n = 420;
    double *a = malloc(sizeof(double) * n * n);
    for (int i = 0; i < n * n; i++)
        a[i] = ((unsigned)i * i * 2654435761u >> 16) / 65536.0 - 0.5;
    for (int k = 0; k < n; k++) {
        int p = k;
        for (int i = k + 1; i < n; i++)
            if (fabs(a[i * n + k]) > fabs(a[p * n + k]))
                p = i;
        for (int j = 0; j < n; j++) {
            double t = a[k * n + j];
            a[k * n + j] = a[p * n + j];
            a[p * n + j] = t;
        }
        for (int i = k + 1; i < n; i++) {
            double f = a[i * n + k] /= a[k * n + k];
            for (int j = k + 1; j < n; j++)
                a[i * n + j] -= f * a[k * n + j];
        }
    }
    double trace = 0;
    for (int i = 0; i < n; i++)
        trace += a[i * n + i];
    printf("%a\n", trace);
}
