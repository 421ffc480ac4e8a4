/* The most correlated pair among some series. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int m = argc > 1 ? atoi(argv[1]) : 90, n = 400;
    float(*d)[n] = malloc(sizeof(float[m][n])), *c = malloc(m * m * sizeof *c);
    for (int i = 0; i < m; i++)
        for (int t = 0; t < n; t++)
            d[i][t] = (i * t * 31 + t * t) % 101 / 7.0f;
    for (int i = 0; i < m; i++) {
        float mean = 0, var = 0;
        for (int t = 0; t < n; t++)
            mean += d[i][t];
        mean /= n;
        for (int t = 0; t < n; t++) {
            d[i][t] -= mean;
            var += d[i][t] * d[i][t];
        }
        var = sqrtf(var);
        for (int t = 0; t < n; t++)
            d[i][t] /= var;
    }
    for (int i = 0; i < m; i++)
        for (int j = i; j < m; j++) {
            float s = 0;
            for (int t = 0; t < n; t++)
                s += d[i][t] * d[j][t];
            c[i * m + j] = c[j * m + i] = s;
        }
    int bi = 0, bj = 1;
    for (int i = 0; i < m; i++)
        for (int j = 0; j < i; j++)
            if (c[i * m + j] > c[bi * m + bj]) {
                bi = i;
                bj = j;
            }
    printf("%d %d %f\n", bi, bj, c[bi * m + bj]);
}
