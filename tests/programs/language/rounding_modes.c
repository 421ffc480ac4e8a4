/* What is exact when rounding to nearest is not in the other modes. There 0 + -0 may be
 * -0, a quotient in floats may reach the next integer, and libm rounds otherwise. */
#include <fenv.h>
#include <math.h>
#include <stdio.h>

enum { N = 4096 };
static float samples[N], results[N];
static double wide_results[N];
static int dividends[N], quotients[N];
static unsigned char divisors[N];

static unsigned hash(const void *data, size_t size)
{
    const unsigned char *bytes = data;
    unsigned sum = 0;
    for (size_t i = 0; i < size; i++)
        sum = sum * 31 + bytes[i];
    return sum;
}

static float sum_of_no_terms(void)
{
    float sum = 0;
    for (int i = 0; i < N; i++) {
        float term = -samples[i] / (samples[i] * samples[i] + 3) / sqrtf(samples[i] + 1);
        if (term > 0)
            sum += term / (samples[i] + 7);
    }
    return sum;
}

static void divide(void)
{
    for (int i = 0; i < N; i++)
        quotients[i] = (dividends[i] & 0xffffff) / (divisors[i] + 1);
}

static void call_library(void)
{
    for (int i = 0; i < N; i++)
        results[i] = expf(samples[i]) + logf(samples[i]) * sinf(samples[i]);
    for (int i = 0; i < N; i++)
        wide_results[i] = exp(samples[i]) + log(samples[i]) * cos(samples[i]);
}

int main(void)
{
    static const int modes[] = { FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO, FE_TONEAREST };
    for (int i = 0; i < N; i++) {
        samples[i] = (float)(i + 1) / 1024;
        divisors[i] = (unsigned char)(i % 250 + 2);
        dividends[i] = (0xffffff / (divisors[i] + 1) - i) * (divisors[i] + 1) - 1;
    }
    for (int m = 0; m < 4; m++) {
        fesetround(modes[m]);
        float sum = sum_of_no_terms();
        divide();
        call_library();
        printf("%a %08x %08x %08x\n", sum, hash(quotients, sizeof quotients),
               hash(results, sizeof results), hash(wide_results, sizeof wide_results));
    }
    return 0;
}
