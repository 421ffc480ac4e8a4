/* Rotates a picture with bilinear filtering, and equalizes its histogram. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int width, height;
    unsigned char *pixels;
} Image;

static Image *image_create(int width, int height)
{
    Image *image = malloc(sizeof(Image));
    image->width = width;
    image->height = height;
    image->pixels = calloc(width * height, 1);
    return image;
}

static int get_pixel(const Image *image, int x, int y)
{
    if (x < 0 || y < 0 || x >= image->width || y >= image->height)
        return 0;
    return image->pixels[y * image->width + x];
}

/* The sine and cosine have 12 fractional bits. */
static void rotate(Image *dst, const Image *src, int sine, int cosine)
{
    int cx = src->width / 2, cy = src->height / 2;
    for (int y = 0; y < dst->height; y++) {
        for (int x = 0; x < dst->width; x++) {
            int u = (x - cx) * cosine + (y - cy) * sine + cx * 4096;
            int v = (y - cy) * cosine - (x - cx) * sine + cy * 4096;
            int ix = u >> 12, iy = v >> 12, fx = u >> 4 & 255, fy = v >> 4 & 255;
            int top = get_pixel(src, ix, iy) * (256 - fx) + get_pixel(src, ix + 1, iy) * fx;
            int low = get_pixel(src, ix, iy + 1) * (256 - fx) + get_pixel(src, ix + 1, iy + 1) * fx;
            dst->pixels[y * dst->width + x] = (top * (256 - fy) + low * fy) >> 16;
        }
    }
}

static void equalize(Image *image)
{
    int histogram[256], total = image->width * image->height, below = 0;
    unsigned char table[256];
    memset(histogram, 0, sizeof histogram);
    for (int i = 0; i < total; i++)
        histogram[image->pixels[i]]++;
    for (int level = 0; level < 256; level++) {
        below += histogram[level];
        table[level] = below * 255 / total;
    }
    for (int i = 0; i < total; i++)
        image->pixels[i] = table[image->pixels[i]];
}

int main(void)
{
    Image *a = image_create(800, 600), *b = image_create(800, 600);
    for (int y = 0; y < a->height; y++)
        for (int x = 0; x < a->width; x++)
            a->pixels[y * a->width + x] = (x * x + y * y) / 97 % 128 + (x ^ y) % 64;
    for (int turn = 0; turn < 4; turn++) {
        rotate(b, a, 711, 4034);
        equalize(b);
        Image *swap = a;
        a = b;
        b = swap;
    }
    unsigned long sum = 0;
    for (int i = 0; i < a->width * a->height; i++)
        sum += a->pixels[i];
    printf("%lu\n", sum);
    return 0;
}
