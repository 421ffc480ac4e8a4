/* Turns a picture by several angles, with bilinear sampling in fixed point. */
#include <stdio.h>

#define W 512
#define H 384

static unsigned char picture[H][W], turned[H][W];

static int sample(int fx, int fy)
{
    int x = fx >> 16, y = fy >> 16;
    if (x < 0 || y < 0 || x >= W - 1 || y >= H - 1)
        return 0;
    int a = fx >> 8 & 255, b = fy >> 8 & 255;
    int top = picture[y][x] * (256 - a) + picture[y][x + 1] * a;
    int bottom = picture[y + 1][x] * (256 - a) + picture[y + 1][x + 1] * a;
    return (top * (256 - b) + bottom * b) >> 16;
}

static void turn(int sine, int cosine)
{
    for (int y = 0; y < H; y++)
        for (int x = 0; x < W; x++) {
            int dx = x - W / 2, dy = y - H / 2;
            turned[y][x] = sample(dx * cosine - dy * sine + (W / 2 << 16),
                                  dx * sine + dy * cosine + (H / 2 << 16));
        }
}

int main(void)
{
    static const int sines[] = { 5712, 16962, 32768, 46341, 56756, 64540 };
    static const int cosines[] = { 65287, 63303, 56756, 46341, 32768, 11380 };
    for (int y = 0; y < H; y++)
        for (int x = 0; x < W; x++)
            picture[y][x] = (x ^ y) + (x * y >> 6);
    for (int angle = 0; angle < 6; angle++) {
        turn(sines[angle], cosines[angle]);
        unsigned sum = 0;
        for (int y = 0; y < H; y++)
            for (int x = 0; x < W; x++)
                sum += turned[y][x] * (x + 1);
        printf("%u\n", sum);
    }
    return 0;
}
