/* Builtins that have no address and no __builtin_ in their names, and a rounding mode set by one.
 */
#include <math.h>
#include <stdio.h>
#include <xmmintrin.h>

enum { N = 4096 };
static double values[N];
static int count;

int main(void)
{
    _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
    for (int i = 0; i < N; i++)
        values[i] = exp(i / 512.0);
    _MM_SET_ROUNDING_MODE(_MM_ROUND_NEAREST);
    double sum = 0;
    for (int i = 0; i < N; i++) {
        sum += (values[i] - exp(i / 512.0)) * __sync_fetch_and_add(&count, 1);
        _mm_pause();
    }
    (__sync_synchronize)();
    printf("%a %d\n", sum, count);
    return 0;
}
