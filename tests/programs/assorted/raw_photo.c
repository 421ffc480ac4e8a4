// Develops raw camera frames: demosaicing, a colour matrix and local histogram equalization.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
#define WIDTH 64
#define HEIGHT 48
#define TILE 16
#define FRAMES 2
#else
#define WIDTH 1920
#define HEIGHT 1280
#define TILE 128
#define FRAMES 12
#endif
#define TILES_X (WIDTH / TILE)
#define TILES_Y (HEIGHT / TILE)

static uint16_t raw[HEIGHT][WIDTH];
static uint8_t rgb[HEIGHT][WIDTH][3];
static uint8_t tone[TILES_Y][TILES_X][256];

static const int colour_matrix[3][3] = { { 420, -120, -44 },
                                         { -60, 380, -64 },
                                         { -10, -130, 396 } };

static int limit(int v, int highest)
{
    if (v < 0)
        return 0;
    return v > highest ? highest : v;
}

static void expose(int frame)
{
    for (unsigned y = 0; y < HEIGHT; y++)
        for (unsigned x = 0; x < WIDTH; x++) {
            unsigned grain = (x * 7919 + y * 104729 + frame) * 2654435761u >> 26;
            raw[y][x] = ((x + 9 * frame) * y / 64 % 2048 + (x & 1) * 300 + grain) & 4095;
        }
}

static void demosaic(void)
{
    for (int y = 1; y < HEIGHT - 1; y++) {
        for (int x = 1; x < WIDTH - 1; x++) {
            int across = (raw[y][x - 1] + raw[y][x + 1]) / 2,
                along = (raw[y - 1][x] + raw[y + 1][x]) / 2;
            int sensor[3];
            if ((x ^ y) & 1) {
                sensor[0] = y & 1 ? along : across;
                sensor[1] = raw[y][x];
                sensor[2] = y & 1 ? across : along;
            } else {
                int corners = (raw[y - 1][x - 1] + raw[y - 1][x + 1] + raw[y + 1][x - 1] +
                               raw[y + 1][x + 1]) /
                              4;
                int flat_row =
                    abs(raw[y][x - 1] - raw[y][x + 1]) < abs(raw[y - 1][x] - raw[y + 1][x]);
                sensor[0] = y & 1 ? corners : raw[y][x];
                sensor[1] = flat_row ? across : along;
                sensor[2] = y & 1 ? raw[y][x] : corners;
            }
            for (int c = 0; c < 3; c++) {
                const int *m = colour_matrix[c];
                rgb[y][x][c] =
                    limit((m[0] * sensor[0] + m[1] * sensor[1] + m[2] * sensor[2]) / 4096, 255);
            }
        }
    }
}

static void tone_curve(int ty, int tx, uint8_t *curve)
{
    int histogram[256] = { 0 }, ceiling = TILE * TILE / 64, excess = 0, below = 0;
    for (int y = ty * TILE; y < (ty + 1) * TILE; y++)
        for (int x = tx * TILE; x < (tx + 1) * TILE; x++)
            histogram[(77 * rgb[y][x][0] + 150 * rgb[y][x][1] + 29 * rgb[y][x][2]) >> 8]++;
    for (int v = 0; v < 256; v++)
        if (histogram[v] > ceiling) {
            excess += histogram[v] - ceiling;
            histogram[v] = ceiling;
        }
    for (int v = 0; v < 256; v++) {
        below += histogram[v];
        curve[v] = 255 * (below + excess * (v + 1) / 256) / (TILE * TILE);
    }
}

static void equalize(void)
{
    for (int ty = 0; ty < TILES_Y; ty++)
        for (int tx = 0; tx < TILES_X; tx++)
            tone_curve(ty, tx, tone[ty][tx]);
    for (int y = 0; y < HEIGHT; y++) {
        int py = limit(y - TILE / 2, HEIGHT - TILE - 1), ty = py / TILE, fy = py % TILE;
        for (int x = 0; x < WIDTH; x++) {
            int px = limit(x - TILE / 2, WIDTH - TILE - 1), tx = px / TILE, fx = px % TILE;
            for (int c = 0; c < 3; c++) {
                int v = rgb[y][x][c];
                int top = tone[ty][tx][v] * (TILE - fx) + tone[ty][tx + 1][v] * fx;
                int bottom = tone[ty + 1][tx][v] * (TILE - fx) + tone[ty + 1][tx + 1][v] * fx;
                rgb[y][x][c] = (top * (TILE - fy) + bottom * fy) / (TILE * TILE);
            }
        }
    }
}

int main(void)
{
    for (int frame = 0; frame < FRAMES; frame++) {
        uint64_t check = 0;
        expose(frame);
        demosaic();
        equalize();
        for (int y = 0; y < HEIGHT; y++)
            for (int x = 0; x < WIDTH; x++)
                check += (uint64_t)(rgb[y][x][0] | rgb[y][x][1] << 8 | rgb[y][x][2] << 16) *
                         (x + 3 * y + 1);
        printf("frame %d: %016llx\n", frame, (unsigned long long)check);
    }
    return 0;
}
