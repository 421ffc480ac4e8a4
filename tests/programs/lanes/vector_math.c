/* Compares weft_vector_math.h with the C library, and prints for each function how many results
 * differ and what share was left to the library. The argument is the number of samples; from 2^32 on,
 * they include every float. */
#include "weft_vector.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t mixed(uint64_t n)
{
    n *= 0x9e3779b97f4a7c15U;
    n = (n ^ n >> 32) * 0xd6e8feb86659fd93U;
    return n ^ n >> 29;
}

static float float_sample(uint64_t n)
{
    uint32_t bits = (uint32_t)n * 0x9e3779b1U;
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* Any bits; or a moderate size; or near 1; or near a multiple of pi / 2. */
static double double_sample(uint64_t n)
{
    uint64_t bits = mixed(n);
    double x, fraction = (double)(int64_t)bits * 0x1p-63;
    memcpy(&x, &bits, sizeof x);
    switch (n % 8) {
    case 0:
        return x;
    case 1:
        return 1 + fraction / (double)(1ULL << bits % 40);
    case 2:
        return M_PI_2 * (double)(bits % 400000) + fraction / (double)(1 << bits % 29);
    default:
        return fraction * (double)(1 << bits % 11);
    }
}

#define COMPARE(function, attempt, type, zero)                                                     \
    do {                                                                                           \
        uint64_t wrong = 0, left = 0;                                                              \
        for (uint64_t n = 0; n < samples; n += 8) {                                                \
            __auto_type x = zero;                                                                  \
            for (int lane = 0; lane < 8; lane++)                                                   \
                x[lane] = type##_sample(n + lane);                                                 \
            __auto_type y = attempt(x);                                                            \
            for (int lane = 0; lane < 8; lane++) {                                                 \
                type ours = y[lane], theirs = isnan(ours) ? ours : function(x[lane]);              \
                left += isnan(ours);                                                               \
                wrong += memcmp(&ours, &theirs, sizeof ours) != 0;                                 \
            }                                                                                      \
        }                                                                                          \
        printf("%s %llu %.3f\n", #function, (unsigned long long)wrong, (double)left / samples);    \
    } while (0)

int main(int argc, char **argv)
{
    uint64_t samples = argc > 1 ? strtoull(argv[1], NULL, 0) : 1 << 20;
    COMPARE(expf, weft_try_exp, float, weft_f32(8));
    COMPARE(logf, weft_try_log, float, weft_f32(8));
    COMPARE(sinf, weft_try_sin, float, weft_f32(8));
    COMPARE(cosf, weft_try_cos, float, weft_f32(8));
    COMPARE(exp, weft_try_exp, double, weft_f64(8));
    COMPARE(log, weft_try_log, double, weft_f64(8));
    COMPARE(sin, weft_try_sin, double, weft_f64(8));
    COMPARE(cos, weft_try_cos, double, weft_f64(8));
    return 0;
}
