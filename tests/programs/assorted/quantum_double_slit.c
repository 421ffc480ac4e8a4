/* A wave packet passing a double slit: solves the 2-D time-dependent
   Schroedinger equation by the split-step Fourier method. */
#include <complex.h>
#include <math.h>
#include <stdio.h>

#ifdef SMALL
#define N 32
#define STEPS 30
#define BOX 10.0
#else
#define N 256
#define STEPS 100
#define BOX 24.0
#endif
#define TWO_PI 6.283185307179586

typedef double complex cplx;

static cplx psi[N][N];
static cplx kick[N][N];    /* exp(-i V dt / 2), with absorbing edges */
static cplx drift[N][N];   /* exp(-i k^2 dt / 2) */
static cplx twiddle[N / 2];
static const double dx = BOX / N, dt = 1.2 / STEPS;

static double coord(int i)
{
    return (i - N / 2) * dx;
}

static double wavenumber(int i)
{
    return TWO_PI / BOX * (i < N / 2 ? i : i - N);
}

static double norm2(cplx z)
{
    return creal(z) * creal(z) + cimag(z) * cimag(z);
}

static void fft(cplx *a, int inverse)
{
    int i, j, k, len;

    for (i = 1, j = 0; i < N; i++) {
        int bit = N >> 1;
        for (; j & bit; bit >>= 1)
            j ^= bit;
        j ^= bit;
        if (i < j) {
            cplx t = a[i];
            a[i] = a[j];
            a[j] = t;
        }
    }
    for (len = 2; len <= N; len <<= 1) {
        int half = len / 2, stride = N / len;
        for (i = 0; i < N; i += len)
            for (k = 0; k < half; k++) {
                cplx w = inverse ? conj(twiddle[k * stride]) : twiddle[k * stride];
                cplx t = w * a[i + k + half];
                a[i + k + half] = a[i + k] - t;
                a[i + k] += t;
            }
    }
    if (inverse)
        for (i = 0; i < N; i++)
            a[i] /= N;
}

static void fft2(cplx a[N][N], int inverse)
{
    static cplx column[N];
    int i, j;

    for (i = 0; i < N; i++)
        fft(a[i], inverse);
    for (j = 0; j < N; j++) {
        for (i = 0; i < N; i++)
            column[i] = a[i][j];
        fft(column, inverse);
        for (i = 0; i < N; i++)
            a[i][j] = column[i];
    }
}

static void multiply(cplx a[N][N], cplx b[N][N])
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            a[i][j] *= b[i][j];
}

static double potential(double x, double y)
{
    if (fabs(x) > 0.35 || fabs(fabs(y) - 1.0) < 0.4)
        return 0.0;
    return 60.0;
}

static void initialise(void)
{
    for (int k = 0; k < N / 2; k++)
        twiddle[k] = cexp(-I * TWO_PI * k / N);
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            double x = coord(j), y = coord(i);
            double kx = wavenumber(j), ky = wavenumber(i);
            double edge = fmax(0.0, fmax(fabs(x), fabs(y)) - 0.42 * BOX);
            psi[i][j] = exp(-((x + 3) * (x + 3) + y * y) / 2) * cexp(5.0 * I * x) / sqrt(TWO_PI / 2);
            kick[i][j] = cexp(-0.5 * dt * (I * potential(x, y) + 20 * edge * edge));
            drift[i][j] = cexp(-0.5 * I * dt * (kx * kx + ky * ky));
        }
}

static double probability(int first_column)
{
    double p = 0.0;
    for (int i = 0; i < N; i++)
        for (int j = first_column; j < N; j++)
            p += norm2(psi[i][j]);
    return p * dx * dx;
}

int main(void)
{
    double checksum = 0.0;

    initialise();
    for (int step = 1; step <= STEPS; step++) {
        multiply(psi, kick);
        fft2(psi, 0);
        multiply(psi, drift);
        fft2(psi, 1);
        multiply(psi, kick);
        if (step % (STEPS / 5) == 0)
            printf("t = %.2f  norm %.8f  transmitted %.8f\n", step * dt, probability(0), probability(N / 2));
    }
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            checksum += fabs(creal(psi[i][j])) * (1 + i % 7) + fabs(cimag(psi[i][j])) * (1 + j % 5);
    printf("checksum %.10e\n", checksum);
    return 0;
}
