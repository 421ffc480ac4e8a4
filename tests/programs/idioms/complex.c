/* C's complex numbers, with infinities, signed zeros and real operands. */
#include "common.h"

#include <complex.h>

#define JOIN __builtin_complex

enum { COUNT = 6000 };

struct wave {
    char tag;
    float complex amplitude;
};

static const double complex turn = 0.6 + 0.8 * I;
static double complex values[COUNT], results[COUNT], bumped;
static struct wave waves[COUNT];

/* C does not say which NaN an operation gives. */
static void show_results(const char *name)
{
    double *parts = (double *)results;
    for (int i = 0; i < 2 * COUNT; i++)
        parts[i] = isnan(parts[i]) ? 12345 : parts[i];
    show(name, results, sizeof results);
}

static double complex bump(void)
{
    return bumped += 1 + I;
}

static float complex scaled(float complex z, int by)
{
    return by ? z * by : conjf(z);
}

#define CASE(expression)                                                                           \
    for (int i = 0; i < COUNT; i++) {                                                              \
        double complex a = values[i], b = values[(i * 7 + i / 64) % COUNT];                        \
        double x = cimag(b);                                                                       \
        results[i] = (expression);                                                                 \
        (void)x;                                                                                   \
    }                                                                                              \
    show_results(#expression)

static void operators(void)
{
    CASE(a * b + turn);
    CASE(a / b - x / a);
    CASE((x - a) * x + (a - x) / x);
    CASE(x + -a * 2 + ~b);
    CASE(a == b || a != x ? !a + (a && b) : b ? 1 : 2.5i);
    CASE((a *= x, a /= b, a -= 3, a += 1.5f * I, a));
    CASE((__real__ a = x, __imag__ a += __real__ b, conj(a)));
    CASE(JOIN((double)(_Bool)a, (double)b) * (float complex)a);
    CASE(cexp(I * x) + cabs(a) * csqrt(b) - carg(a));
}

static void transform(int n)
{
    for (int k = 0; k < n; k++) { /* parallel */
        double complex sum = 0, phase = 1, step = JOIN(cos(k * 0.01), sin(k * 0.01));
        for (int i = 0; i < n; i++) {
            sum += waves[i].amplitude * phase;
            phase *= step;
        }
        results[k] = sum;
    }
    show_results("transform");
}

static void records(int n)
{
    for (int i = 0; i < n; i++) { /* parallel */
        double complex table[3] = { i, 2.0 * I };
        struct wave own = { 'w', 0.25f * i };
        own.amplitude *= 1.1;
        own.amplitude += scaled(table[i % 3] + cexpf(I * 0.1f * i), i % 4);
        waves[i] = own;
    }
}

int main(void)
{
    static const double specials[8] = { 0.0, -0.0, 1.5, -3e300, INFINITY, -INFINITY, NAN, 1e-310 };
    for (int i = 0; i < COUNT; i++)
        values[i] = i < 4096 ? JOIN(specials[i % 8], specials[i / 8 % 8]) : JOIN(sin(i), 1.0 / i);
    operators();
    records(size(COUNT));
    transform(size(500));
    for (int i = 0; i < COUNT; i++)
        results[i] = bumped + bump() + (1 + 2 * I) / (3 + 7 * I);
    show_results("order");
}
