/* A running median, by sorting each window. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void shell(int *v, int n)
{
    for (int g = n / 2; g; g /= 2)
        for (int i = g; i < n; i++) {
            int t = v[i], j;
            for (j = i; j >= g && v[j - g] > t; j -= g)
                v[j] = v[j - g];
            v[j] = t;
        }
}

int main(void)
{
    enum { N = 40000, W = 31 };
    int *sig = malloc(N * sizeof *sig), *out = calloc(N, sizeof *out), win[W];
    for (int i = 0; i < N; i++)
        sig[i] = i * 2654435761u >> 20;
    for (int i = 0; i + W <= N; i++) {
        memcpy(win, sig + i, sizeof win);
        shell(win, W);
        out[i + W / 2] = win[W / 2];
    }
    long long s = 0;
    for (int i = 0; i < N; i++)
        s += out[i];
    printf("%lld\n", s);
}
