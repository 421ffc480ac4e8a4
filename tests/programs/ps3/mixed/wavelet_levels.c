/* Three levels of an integer wavelet transform, with a transposition between the passes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static void lift_rows(short *a, int size, int pitch)
{
    short line[1024];
    for (int y = 0; y < size; y++) {
        short *row = a + y * pitch;
        for (int x = 0; x < size / 2; x++) {
            int d = row[2 * x + 1] - row[2 * x];
            line[x] = row[2 * x] + (d >> 1);
            line[size / 2 + x] = d;
        }
        memcpy(row, line, size * sizeof *row);
    }
}
static void transpose(short *to, const short *from, int size, int pitch)
{
    for (int y = 0; y < size; y++)
        for (int x = 0; x < size; x++)
            to[x * pitch + y] = from[y * pitch + x];
}
int main(void)
{
    int n = 1024, large = 0;
    short *a = malloc(n * n * sizeof *a), *b = malloc(n * n * sizeof *b);
    for (int i = 0; i < n * n; i++)
        a[i] = (i % n * 3 + i / n * 5 + (i * 7 & 15)) & 255;
    for (int size = n; size >= n / 4; size /= 2) {
        lift_rows(a, size, n);
        transpose(b, a, size, n);
        lift_rows(b, size, n);
        transpose(a, b, size, n);
    }
    for (int i = 0; i < n * n; i++)
        large += abs(a[i]) > 8;
    printf("%d\n", large);
}
