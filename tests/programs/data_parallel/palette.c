/* Maps a picture to the nearest colours of a palette, and counts their uses. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    uint8_t r, g, b;
} Rgb;

static int nearest(Rgb p, const Rgb *pal, int n)
{
    int best = 0, bd = 1 << 30;
    for (int i = 0; i < n; i++) {
        int dr = p.r - pal[i].r, dg = p.g - pal[i].g, db = p.b - pal[i].b,
            d = dr * dr + dg * dg + db * db;
        if (d < bd) {
            bd = d;
            best = i;
        }
    }
    return best;
}

static void quantize(const Rgb *in, uint8_t *out, size_t n, const Rgb *pal, int colours,
                     unsigned *uses)
{
    while (n--) {
        int c = nearest(*in++, pal, colours);
        uses[c]++;
        *out++ = c;
    }
}

int main(void)
{
    int w = 480, h = 360;
    Rgb *im = malloc(w * h * sizeof *im), pal[64];
    uint8_t *out = malloc(w * h);
    unsigned uses[64] = { 0 };
    for (int i = 0; i < 64; i++)
        pal[i] = (Rgb){ rand(), rand(), rand() };
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            Rgb *p = &im[y * w + x];
            p->r = x * 255 / w;
            p->g = y * 255 / h;
            p->b = x ^ y;
        }
    quantize(im, out, w * h, pal, 64, uses);
    for (int i = 0; i < 64; i++)
        printf("%u ", uses[i]);
    printf("%d\n", out[1234]);
}
