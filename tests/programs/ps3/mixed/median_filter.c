/* Removes speckles with a 3x3 median. */
#include <stdio.h>
#include <stdlib.h>
#define ORDER(a, b)                                                                                \
    if (v[a] > v[b]) {                                                                             \
        unsigned char t = v[a];                                                                    \
        v[a] = v[b];                                                                               \
        v[b] = t;                                                                                  \
    }
static void median(unsigned char **in, unsigned char **out, int w, int h)
{
    for (int y = 1; y + 1 < h; y++)
        for (int x = 1; x + 1 < w; x++) {
            unsigned char v[9];
            for (int k = 0; k < 9; k++)
                v[k] = in[y + k / 3 - 1][x + k % 3 - 1];
            ORDER(1, 2)
            ORDER(4, 5) ORDER(7, 8) ORDER(0, 1) ORDER(3, 4) ORDER(6, 7) ORDER(1, 2) ORDER(4, 5)
                ORDER(7, 8) ORDER(0, 3) ORDER(5, 8) ORDER(4, 7) ORDER(3, 6) ORDER(1, 4) ORDER(2, 5)
                    ORDER(4, 7) ORDER(4, 2) ORDER(6, 4) ORDER(4, 2) out[y][x] = v[4];
        }
}
static unsigned char **picture(int w, int h)
{
    unsigned char **rows = malloc(h * sizeof *rows);
    for (int y = 0; y < h; y++)
        rows[y] = calloc(w, 1);
    return rows;
}
int main(void)
{
    int w = 640, h = 480;
    unsigned char **a = picture(w, h), **b = picture(w, h);
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++)
            a[y][x] = (unsigned)(x * y + x) * 2654435761u >> 24;
    for (int i = 0; i < 2; i++) {
        median(a, b, w, h);
        median(b, a, w, h);
    }
    unsigned long sum = 0;
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++)
            sum += a[y][x] * (x & 3);
    printf("%lu\n", sum);
}
