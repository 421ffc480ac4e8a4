/* Dye spreads through a tank: a seven-point stencil on a flat array. */
#include <stdio.h>
#include <stdlib.h>

#define AT(x, y, z) (((z)*ny + (y)) * nx + (x))

static void diffuse(float *to, const float *from, int nx, int ny, int nz, float rate)
{
    int x, y, z;
    for (z = 1; z < nz - 1; z++)
        for (y = 1; y < ny - 1; y++)
            for (x = 1; x < nx - 1; x++) {
                float around = from[AT(x - 1, y, z)] + from[AT(x + 1, y, z)] +
                               from[AT(x, y - 1, z)] + from[AT(x, y + 1, z)] +
                               from[AT(x, y, z - 1)] + from[AT(x, y, z + 1)];
                to[AT(x, y, z)] = from[AT(x, y, z)] + rate * (around - 6 * from[AT(x, y, z)]);
            }
}

int main(int argc, char **argv)
{
    int nx = argc > 1 ? atoi(argv[1]) : 72, ny = nx - 8, nz = nx - 16;
    float *dye = calloc(nx * ny * nz, sizeof(float));
    float *next = calloc(nx * ny * nz, sizeof(float));
    if (!dye || !next)
        return 1;
    for (int z = 1; z < nz - 1; z++)
        for (int y = 1; y < ny - 1; y++)
            for (int x = 1; x < nx - 1; x++)
                dye[AT(x, y, z)] = (x / 8 + y / 8 + z / 8) % 2 ? 1.0f : 0.125f;
    for (int step = 0; step < 12; step++) {
        diffuse(next, dye, nx, ny, nz, 0.1f);
        float *old = dye;
        dye = next;
        next = old;
    }
    double total = 0;
    for (int i = 0; i < nx * ny * nz; i++)
        total += dye[i];
    printf("%.6f %.6f\n", total, dye[AT(nx / 2, ny / 2, nz / 2)]);
    free(dye);
    free(next);
    return 0;
}
