/* Blurs a synthetic picture again and again. Plain serial C: Weft finds the parallel loops. */
#include <stdio.h>

#ifdef SMALL /* for a simulator */
enum { HEIGHT = 240, WIDTH = 320, PASSES = 8 };
#else
enum { HEIGHT = 720, WIDTH = 1280, PASSES = 1000 };
#endif

static unsigned char picture[HEIGHT][WIDTH], blurred[HEIGHT][WIDTH];

static void blur(unsigned char to[HEIGHT][WIDTH], unsigned char from[HEIGHT][WIDTH])
{
    for (int y = 1; y < HEIGHT - 1; y++) {
        for (int x = 1; x < WIDTH - 1; x++) {
            int above = from[y - 1][x - 1] + 2 * from[y - 1][x] + from[y - 1][x + 1];
            int level = from[y][x - 1] + 2 * from[y][x] + from[y][x + 1];
            int below = from[y + 1][x - 1] + 2 * from[y + 1][x] + from[y + 1][x + 1];
            to[y][x] = (above + 2 * level + below + 8) / 16;
        }
    }
}

int main(void)
{
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            picture[y][x] = x ^ y;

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
