/* Bilinear demosaicing of a camera's raw frames, with white balance. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
typedef struct {
    uint8_t r, g, b;
} Pixel;
static uint8_t balance(int v, int gain)
{
    v = v * gain >> 10;
    return v > 255 ? 255 : v;
}
static void demosaic(const uint16_t *raw, Pixel *out, int w, int h, int red_gain)
{
    for (int y = 1; y < h - 1; y++)
        for (int x = 1; x < w - 1; x++) {
            const uint16_t *p = raw + y * w + x;
            int cross = (p[-1] + p[1] + p[-w] + p[w]) / 4,
                diag = (p[-w - 1] + p[-w + 1] + p[w - 1] + p[w + 1]) / 4;
            int hor = (p[-1] + p[1]) / 2, ver = (p[-w] + p[w]) / 2, r, g, b;
            switch ((y & 1) * 2 + (x & 1)) {
            case 0:
                r = *p;
                g = cross;
                b = diag;
                break;
            case 1:
                r = hor;
                g = *p;
                b = ver;
                break;
            case 2:
                r = ver;
                g = *p;
                b = hor;
                break;
            default:
                r = diag;
                g = cross;
                b = *p;
            }
            out[y * w + x] = (Pixel){ balance(r, red_gain), balance(g, 256), balance(b, 300) };
        }
}
int main(void)
{
    int w = 1024, h = 600;
    uint16_t *raw = malloc(w * h * sizeof *raw);
    Pixel *out = calloc(w * h, sizeof *out);
    for (int i = 0; i < w * h; i++)
        raw[i] = (i * 2654435761u >> 22) & 1023;
    unsigned long sum = 0;
    for (int f = 0; f < 6; f++) {
        demosaic(raw, out, w, h, 280 + f);
        for (int i = 0; i < w * h; i++)
            sum += out[i].r + 2 * out[i].g + 3 * out[i].b;
    }
    printf("%lu\n", sum);
}
