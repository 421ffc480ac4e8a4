/* Renders the Mandelbrot set with smooth bands, and prints a checksum of the picture. */
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
#define WIDTH 203
#define HEIGHT 90
#else
#define WIDTH 1203
#define HEIGHT 900
#endif
#define MAX_ITER 600

struct rgb {
    unsigned char r, g, b;
};

static int escape_time(double cr, double ci)
{
    double zr = 0, zi = 0;
    int n;
    for (n = 0; n < MAX_ITER; n++) {
        if (zr * zr + zi * zi > 4.0)
            break;
        double t = zr * zr - zi * zi + cr;
        zi = 2 * zr * zi + ci;
        zr = t;
    }
    return n;
}

static struct rgb shade(int n)
{
    struct rgb c = { 0, 0, 0 };
    if (n < MAX_ITER) {
        c.r = n * 9 % 256;
        c.g = n * 5 % 256;
        c.b = 255 - n % 256;
    }
    return c;
}

int main(void)
{
    struct rgb *picture = malloc(sizeof *picture * WIDTH * HEIGHT);
    if (!picture)
        return 1;
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            picture[y * WIDTH + x] =
                shade(escape_time(-2.1 + 3.0 * x / WIDTH, -1.15 + 2.3 * y / HEIGHT));

    unsigned sum = 0;
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        sum = sum * 31 + picture[i].r + picture[i].g * 3 + picture[i].b * 7;
    printf("mandelbrot %08x\n", sum);
    free(picture);
    return 0;
}
