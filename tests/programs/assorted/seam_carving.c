// Narrows a colour picture by removing its vertical seams of least energy, one at a time.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    unsigned char r, g, b;
} Pixel;

typedef struct {
    int width, height, stride;
    Pixel *data;
} Image;

#define AT(image, x, y) ((image)->data[(y) * (image)->stride + (x)])

static int clamp(int v, int low, int high)
{
    return v < low ? low : v > high ? high : v;
}

static int contrast(Pixel a, Pixel b)
{
    int r = a.r - b.r, g = a.g - b.g, bl = a.b - b.b;
    return r * r + g * g + bl * bl;
}

static void compute_energy(const Image *image, int **energy)
{
    for (int y = 0; y < image->height; ++y) {
        for (int x = 0; x < image->width; ++x) {
            int left = clamp(x - 1, 0, image->width - 1), right = clamp(x + 1, 0, image->width - 1);
            int up = clamp(y - 1, 0, image->height - 1), down = clamp(y + 1, 0, image->height - 1);
            energy[y][x] = contrast(AT(image, left, y), AT(image, right, y)) +
                           contrast(AT(image, x, up), AT(image, x, down));
        }
    }
}

static void accumulate(int **energy, int **cost, int width, int height)
{
    memcpy(cost[0], energy[0], width * sizeof(int));
    for (int y = 1; y < height; ++y) {
        for (int x = 0; x < width; ++x) {
            int best = cost[y - 1][x];
            if (x > 0 && cost[y - 1][x - 1] < best)
                best = cost[y - 1][x - 1];
            if (x < width - 1 && cost[y - 1][x + 1] < best)
                best = cost[y - 1][x + 1];
            cost[y][x] = energy[y][x] + best;
        }
    }
}

static int trace_seam(int **cost, int width, int height, int *seam)
{
    int from = 0, to = width - 1;
    for (int y = height - 1; y >= 0; --y) {
        int best = from;
        for (int x = from + 1; x <= to; ++x)
            if (cost[y][x] < cost[y][best])
                best = x;
        seam[y] = best;
        from = clamp(best - 1, 0, width - 1);
        to = clamp(best + 1, 0, width - 1);
    }
    return cost[height - 1][seam[height - 1]];
}

static void remove_seam(Image *image, const int *seam)
{
    for (int y = 0; y < image->height; ++y)
        for (int x = seam[y]; x < image->width - 1; ++x)
            AT(image, x, y) = AT(image, x + 1, y);
    image->width--;
}

static int **new_table(int width, int height)
{
    int **rows = malloc(height * sizeof *rows);
    for (int y = 0; y < height; ++y)
        rows[y] = malloc(width * sizeof **rows);
    return rows;
}

int main(void)
{
#ifdef SMALL
    const int width = 64, height = 40, seams = 8;
#else
    const int width = 960, height = 600, seams = 120;
#endif
    Image image = { width, height, width, malloc(sizeof(Pixel) * width * height) };
    int **energy = new_table(width, height), **cost = new_table(width, height);
    int *seam = malloc(height * sizeof *seam);
    for (int y = 0; y < height; ++y)
        for (int x = 0; x < width; ++x) {
            AT(&image, x, y).r = (x * x + y * y) / 97 % 256;
            AT(&image, x, y).g = (x ^ y) * 3 % 200;
            AT(&image, x, y).b = (x / 23 + y / 17) % 2 ? 220 : x * y % 61;
        }
    long removed = 0;
    for (int i = 0; i < seams; ++i) {
        compute_energy(&image, energy);
        accumulate(energy, cost, image.width, image.height);
        removed += trace_seam(cost, image.width, image.height, seam);
        remove_seam(&image, seam);
    }
    unsigned long hash = 5381;
    for (int y = 0; y < height; ++y) {
        for (int x = 0; x < image.width; ++x)
            hash = hash * 33 +
                   (AT(&image, x, y).r << 16 | AT(&image, x, y).g << 8 | AT(&image, x, y).b);
        free(energy[y]);
        free(cost[y]);
    }
    printf("%dx%d, energy removed %ld, hash %lx\n", image.width, image.height, removed, hash);
    free(energy);
    free(cost);
    free(seam);
    free(image.data);
    return 0;
}
