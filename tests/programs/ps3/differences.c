/* Sums of absolute differences, at every alignment and at the most that a lane can hold. */
#include "checksum.h"

enum { WIDTH = 83, HEIGHT = 140, PLACES = 64 };

static unsigned char a[HEIGHT * WIDTH], b[HEIGHT * WIDTH], white[4096 + PLACES], black[4096];
static int sums[PLACES][4];

static int block(const unsigned char *p, const unsigned char *q, int rows)
{
    int sum = 0;
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < 16; x++)
            sum += abs(p[y * WIDTH + x] - q[y * WIDTH + x]);
    return sum;
}

static int line(const unsigned char *p, const unsigned char *q, int bytes)
{
    int sum = 0;
    for (int x = 0; x < bytes; x++)
        sum += abs(p[x] - q[x]);
    return sum;
}

int main(void)
{
    for (int i = 0; i < HEIGHT * WIDTH; i++) {
        a[i] = (unsigned char)(noise(i) >> 7);
        b[i] = (unsigned char)(noise(i) >> 17);
    }
    memset(white, 255, sizeof white);
    black[unknown(4095)] = 1;
    for (int i = 0; i < PLACES; i++) {
        sums[i][0] = block(a + i, b + 2 * i, 16);
        sums[i][1] = block(a + 3 * i, b, 7);
        sums[i][2] = line(white + i, black, 2048);
        sums[i][3] = line(white + i, black, 4096);
    }
    show("sums", sums, sizeof sums);
    return 0;
}
