/* Loops over arrays that begin and end at inaccessible pages, or that follow pointers which are null
 * for some iterations: a lane that is not running must touch nothing. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE = 4096, ROOM = 16 * PAGE };

struct particle {
    float x, y, z, charge;
    int alive;
};

static char *fenced(void)
{
    char *pages =
        mmap(NULL, ROOM + 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages, PAGE, PROT_NONE) ||
        mprotect(pages + PAGE + ROOM, PAGE, PROT_NONE))
        exit(1);
#pragma weft serial
    for (int i = 0; i < ROOM; i++)
        pages[PAGE + i] = (char)(i % 4 == 3 ? 63 : i * 37 >> 3);
    return pages + PAGE;
}

static void grey(uint8_t *out, const uint8_t *rgb, int n)
{
    for (int i = 0; i < n; i++)
        out[i] = (rgb[3 * i] + 2 * rgb[3 * i + 1] + rgb[3 * i + 2]) / 4;
}

static void smooth(float *out, const float *in, int n)
{
    for (int i = 0; i < n; i++)
        out[i] = (i > 0 ? in[i - 1] : 0) + in[n - 1 - i] + (i + 1 < n ? in[i + 1] : 0);
}

static void row_sums(float *out, const float *rows, int n, int length)
{
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int k = 0; k < length && sum < 1e9f; k++)
            sum += rows[i * length + k];
        for (int k = 0; k < length; k++)
            sum -= 0.5f * rows[i * length + k];
        out[i] = sum;
    }
}

/* Only the first `present` particles exist. */
static void push(struct particle *p, int n, int present, const int *divisor)
{
    for (int i = 0; i < n; i++)
        for (int step = 0; step < n % 11; step++)
            if (i < present && step != i % 3) {
                p[i].x += p[i].charge * p[i].y;
                p[i].alive /= *divisor;
            }
}

static int follow(int *const *pointers, int n)
{
    int sum = 0;
    for (int i = 0; i < n; i++)
        if (pointers[i])
            sum += 1000 / (pointers[i][0] & 7 | 1) + (pointers[i][1] & 1) + (pointers[i][2] & 1);
    return sum;
}

int main(int argc, char **argv)
{
    char *in = fenced(), *out = fenced();
    int *pointers[200], three = 3;
    unsigned digest = 0;
    for (int n = argc; n < 200; n += n / 8 + 1) {
        for (int at_end = 0; at_end < 2; at_end++) {
#define PLACE(room, bytes) ((void *)(room + (at_end ? ROOM - (bytes) : 0)))
            smooth(PLACE(out, 4 * n), PLACE(in, 4 * n), n);
            row_sums(PLACE(out, 4 * n), PLACE(in, 4 * n * (n % 41)), n, n % 41);
            push(PLACE(in, sizeof(struct particle) * (n / 3)), n, n / 3, n / 3 ? &three : NULL);
            grey(PLACE(out, n), PLACE(in, 3 * n), n);
            for (int i = 0; i < n; i++)
                pointers[i] = i % 3 ? NULL : PLACE(in, 12 + 4 * i);
            digest += follow(pointers, n);
#pragma weft serial
            for (int i = 0; i < 4 * n; i++)
                digest = digest * 31 + ((char *)PLACE(out, 4 * n))[i];
        }
    }
    printf("%08x\n", digest);
    return 0;
}
