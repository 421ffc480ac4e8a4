/* Sweeps whose ends are special, at widths on both sides of the border's own. */
#include "common.h"

enum { ROWS = 40, MOST = 256 };

static int from[ROWS * MOST], to[ROWS * MOST];

static void clamped(int width, int radius)
{
    for (int y = 0; y < ROWS; y++) /* parallel */
        for (int x = 0; x < width; x++) {
            int sum = 0;
            for (int dx = -radius; dx <= radius; dx++) {
                int at = x + dx;
                if (at < 0)
                    at = 0;
                if (at >= width)
                    at = width - 1;
                sum += from[y * width + at] * (dx + 9);
            }
            to[y * width + x] += sum;
        }
}

static void windowed(int width, int radius)
{
    for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < width; x++) {
            int sum = 0;
            for (int at = x - radius; at <= x + radius; at++)
                if (at >= 0 && at < width)
                    sum = sum * 3 % 1021 + from[y * width + at];
            for (int at = x - 1; at < x + 2; at++) {
                if (at >= width)
                    break;
                sum += from[y * width + (at < 0 ? 0 : at)] * at;
            }
            to[y * width + x] += sum;
        }
}

static void skipped(int width, int taps)
{
    for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < width; x++)
            for (int k = 0; k < taps; k++) {
                int at = x + k - taps / 2;
                if (at < 0 || at > width - 1)
                    continue;
                to[y * width + x] ^= from[y * width + at] + k;
            }
}

static void wrapped(size_t width)
{
    for (size_t y = 0; y < ROWS; y++) /* parallel */
        for (size_t x = 0; x < width; x++) {
            const int *row = from + y * width;
            to[y * width + x] += row[(x + width - 1) % width] - 3 * row[(x + 1) % width] +
                                 (x == 0 || x == width - 1 ? 7 : row[x - 1] & row[x + 1]);
        }
}

static void masked(void)
{
    for (int y = 0; y < ROWS; y++) /* parallel */
        for (int x = 0; x < MOST; x++)
            to[y * MOST + x] += from[y * MOST + ((x - 2) & (MOST - 1))] + (x - 3) % MOST;
}

static void streamed(int rows)
{
    static const int dy[3] = { 0, 1, -1 };
    for (int y = 0; y < rows; y++) /* parallel */
        for (int x = 0; x < MOST / 4; x++)
            for (int k = 0; k < 3; k++)
                to[((y + dy[k] + rows) % rows * (MOST / 4) + x) * 3 + k] += from[y * MOST + x] / (k + 1);
}

int main(void)
{
    static const int widths[] = { 0, 1, 2, 3, 5, 64, 67, 255 };
    for (int i = 0; i < ROWS * MOST; i++)
        from[i] = (int)(i * 2654435761U >> 22);
    for (int i = 0; i < 8; i++)
        for (int reach = 0; reach < 5; reach++) {
            clamped(size(widths[i]), size(reach));
            windowed(size(widths[i]), size(reach - 1));
            skipped(size(widths[i]), size(reach));
            wrapped(size(widths[i]));
            masked();
            streamed(size(ROWS - reach));
            show("sweep", to, sizeof to);
        }
    return 0;
}
