/* Operations that a branch skips raise no floating-point exception. */
#define _GNU_SOURCE
#include <fenv.h>
#include <math.h>
#include <stdio.h>

enum { N = 4096 };
static double samples[N], results[N];

static double transform(void)
{
    for (int i = 0; i < N; i++)
        if (samples[i] > 0)
            results[i] = log(samples[i]) + sqrt(samples[i]) / samples[i];
    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += results[i];
    return sum;
}

int main(void)
{
    for (int i = 0; i < N; i++)
        samples[i] = i % 7 - 3;
    printf("%a\n", transform());
    printf("%d\n", fetestexcept(FE_INVALID | FE_DIVBYZERO));
    feenableexcept(FE_INVALID | FE_DIVBYZERO);
    printf("%a\n", transform());
    return 0;
}
