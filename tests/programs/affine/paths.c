/* Sums of minima and maxima. */
#include "common.h"

KERNEL void shortest_paths(int n, int *d, int *next)
{
    for (int k = 0; k < n; k++) /* expect: split */
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) /* expect: vectorize */
                if (d[i * n + k] + d[k * n + j] < d[i * n + j]) {
                    d[i * n + j] = d[i * n + k] + d[k * n + j];
                    next[i * n + j] = next[i * n + k];
                }
}

/* Unlike a minimum, this changes row k and column k while the sweep reads them. */
KERNEL void self_feeding(int n, unsigned d[n][n])
{
    for (int k = 0; k < n; k++) /* expect: pack */
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                d[i][j] = d[i][j] * 3 + (d[i][k] ^ d[k][j] >> 3);
}

KERNEL void best_split(int n, const int *weight, int best[n][n])
{
    for (int length = 1; length < n; length++)
        for (int i = 0; i + length < n; i++) { /* expect: pack */
            int j = i + length;
            for (int k = i; k < j; k++) {
                int joined = best[i][k] + best[k + 1][j];
                if (joined > best[i][j])
                    best[i][j] = joined;
            }
            best[i][j] += weight[j] - weight[i];
        }
}

int main(int argc, char **argv)
{
    int n = atoi(argv[argc - 1]);
    int *d = ints(n * n), *next = ints(n * n);
    shortest_paths(n, d, next);
    SHOW("next", next, n * n);
    SHOW("paths", d, n * n);
    self_feeding(n, (void *)d);
    SHOW("feeding", d, n * n);
    d = ints(n * n);
    best_split(n, ints(n), (void *)d);
    SHOW("split", d, n * n);
    return 0;
}
