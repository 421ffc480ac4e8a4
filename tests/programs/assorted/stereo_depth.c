// Disparity of a stereo pair by census transform, Hamming costs and semi-global matching.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
static int width = 64, height = 32, levels = 16;
#else
static int width = 960, height = 540, levels = 64;
#endif
static const int small_jump = 6, large_jump = 40;

static uint8_t texture(int x, int y)
{
    uint32_t h = (uint32_t)(x / 2) * 73856093u ^ (uint32_t)(y / 2) * 19349663u;
    return (uint8_t)((h * 2654435761u >> 25) + (x + y) % 64);
}

static void census(const uint8_t *image, uint32_t *out)
{
    for (int y = 2; y < height - 2; y++)
        for (int x = 2; x < width - 2; x++) {
            uint32_t bits = 0;
            for (int dy = -2; dy <= 2; dy++)
                for (int dx = -2; dx <= 2; dx++)
                    bits = bits << 1 | (image[(y + dy) * width + x + dx] < image[y * width + x]);
            out[y * width + x] = bits;
        }
}

static void match_costs(const uint32_t *left, const uint32_t *right, uint8_t *cost)
{
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            for (int d = 0; d < levels; d++)
                *cost++ = d <= x
                              ? __builtin_popcount(left[y * width + x] ^ right[y * width + x - d])
                              : 24;
}

static inline int min(int a, int b)
{
    return a < b ? a : b;
}

/* Adds the path costs along one line of `count` pixels that lie `stride` apart. */
static void aggregate_line(const uint8_t *cost, uint16_t *total, int first, int stride, int count)
{
    uint16_t previous[130], current[128];
    int lowest = 0;
    for (int d = 1; d <= levels; d++)
        previous[d] = 0;
    previous[0] = previous[levels + 1] = 10000;
    for (int i = 0; i < count; i++) {
        size_t at = (size_t)(first + i * stride) * levels;
        int next_lowest = 10000;
        for (int d = 0; d < levels; d++) {
            int step = min(previous[d], previous[d + 2]) + small_jump;
            current[d] =
                cost[at + d] + min(min(previous[d + 1], step), lowest + large_jump) - lowest;
            next_lowest = min(next_lowest, current[d]);
        }
        for (int d = 0; d < levels; d++) {
            total[at + d] += current[d];
            previous[d + 1] = current[d];
        }
        lowest = next_lowest;
    }
}

static void pick_winners(const uint16_t *total, uint8_t *disparity)
{
    for (int p = 0; p < width * height; p++) {
        const uint16_t *t = total + (size_t)p * levels;
        int best = 0;
        for (int d = 1; d < levels; d++)
            if (t[d] < t[best])
                best = d;
        disparity[p] = best;
    }
}

int main(void)
{
    size_t pixels = (size_t)width * height;
    uint8_t *left = malloc(pixels), *right = malloc(pixels), *disparity = malloc(pixels);
    uint32_t *left_bits = calloc(pixels, 4), *right_bits = calloc(pixels, 4);
    uint8_t *cost = malloc(pixels * levels);
    uint16_t *total = calloc(pixels * levels, sizeof *total);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            int near = abs(x - width / 2) < width / 5 && abs(y - height / 2) < height / 4;
            left[y * width + x] = texture(x, y);
            right[y * width + x] = texture(x + (near ? levels / 2 : 2 + y * 8 / height), y);
        }
    census(left, left_bits);
    census(right, right_bits);
    match_costs(left_bits, right_bits, cost);
    for (int y = 0; y < height; y++) {
        aggregate_line(cost, total, y * width, 1, width);
        aggregate_line(cost, total, y * width + width - 1, -1, width);
    }
    for (int x = 0; x < width; x++) {
        aggregate_line(cost, total, x, width, height);
        aggregate_line(cost, total, (height - 1) * width + x, -width, height);
    }
    pick_winners(total, disparity);

    uint32_t hash = 2166136261u;
    long sum = 0;
    for (size_t p = 0; p < pixels; p++) {
        hash = (hash ^ disparity[p]) * 16777619u;
        sum += disparity[p];
    }
    printf("disparity sum %ld, hash %08x\n", sum, hash);
    free(left);
    free(right);
    free(disparity);
    free(left_bits);
    free(right_bits);
    free(cost);
    free(total);
    return 0;
}
