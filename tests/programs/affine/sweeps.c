/* Matrix-vector products and convolutions. */
#include "common.h"

KERNEL void both_ways(int n, int m, const double *a, const double *x, double *y, double *z)
{
    for (int i = 0; i < n; i++) { /* expect: vectorize */
        double sum = 0;
        for (int j = 0; j < m; j++) { /* expect: vectorize */
            sum += a[i * m + j] * x[j];
            z[j] += a[i * m + j] * x[m + i];
        }
        y[i] = sum;
    }
}

KERNEL void filter(int n, int taps, const float *in, const float *weights, uint8_t *out)
{
    for (int i = 0; i < n; i++) { /* expect: vectorize */
        float sum = 0;
        for (int k = 0; k < taps; k++)
            sum += in[i + k] * weights[taps - 1 - k];
        out[i] = (uint8_t)(sum < 0 ? 0 : sum > 1 ? 255 : sum * 255);
    }
}

KERNEL void blur_to_the_edge(int n, int m, int radius, const double *in, double *out)
{
    for (int y = 0; y < n; y++)
        for (int x = 0; x < m; x++) { /* expect: vectorize */
            double sum = 0;
            for (int p = -radius; p <= radius; p++)
                for (int q = -radius; q <= radius; q++)
                    if (y + p >= 0 && y + p < n && x + q >= 0 && x + q < m)
                        sum += in[(y + p) * m + x + q];
            out[y * m + x] = sum;
        }
}

KERNEL void multiply_polynomials(int n, int m, const double *a, const double *b, double *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) /* expect: vectorize */
            c[i + j] += a[i] * b[j];
}

KERNEL void convolve(int channels, int height, int width, const float *in, const float *weights,
                     float *out)
{
    for (int o = 0; o < channels; o++) /* expect: pack */
        for (int y = 0; y < height; y++)
            for (int x = 0; x < width; x++)
                for (int c = 0; c < channels; c++)
                    for (int p = 0; p < 5; p++)
                        for (int q = 0; q < 5; q++)
                            out[(o * height + y) * width + x] +=
                                in[(c * (height + 4) + y + p) * (width + 4) + x + q] *
                                weights[((o * channels + c) * 5 + p) * 5 + q];
}

KERNEL void orthogonalize(int n, int m, double a[n][m])
{
    for (int k = 0; k < m; k++) {
        double norm = 1;
        for (int i = 0; i < n; i++)
            norm += a[i][k] * a[i][k];
        for (int j = k + 1; j < m; j++) { /* expect: vectorize */
            double dot = 0;
            for (int i = 0; i < n; i++)
                dot += a[i][k] * a[i][j];
            for (int i = 0; i < n; i++)
                a[i][j] -= a[i][k] * dot / norm;
        }
    }
}

int main(int argc, char **argv)
{
    int n = atoi(argv[1]), m = atoi(argv[2]), channels = atoi(argv[argc - 1]) % 20;
    double *a = doubles(n * m), *y = doubles(n), *z = doubles(m);
    both_ways(n, m, a, doubles(n + m), y, z);
    SHOW("rows", y, n);
    SHOW("columns", z, m);
    uint8_t *levels = allocate(n * m);
    filter(n * m, channels, floats(n * m + channels), floats(channels), levels);
    SHOW("filter", levels, n * m);
    int height = n % 16;
    float *out = floats(channels * height * m);
    convolve(channels, height, m, floats(channels * (height + 4) * (m + 4)),
             floats(channels * channels * 25), out);
    SHOW("convolve", out, channels * height * m);
    double *blurred = doubles(n * m), *product = doubles(n + m);
    blur_to_the_edge(n, m, channels % 5, a, blurred);
    SHOW("blur", blurred, n * m);
    multiply_polynomials(n, m, y, z, product);
    SHOW("polynomial", product, n + m);
    orthogonalize(n, m, (void *)a);
    SHOW("orthogonalize", a, n * m);
    return 0;
}
