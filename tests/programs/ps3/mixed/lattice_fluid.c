/* A lattice Boltzmann fluid with nine directions, on a torus. */
#include <stdio.h>
#include <string.h>
#define W 128
#define H 96
static const int ex[9] = { 0, 1, 0, -1, 0, 1, -1, -1, 1 }, ey[9] = { 0, 0, 1, 0, -1, 1, 1, -1, -1 };
static const double weight[9] = { 4. / 9,  1. / 9,  1. / 9,  1. / 9, 1. / 9,
                                  1. / 36, 1. / 36, 1. / 36, 1. / 36 };
static double f[H][W][9], g[H][W][9];
int main(void)
{
    for (int y = 0; y < H; y++)
        for (int x = 0; x < W; x++)
            for (int k = 0; k < 9; k++)
                f[y][x][k] = weight[k] * (1 + (x * y % 13) * 0.01);
    for (int step = 0; step < 12; step++) {
        for (int y = 0; y < H; y++)
            for (int x = 0; x < W; x++) {
                double in[9], rho = 0, ux = 0, uy = 0;
                for (int k = 0; k < 9; k++) {
                    in[k] = f[(y - ey[k] + H) % H][(x - ex[k] + W) % W][k];
                    rho += in[k];
                    ux += in[k] * ex[k];
                    uy += in[k] * ey[k];
                }
                ux /= rho;
                uy /= rho;
                for (int k = 0; k < 9; k++) {
                    double eu = ex[k] * ux + ey[k] * uy;
                    g[y][x][k] =
                        in[k] +
                        1.2 * (weight[k] * rho *
                                   (1 + 3 * eu + 4.5 * eu * eu - 1.5 * (ux * ux + uy * uy)) -
                               in[k]);
                }
            }
        memcpy(f, g, sizeof f);
    }
    printf("%a\n", f[40][50][3]);
}
