/* Coarse-to-fine Horn-Schunck optical flow between two synthetic frames. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
#define WIDTH 48
#define HEIGHT 32
#define SWEEPS 8
#else
#define WIDTH 800
#define HEIGHT 600
#define SWEEPS 100
#endif
#define LEVELS 4

typedef struct { int w, h; float *px; } Image;

static Image image_new(int w, int h) {
    Image im = { w, h, calloc((size_t)w * h, sizeof(float)) };
    if (!im.px) exit(1);
    return im;
}

static float at(const Image *im, int x, int y) {
    if (x < 0) x = 0;
    if (y < 0) y = 0;
    if (x >= im->w) x = im->w - 1;
    if (y >= im->h) y = im->h - 1;
    return im->px[y * im->w + x];
}

static float sample(const Image *im, float x, float y) {
    int ix = (int)floorf(x), iy = (int)floorf(y);
    float a = x - ix, b = y - iy;
    return (1 - b) * ((1 - a) * at(im, ix, iy) + a * at(im, ix + 1, iy)) +
           b * ((1 - a) * at(im, ix, iy + 1) + a * at(im, ix + 1, iy + 1));
}

static Image resize(const Image *src, int w, int h, float gain) {
    Image dst = image_new(w, h);
    float s = (float)src->w / w;
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++)
            dst.px[y * w + x] = gain * sample(src, (x + 0.5f) * s - 0.5f, (y + 0.5f) * s - 0.5f);
    return dst;
}

static float texture(float x, float y) {
    return 128 + 40 * sinf(0.071f * x + 0.03f * y) + 35 * cosf(0.09f * y - 0.02f * x) +
           20 * sinf(0.23f * x) * sinf(0.19f * y);
}
static float true_u(int y) { return 3.0f * sinf(y * 0.01f); }
static float true_v(int x) { return 2.0f * cosf(x * 0.008f); }

static void refine(const Image *a, const Image *b, Image *u, Image *v) {
    int w = a->w, h = a->h;
    Image gx = image_new(w, h), gy = image_new(w, h), gt = image_new(w, h);
    Image nu = image_new(w, h), nv = image_new(w, h);
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            int i = y * w + x;
            gx.px[i] = 0.5f * (at(a, x + 1, y) - at(a, x - 1, y));
            gy.px[i] = 0.5f * (at(a, x, y + 1) - at(a, x, y - 1));
            gt.px[i] = sample(b, x + u->px[i], y + v->px[i]) - a->px[i] -
                       gx.px[i] * u->px[i] - gy.px[i] * v->px[i];
        }
    for (int it = 0; it < SWEEPS; it++) {
        for (int y = 0; y < h; y++)
            for (int x = 0; x < w; x++) {
                int i = y * w + x;
                float mu = 0.25f * (at(u, x - 1, y) + at(u, x + 1, y) + at(u, x, y - 1) + at(u, x, y + 1));
                float mv = 0.25f * (at(v, x - 1, y) + at(v, x + 1, y) + at(v, x, y - 1) + at(v, x, y + 1));
                float ix = gx.px[i], iy = gy.px[i];
                float r = (ix * mu + iy * mv + gt.px[i]) / (100.0f + ix * ix + iy * iy);
                nu.px[i] = mu - ix * r;
                nv.px[i] = mv - iy * r;
            }
        Image t = *u; *u = nu; nu = t;
        t = *v; *v = nv; nv = t;
    }
    free(gx.px); free(gy.px); free(gt.px); free(nu.px); free(nv.px);
}

int main(void) {
    Image first[LEVELS], second[LEVELS];
    first[0] = image_new(WIDTH, HEIGHT);
    second[0] = image_new(WIDTH, HEIGHT);
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            first[0].px[y * WIDTH + x] = texture(x + true_u(y), y + true_v(x));
            second[0].px[y * WIDTH + x] = texture(x, y);
        }
    for (int l = 1; l < LEVELS; l++) {
        first[l] = resize(&first[l - 1], WIDTH >> l, HEIGHT >> l, 1);
        second[l] = resize(&second[l - 1], WIDTH >> l, HEIGHT >> l, 1);
    }
    Image u = image_new(1, 1), v = image_new(1, 1);
    for (int l = LEVELS - 1; l >= 0; l--) {
        Image bu = resize(&u, first[l].w, first[l].h, 2), bv = resize(&v, first[l].w, first[l].h, 2);
        free(u.px); free(v.px);
        u = bu; v = bv;
        for (int warp = 0; warp < 2; warp++) refine(&first[l], &second[l], &u, &v);
        free(first[l].px); free(second[l].px);
    }
    double error = 0, check = 0;
    int outliers = 0;
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            float e = hypotf(at(&u, x, y) - true_u(y), at(&v, x, y) - true_v(x));
            error += e;
            outliers += e > 0.5f;
            check += at(&u, x, y) + 2 * at(&v, x, y);
        }
    printf("mean endpoint error %.5f px\noutliers %d\n", error / (WIDTH * HEIGHT), outliers);
    printf("checksum %.3f\n", check);
    free(u.px); free(v.px);
    return 0;
}
