/* Column-wise stores, whose rows fall into few cache sets. */
#include <stdio.h>
#ifndef N
#define N 1000
#endif
static double from[N][N], to[N][N];

int main(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            from[i][j] = i - 2 * j;
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            to[j][i] = from[i][j]; /* hot */
    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += to[i][i * 7 % N];
    printf("%.0f\n", sum);
    return 0;
}
