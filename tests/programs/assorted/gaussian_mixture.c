// Fits a mixture of Gaussians with diagonal covariances by expectation maximization.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned long long lcg = 99;

static double gauss(void)
{
    double sum = -2.0;
    for (int i = 0; i < 4; i++) {
        lcg = lcg * 2862933555777941757ULL + 3037000493ULL;
        sum += (lcg >> 11) * 0x1p-53;
    }
    return sum * 1.732;
}

static double expectation(int n, int k, int d, double x[n][d], double mean[k][d], double var[k][d],
                          const double prior[k], double resp[n][k])
{
    double constant[k], likelihood = 0;
    for (int c = 0; c < k; c++) {
        constant[c] = log(prior[c]);
        for (int j = 0; j < d; j++)
            constant[c] -= 0.5 * log(6.283185307179586 * var[c][j]);
    }
    for (int i = 0; i < n; i++) {
        double top = -INFINITY, total = 0;
        for (int c = 0; c < k; c++) {
            double q = 0;
            for (int j = 0; j < d; j++)
                q += (x[i][j] - mean[c][j]) * (x[i][j] - mean[c][j]) / var[c][j];
            resp[i][c] = constant[c] - 0.5 * q;
            top = fmax(top, resp[i][c]);
        }
        for (int c = 0; c < k; c++) {
            resp[i][c] = exp(resp[i][c] - top);
            total += resp[i][c];
        }
        for (int c = 0; c < k; c++)
            resp[i][c] /= total;
        likelihood += top + log(total);
    }
    return likelihood / n;
}

static void maximization(int n, int k, int d, double x[n][d], double mean[k][d], double var[k][d],
                         double prior[k], double resp[n][k])
{
    for (int c = 0; c < k; c++) {
        double mass = 1e-12;
        for (int j = 0; j < d; j++)
            mean[c][j] = var[c][j] = 0;
        for (int i = 0; i < n; i++) {
            mass += resp[i][c];
            for (int j = 0; j < d; j++)
                mean[c][j] += resp[i][c] * x[i][j];
        }
        for (int j = 0; j < d; j++)
            mean[c][j] /= mass;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < d; j++) {
                double off = x[i][j] - mean[c][j];
                var[c][j] += resp[i][c] * off * off;
            }
        for (int j = 0; j < d; j++)
            var[c][j] = var[c][j] / mass + 1e-6;
        prior[c] = mass / n;
    }
}

int main(int argc, char **argv)
{
#ifdef SMALL
    int n = 400, k = 4, d = 5, rounds = 5;
#else
    int n = 40000, k = 12, d = 13, rounds = 20;
#endif
    if (argc > 1)
        rounds = atoi(argv[1]);
    double(*x)[d] = malloc(sizeof(double[n][d]));
    double(*resp)[k] = malloc(sizeof(double[n][k]));
    double mean[k][d], var[k][d], prior[k];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < d; j++)
            x[i][j] = (i % k * (j + 2) % 5) + gauss();
    for (int c = 0; c < k; c++) {
        prior[c] = 1.0 / k;
        for (int j = 0; j < d; j++) {
            mean[c][j] = x[c * 29][j];
            var[c][j] = 2.0;
        }
    }
    double likelihood = -INFINITY;
    for (int round = 0; round < rounds; round++) {
        double next = expectation(n, k, d, x, mean, var, prior, resp);
        if (next - likelihood < 1e-9)
            break;
        likelihood = next;
        maximization(n, k, d, x, mean, var, prior, resp);
    }
    printf("log likelihood %a\n", likelihood);
    for (int c = 0; c < 3; c++)
        printf("component %d: prior %a mean %a\n", c, prior[c], mean[c][0]);
    free(x);
    free(resp);
    return 0;
}
