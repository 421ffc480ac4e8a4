/* A discrete Fourier transform from its definition, and an integral by the midpoint rule. */
#include <math.h>
#include <stdio.h>

#ifdef SMALL
#define N 201
#define SLICES 10001
#else
#define N 4001
#define SLICES 20000001
#endif

static double signal[N], re[N], im[N];

static double integrand(double x)
{
    return exp(-x * x) / (1 + x * x);
}

static double integrate(double (*f)(double), double a, double b, long slices)
{
    double h = (b - a) / slices, sum = 0;
    for (long i = 0; i < slices; i++)
        sum += f(a + (i + 0.5) * h);
    return sum * h;
}

int main(void)
{
    int k, t, peak = 1;
    for (t = 0; t < N; t++)
        signal[t] = sin(0.37 * t) + 0.3 * (t % 17) / 17;
    for (k = 0; k < N; k++)
        for (t = 0; t < N; t++) {
            double angle = 2 * M_PI * k * t / N;
            re[k] += signal[t] * cos(angle);
            im[k] -= signal[t] * sin(angle);
        }
    for (k = 1; k < N / 2; k++)
        if (hypot(re[k], im[k]) > hypot(re[peak], im[peak]))
            peak = k;
    printf("spectrum %d %a %a %a\n", peak, re[peak], im[N - 1],
           integrate(integrand, -3, 3, SLICES));
    return 0;
}
