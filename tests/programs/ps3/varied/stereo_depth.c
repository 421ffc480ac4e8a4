/* Disparity from two pictures, by the Hamming distance of census transforms. */
#include <stdint.h>
#include <stdio.h>
enum { W = 400, H = 240, RANGE = 24 };
static uint8_t left[H][W], right[H][W], depth[H][W];
static uint32_t cl[H][W], cr[H][W];
static void census(uint8_t in[H][W], uint32_t out[H][W])
{
    for (int y = 2; y < H - 2; y++)
        for (int x = 2; x < W - 2; x++) {
            uint32_t bits = 0;
            for (int dy = -2; dy <= 2; dy++)
                for (int dx = -2; dx <= 2; dx++)
                    bits = bits << 1 | (in[y + dy][x + dx] < in[y][x]);
            out[y][x] = bits;
        }
}
int main(void)
{
    for (unsigned y = 0; y < H; y++)
        for (unsigned x = 0; x < W; x++) {
            unsigned u = x + y / 16;
            left[y][x] = (x * x * 7919 + y * 104729 * x) >> 5;
            right[y][x] = (u * u * 7919 + y * 104729 * u) >> 5;
        }
    census(left, cl);
    census(right, cr);
    for (int y = 0; y < H; y++)
        for (int x = 0; x < W; x++) {
            int best = 99;
            for (int d = 0; d < RANGE && d <= x; d++) {
                int cost = __builtin_popcount(cl[y][x] ^ cr[y][x - d]);
                if (cost < best) {
                    best = cost;
                    depth[y][x] = d;
                }
            }
        }
    int histogram[RANGE] = { 0 };
    for (int y = 0; y < H; y++)
        for (int x = 0; x < W; x++)
            histogram[depth[y][x]]++;
    for (int d = 0; d < RANGE; d++)
        printf("%d ", histogram[d]);
    puts("");
}
