/* Cleans a noisy colour picture: a median pass for hot pixels, then
 * non-local means. Reports PSNR after each stage. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef unsigned char u8;
typedef unsigned int u32;

#ifdef SMALL
#define W 40
#define H 30
#define SEARCH 3
#else
#define W 256
#define H 176
#define SEARCH 5
#endif
#define PATCH 2
#define SIGMA 18.0f

typedef struct { u8 r, g, b; } pixel;
typedef struct { int w, h; pixel **row; } image;

static image *image_new(int w, int h)
{
	image *im = malloc(sizeof(*im));
	if (!im || !(im->row = malloc(h * sizeof(pixel *))))
		exit(1);
	im->w = w;
	im->h = h;
	for (int y = 0; y < h; y++)
		if (!(im->row[y] = calloc(w, sizeof(pixel))))
			exit(1);
	return im;
}

static void image_free(image *im)
{
	for (int y = 0; y < im->h; y++)
		free(im->row[y]);
	free(im->row);
	free(im);
}

static inline int clampi(int v, int lo, int hi)
{
	return v < lo ? lo : v > hi ? hi : v;
}

static inline pixel at(const image *im, int x, int y)
{
	return im->row[clampi(y, 0, im->h - 1)][clampi(x, 0, im->w - 1)];
}

static inline int dist2(pixel a, pixel b)
{
	int r = a.r - b.r, g = a.g - b.g, bl = a.b - b.b;
	return r * r + g * g + bl * bl;
}

static u8 quant(float v)
{
	return (u8)clampi((int)lrintf(v), 0, 255);
}

static float frand(void)
{
	static u32 s = 12345;
	s = s * 1103515245u + 12345u;
	return (s >> 8) / 16777216.0f;
}

static float noise(void)
{
	float s = -1.5f;
	for (int i = 0; i < 3; i++)
		s += frand();
	return 2 * SIGMA * s;
}

static void paint(image *clean, image *noisy)
{
	for (int y = 0; y < clean->h; y++)
		for (int x = 0; x < clean->w; x++) {
			pixel p = { quant(80 + 90.0f * y / H), quant(150 + 20 * sinf(x * .05f)), 220 };
			if (hypotf(x - W * .7f, y - H * .25f) < H * .13f)
				p = (pixel){ 240, 215, 90 };
			if (y > H * (.6f + .1f * sinf(x * .04f)))
				p = (x / 12 + y / 7) & 1 ? (pixel){ 50, 120, 45 } : (pixel){ 130, 105, 60 };
			clean->row[y][x] = p;
			p.r = quant(p.r + noise());
			p.g = quant(p.g + noise());
			p.b = quant(p.b + noise());
			noisy->row[y][x] = frand() < .004f ? (pixel){ 255, 0, 255 } : p;
		}
}

/* replace outliers with the vector median of their 3x3 window */
static int despeckle(const image *src, image *dst)
{
	int fixed = 0;
	for (int y = 0; y < src->h; y++)
		for (int x = 0; x < src->w; x++) {
			pixel win[9];
			int best = 0, lowest = 1 << 30;
			for (int i = 0; i < 9; i++)
				win[i] = at(src, x + i % 3 - 1, y + i / 3 - 1);
			for (int i = 0; i < 9; i++) {
				int cost = 0;
				for (int j = 0; j < 9; j++)
					cost += dist2(win[i], win[j]);
				if (cost < lowest)
					lowest = cost, best = i;
			}
			int hot = dist2(win[4], win[best]) > 130 * 130;
			dst->row[y][x] = win[hot ? best : 4];
			fixed += hot;
		}
	return fixed;
}

static float patch_distance(const image *im, int ax, int ay, int bx, int by)
{
	int sum = 0;
	for (int j = -PATCH; j <= PATCH; j++)
		for (int i = -PATCH; i <= PATCH; i++)
			sum += dist2(at(im, ax + i, ay + j), at(im, bx + i, by + j));
	return sum / (3.0f * (2 * PATCH + 1) * (2 * PATCH + 1));
}

static void nlmeans(const image *src, image *dst, float h)
{
	for (int y = 0; y < src->h; y++)
		for (int x = 0; x < src->w; x++) {
			float r = 0, g = 0, b = 0, total = 0;
			for (int v = y - SEARCH; v <= y + SEARCH; v++)
				for (int u = x - SEARCH; u <= x + SEARCH; u++) {
					float d = patch_distance(src, x, y, u, v) - 2 * SIGMA * SIGMA;
					float wt = expf(-fmaxf(d, 0) / (h * h));
					pixel p = at(src, u, v);
					r += wt * p.r;
					g += wt * p.g;
					b += wt * p.b;
					total += wt;
				}
			dst->row[y][x] = (pixel){ quant(r / total), quant(g / total), quant(b / total) };
		}
}

static double psnr(const image *a, const image *b)
{
	long long err = 0;
	for (int y = 0; y < a->h; y++)
		for (int x = 0; x < a->w; x++)
			err += dist2(a->row[y][x], b->row[y][x]);
	return 10 * log10(255.0 * 255 * 3 * a->w * a->h / err);
}

int main(void)
{
	image *clean = image_new(W, H), *noisy = image_new(W, H);
	image *mid = image_new(W, H), *out = image_new(W, H);
	u32 sum = 5381;

	paint(clean, noisy);
	printf("hot pixels %d\n", despeckle(noisy, mid));
	nlmeans(mid, out, .7f * SIGMA);
	printf("psnr %.3f -> %.3f -> %.3f dB\n", psnr(clean, noisy), psnr(clean, mid), psnr(clean, out));
	for (int y = 0; y < H; y++)
		for (int x = 0; x < W; x++) {
			pixel p = out->row[y][x];
			sum = sum * 33 + (p.r << 16 | p.g << 8 | p.b);
		}
	printf("checksum %08x\n", sum);
	image_free(clean);
	image_free(noisy);
	image_free(mid);
	image_free(out);
	return 0;
}
