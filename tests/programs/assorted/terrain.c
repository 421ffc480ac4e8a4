/* A height map from octaves of gradient noise, and the shading of its slopes. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define SIZE 1200

static int permutation[512];
static double height[SIZE][SIZE];
static unsigned char shade[SIZE][SIZE];

static double fade(double t)
{
    return t * t * t * (t * (t * 6 - 15) + 10);
}

static double mix(double a, double b, double t)
{
    return a + t * (b - a);
}

static double slope(int hash, double x, double y)
{
    switch (hash & 3) {
    case 0:
        return x + y;
    case 1:
        return y - x;
    case 2:
        return x - y;
    default:
        return -x - y;
    }
}

static double noise(double x, double y)
{
    int cx = (int)floor(x) & 255, cy = (int)floor(y) & 255;
    x -= floor(x);
    y -= floor(y);
    int a = permutation[cx] + cy, b = permutation[cx + 1] + cy;
    return mix(
        mix(slope(permutation[a], x, y), slope(permutation[b], x - 1, y), fade(x)),
        mix(slope(permutation[a + 1], x, y - 1), slope(permutation[b + 1], x - 1, y - 1), fade(x)),
        fade(y));
}

int main(void)
{
    for (int i = 0; i < 256; i++)
        permutation[i] = permutation[i + 256] = rand() % 256;
    for (int y = 0; y < SIZE; y++)
        for (int x = 0; x < SIZE; x++) {
            double sum = 0, amplitude = 1, frequency = 0.004;
            for (int octave = 0; octave < 8; octave++) {
                sum += amplitude * noise(x * frequency, y * frequency);
                amplitude *= 0.5;
                frequency *= 2;
            }
            height[y][x] = sum;
        }
    long total = 0;
    for (int y = 1; y < SIZE - 1; y++)
        for (int x = 1; x < SIZE - 1; x++) {
            double dx = 50 * (height[y][x + 1] - height[y][x - 1]),
                   dy = 50 * (height[y + 1][x] - height[y - 1][x]);
            shade[y][x] = (unsigned char)(127 + 73 * (dx + dy + 1) / sqrt(dx * dx + dy * dy + 1));
            total += shade[y][x];
        }
    printf("%ld %d\n", total, shade[SIZE / 2][SIZE / 3]);
}
