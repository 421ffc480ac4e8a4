/* Matrix products as people write them. */
#include "common.h"

KERNEL void flat_with_sum(int n, int m, int p, const double *a, const double *b, double *c)
{
    for (int i = 0; i < n; i++) /* expect: pack */
        for (int j = 0; j < m; j++) {
            double sum = 0;
            for (int k = 0; k < p; k++)
                sum += a[i * p + k] * b[k * m + j];
            c[i * m + j] = sum;
        }
}

KERNEL void by_rows(size_t n, size_t m, size_t p, double **a, double **b, double **c)
{
    for (size_t i = 0; i < n; i++) /* expect: pack */
        for (size_t k = 0; k < p; k++) {
            double factor = a[i][k];
            for (size_t j = 0; j < m; j++)
                c[i][j] += factor * b[k][j];
        }
}

KERNEL void column_major(unsigned n, unsigned m, unsigned p, float alpha, const float *a,
                         const float *b, float *c)
{
    for (unsigned i = 0; i < n; i++) /* expect: pack */
        for (unsigned j = 0; j < m; j++) {
            float sum = 0;
            for (unsigned k = 0; k < p; k++)
                sum += a[i + k * n] * b[k + j * p];
            c[i + j * n] = alpha * sum + 0.5F * c[i + j * n];
        }
}

KERNEL void backwards(int n, int m, int p, double a[n][p], double b[p][m], double c[n][m])
{
    for (int k = p - 1; k >= 0; k--)
        for (int i = n - 1; i >= 0; i--) /* expect: pack */
            for (int j = 0; j < m; j++)
                c[i][j] -= a[i][k] * b[k][j];
}

KERNEL void distances(int n, int p, const double *points, double *result)
{
    for (int i = 0; i < n; i++) /* expect: pack */
        for (int j = 0; j <= i; j++) {
            double sum = 0;
            for (int k = 0; k < p; k++) {
                double difference = points[i * p + k] - points[j * p + k];
                sum += difference * difference;
            }
            result[i * n + j] = sqrt(sum);
        }
}

KERNEL void quantized_layer(int n, int m, int p, const int8_t *in, const int8_t *weights,
                            const int *bias, int8_t *out)
{
    for (int i = 0; i < n; i++) /* expect: pack */
        for (int j = 0; j < m; j++) {
            int sum = bias[j];
            for (int k = 0; k < p; k++)
                sum += in[i * p + k] * weights[j * p + k];
            out[i * m + j] = (int8_t)(sum < 0 ? 0 : sum >> 12);
        }
}

KERNEL void through_scratch_row(int n, int m, double *a, const double *b, double *row)
{
    for (int i = 0; i < n; i++) { /* expect: pack */
        for (int j = 0; j < m; j++) {
            row[j] = 0;
            for (int k = 0; k < m; k++)
                row[j] += a[i * m + k] * b[k * m + j];
        }
        for (int j = 0; j < m; j++)
            a[i * m + j] = row[j];
    }
}

KERNEL void tiled_by_hand(int n, int m, int p, const double *a, const double *b, double *c)
{
    for (int ii = 0; ii < n; ii += 32)
        for (int kk = 0; kk < p; kk += 32)
            for (int jj = 0; jj < m; jj += 32)
                for (int i = ii; i < (ii + 32 < n ? ii + 32 : n); i++) /* expect: pack */
                    for (int k = kk; k < kk + 32 && k < p; k++)
                        for (int j = jj; j < jj + 32 && j < m; j++)
                            c[i * m + j] += a[i * p + k] * b[k * m + j];
}

int main(int argc, char **argv)
{
    int n = atoi(argv[1]), m = atoi(argv[2]), p = atoi(argv[argc - 1]);
    double *a = doubles(n * p), *b = doubles(p * m), *c = doubles(n * m);
    flat_with_sum(n, m, p, a, b, c);
    SHOW("flat", c, n * m);
    by_rows(n, m, p, rows_of(a, n, p), rows_of(b, p, m), rows_of(c, n, m));
    SHOW("rows", c, n * m);
    backwards(n, m, p, (void *)a, (void *)b, (void *)c);
    SHOW("backwards", c, n * m);
    tiled_by_hand(n, m, p, a, b, c);
    SHOW("tiled", c, n * m);

    float *single = floats(n * m);
    column_major(n, m, p, 1.5F, floats(n * p), floats(p * m), single);
    SHOW("columns", single, n * m);
    double *square = doubles(n * n), *row = doubles(m);
    distances(n, p, a, square);
    SHOW("distances", square, n * n);
    int8_t *out = bytes(n * m);
    quantized_layer(n, m, p, bytes(n * p), bytes(m * p), ints(m), out);
    SHOW("layer", out, n * m);
    through_scratch_row(n, m, c, doubles(m * m), row);
    SHOW("in place", c, n * m);
    SHOW("last row", row, m);

    /* The guards must send these to the original code. */
    double *shared = doubles(n * n);
    flat_with_sum(n, n, n, square, shared, shared);
    SHOW("overlap", shared, n * n);
    double **repeated = rows_of(c, n, m);
    for (int i = 1; i < n; i += 7)
        repeated[i] = repeated[0];
    by_rows(n, m, p, rows_of(a, n, p), rows_of(b, p, m), repeated);
    SHOW("repeated rows", c, n * m);
    return 0;
}
