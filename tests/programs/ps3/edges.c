/* Loops whose footprints, taken generously, reach past their arrays into pages that cannot be read. */
#include "checksum.h"
#include <sys/mman.h>

enum { PAGE = 4096, WIDTH = 512, HEIGHT = 48 };

static unsigned char *fenced(size_t bytes)
{
    unsigned char *all = mmap(NULL, bytes + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(all + PAGE, bytes, PROT_READ | PROT_WRITE);
    return all + PAGE;
}

static void blur(unsigned char *restrict out, const unsigned char *restrict in, int w, int h)
{
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            int sum = 0;
            for (int dy = -2; dy <= 2; dy++)
                for (int dx = -2; dx <= 2; dx++)
                    if (y + dy >= 0 && y + dy < h && x + dx >= 0 && x + dx < w)
                        sum += in[(y + dy) * w + x + dx];
            out[y * w + x] = (unsigned char)(sum / 25);
        }
}

/* The corners of a cross's bounding box are never read. */
static void cross(unsigned char *restrict out, const unsigned char *restrict in)
{
    for (int y = 1; y < HEIGHT - 1; y++)
        for (int x = 0; x < WIDTH; x++)
            out[y * WIDTH + x] = (unsigned char)(in[(y - 1) * WIDTH + x] + in[y * WIDTH + x - 40] +
                                                 in[y * WIDTH + x + 40] + in[(y + 1) * WIDTH + x]);
}

static void optional(unsigned char *restrict out, const unsigned char *restrict in, int n, int valid)
{
    for (int i = 0; i < n; i++)
        out[i] = (unsigned char)(out[i] * 3 + (noise(i) % 2 && i < valid ? in[i] : 1));
}

int main(void)
{
    unsigned char *a = fenced(WIDTH * HEIGHT), *b = fenced(WIDTH * HEIGHT), *page = fenced(PAGE);
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        a[i] = (unsigned char)(noise(i) >> 9);
    memset(page, 7, PAGE);
    blur(b, a, unknown(WIDTH), unknown(HEIGHT));
    cross(a, b);
    optional(b, page, unknown(2 * PAGE), unknown(PAGE));
    optional(a, unknown(0) ? b : NULL, unknown(2 * PAGE), unknown(0));
    show("a", a, WIDTH * HEIGHT);
    show("b", b, WIDTH * HEIGHT);
    return 0;
}
