/* Blur, median and edge detection on a grey image, with coordinates clamped at the borders. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
#define PASSES 1
#define SIDE 151
#else
#define PASSES 8
#define SIDE 1501
#endif

typedef struct {
    int width, height;
    unsigned char *pixels;
} Image;

static Image image_new(int width, int height)
{
    Image image = { width, height, malloc((size_t)width * height) };
    if (!image.pixels)
        exit(1);
    return image;
}

static int pixel(const Image *image, int x, int y)
{
    if (x < 0)
        x = 0;
    if (x >= image->width)
        x = image->width - 1;
    y = y < 0 ? 0 : y >= image->height ? image->height - 1 : y;
    return image->pixels[y * image->width + x];
}

static void blur(Image *out, const Image *in)
{
    static const int taps[5] = { 1, 4, 6, 4, 1 };
    for (int y = 0; y < in->height; y++)
        for (int x = 0; x < in->width; x++) {
            int sum = 0;
            for (int dy = -2; dy <= 2; dy++)
                for (int dx = -2; dx <= 2; dx++)
                    sum += taps[dy + 2] * taps[dx + 2] * pixel(in, x + dx, y + dy);
            out->pixels[y * in->width + x] = (sum + 128) / 256;
        }
}

static void median(Image *out, const Image *in)
{
    for (int y = 0; y < in->height; y++)
        for (int x = 0; x < in->width; x++) {
            int window[9], n = 0;
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++)
                    window[n++] = pixel(in, x + dx, y + dy);
            for (int i = 0; i < 5; i++)
                for (int j = i + 1; j < 9; j++)
                    if (window[j] < window[i]) {
                        int t = window[i];
                        window[i] = window[j];
                        window[j] = t;
                    }
            out->pixels[y * in->width + x] = window[4];
        }
}

static void edges(Image *out, const Image *in)
{
    for (int y = 0; y < in->height; y++)
        for (int x = 0; x < in->width; x++) {
            int gx = pixel(in, x + 1, y - 1) + 2 * pixel(in, x + 1, y) + pixel(in, x + 1, y + 1) -
                     pixel(in, x - 1, y - 1) - 2 * pixel(in, x - 1, y) - pixel(in, x - 1, y + 1);
            int gy = pixel(in, x - 1, y + 1) + 2 * pixel(in, x, y + 1) + pixel(in, x + 1, y + 1) -
                     pixel(in, x - 1, y - 1) - 2 * pixel(in, x, y - 1) - pixel(in, x + 1, y - 1);
            int strength = (int)sqrt(gx * gx + gy * gy) + pixel(in, x, y) / 2;
            out->pixels[y * in->width + x] = strength > 255 ? 255 : strength;
        }
}

int main(int argc, char **argv)
{
    int side = argc > 1 ? atoi(argv[1]) : SIDE;
    Image a = image_new(side, side), b = image_new(side, side), c = image_new(side, side);
    for (int i = 0; i < side * side; i++)
        a.pixels[i] = (i * 2654435761u >> 26) + (i % side / 16 ^ i / side / 16) % 8 * 24;
    for (int pass = 0; pass < PASSES; pass++) {
        median(&b, &a);
        blur(&c, &b);
        edges(&a, &c);
    }
    unsigned long sum = 0;
    for (int i = 0; i < side * side; i++)
        sum += a.pixels[i] * (i % 1021 + 1ul);
    printf("image_filters %lu\n", sum);
    free(a.pixels);
    free(b.pixels);
    free(c.pixels);
    return 0;
}
