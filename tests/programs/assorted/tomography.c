/* Filtered back-projection of a sinogram. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double **matrix(int rows, int columns)
{
    double **m = malloc(rows * sizeof *m);
    m[0] = calloc((size_t)rows * columns, sizeof **m);
    for (int r = 1; r < rows; r++)
        m[r] = m[r - 1] + columns;
    return m;
}

static void filter(double **in, double **out, int angles, int bins)
{
    double *ramp = malloc(bins * sizeof *ramp);
    for (int k = 0; k < bins; k++)
        ramp[k] = k == 0 ? 0.25 : k % 2 ? -1 / (M_PI * M_PI * k * k) : 0;
    for (int a = 0; a < angles; a++)
        for (int b = 0; b < bins; b++)
            for (int k = 0; k < bins; k++)
                out[a][b] += in[a][k] * ramp[abs(b - k)];
    free(ramp);
}

static void project_back(double **sinogram, double **image, int angles, int bins, int n)
{
    for (int a = 0; a < angles; a++) {
        double c = cos(a * M_PI / angles), s = sin(a * M_PI / angles);
        for (int y = 0; y < n; y++)
            for (int x = 0; x < n; x++) {
                double t = (x - n / 2) * c + (y - n / 2) * s + bins / 2;
                int bin = (int)floor(t);
                if (bin >= 0 && bin + 1 < bins)
                    image[y][x] +=
                        (bin + 1 - t) * sinogram[a][bin] + (t - bin) * sinogram[a][bin + 1];
            }
    }
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 512, angles = 360, bins = n * 5 / 4;
    double **measured = matrix(angles, bins), **filtered = matrix(angles, bins),
           **image = matrix(n, n);
    for (int a = 0; a < angles; a++)
        for (int b = 0; b < bins; b++) {
            double t = b - bins / 2 - 40 * cos(a * M_PI / angles);
            measured[a][b] = fabs(t) < n / 4 ? 2 * sqrt(n * n / 16 - t * t) : 0;
        }
    filter(measured, filtered, angles, bins);
    project_back(filtered, image, angles, bins, n);
    printf("%a %a\n", image[n / 2][n / 2], image[n / 3][n / 5]);
}
