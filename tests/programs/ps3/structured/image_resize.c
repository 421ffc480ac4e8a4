/* Scales an RGB image with bilinear weights, then sharpens it. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct image {
    int width, height, channels;
    uint8_t *pixels;
};

static struct image *image_new(int width, int height, int channels)
{
    struct image *image = malloc(sizeof *image);
    image->width = width;
    image->height = height;
    image->channels = channels;
    image->pixels = calloc((size_t)width * height, channels);
    return image;
}

static inline uint8_t *pixel(const struct image *image, int x, int y)
{
    return image->pixels + (y * image->width + x) * image->channels;
}

static uint8_t saturate(int value)
{
    return value < 0 ? 0 : value > 255 ? 255 : value;
}

static void resize(const struct image *from, struct image *to)
{
    int step_x = ((from->width - 1) << 16) / to->width;
    int step_y = ((from->height - 1) << 16) / to->height;
    for (int y = 0; y < to->height; y++)
        for (int x = 0; x < to->width; x++) {
            int sx = x * step_x >> 16, sy = y * step_y >> 16;
            int fx = x * step_x >> 8 & 255, fy = y * step_y >> 8 & 255;
            for (int c = 0; c < to->channels; c++) {
                int top = pixel(from, sx, sy)[c] * (256 - fx) + pixel(from, sx + 1, sy)[c] * fx;
                int bottom =
                    pixel(from, sx, sy + 1)[c] * (256 - fx) + pixel(from, sx + 1, sy + 1)[c] * fx;
                pixel(to, x, y)[c] = (top * (256 - fy) + bottom * fy) >> 16;
            }
        }
}

static void sharpen(const struct image *from, struct image *to)
{
    for (int y = 1; y < from->height - 1; y++)
        for (int x = 1; x < from->width - 1; x++)
            for (int c = 0; c < from->channels; c++)
                pixel(to, x, y)[c] = saturate(5 * pixel(from, x, y)[c] - pixel(from, x - 1, y)[c] -
                                              pixel(from, x + 1, y)[c] - pixel(from, x, y - 1)[c] -
                                              pixel(from, x, y + 1)[c]);
}

int main(void)
{
    struct image *small = image_new(400, 300, 3);
    struct image *large = image_new(1024, 768, 3), *sharp = image_new(1024, 768, 3);
    for (int y = 0; y < small->height; y++)
        for (int x = 0; x < small->width; x++)
            for (int c = 0; c < 3; c++)
                pixel(small, x, y)[c] = (x * (c + 1)) ^ (y * 3);
    resize(small, large);
    sharpen(large, sharp);
    unsigned long sum = 0;
    for (int i = 0; i < sharp->width * sharp->height * sharp->channels; i++)
        sum += sharp->pixels[i] * (i & 15);
    printf("%lu\n", sum);
    return 0;
}
