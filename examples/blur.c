/* Blurs a synthetic picture again and again. Plain serial C: Weft finds the parallel loops. */
#include <stdio.h>

#ifdef SMALL /* for a simulator */
enum { HEIGHT = 192, WIDTH = 256, PASSES = 4 };
#else
enum { HEIGHT = 720, WIDTH = 1280, PASSES = 100 };
#endif
enum { RADIUS = 2 };

static int picture[HEIGHT][WIDTH], blurred[HEIGHT][WIDTH];
static const int weight[2 * RADIUS + 1] = { 1, 4, 6, 4, 1 };

static void blur(int to[HEIGHT][WIDTH], int from[HEIGHT][WIDTH])
{
    for (int y = RADIUS; y < HEIGHT - RADIUS; y++) {
        for (int x = RADIUS; x < WIDTH - RADIUS; x++) {
            int sum = 0;
            for (int dy = -RADIUS; dy <= RADIUS; dy++)
                for (int dx = -RADIUS; dx <= RADIUS; dx++)
                    sum += weight[dy + RADIUS] * weight[dx + RADIUS] * from[y + dy][x + dx];
            to[y][x] = sum / 256;
        }
    }
}

int main(void)
{
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            picture[y][x] = (x * x + 3 * y * x) % 65536;

    for (int pass = 0; pass < PASSES; pass++) {
        blur(blurred, picture);
        blur(picture, blurred);
    }

    /* Each step needs the one before, so this loop stays serial, and the report says why. */
    unsigned checksum = 0;
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            checksum = (checksum ^ picture[y][x]) * 16777619U;
    printf("checksum %08x\n", checksum);
    return 0;
}
