/* Converts frames of planar YUV 4:2:0 to packed RGB. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct frame {
    int width, height;
    uint8_t *y, *u, *v;
};

static uint8_t clip(int value)
{
    return value < 0 ? 0 : value > 255 ? 255 : value;
}

static void draw(struct frame *frame, int time)
{
    int w = frame->width, h = frame->height;
    for (int row = 0; row < h; row++)
        for (int column = 0; column < w; column++)
            frame->y[row * w + column] = (row * 3 + column * 5 + time * 7) ^ (row >> 2);
    for (int i = 0; i < w * h / 4; i++) {
        frame->u[i] = i * 3 + time;
        frame->v[i] = (i >> 3) - time;
    }
}

static void to_rgb(const struct frame *frame, uint8_t *rgb)
{
    for (int row = 0; row < frame->height; row++) {
        uint8_t *out = rgb + row * frame->width * 3;
        for (int column = 0; column < frame->width; column++) {
            int chroma = row / 2 * (frame->width / 2) + column / 2;
            int c = frame->y[row * frame->width + column] - 16;
            int d = frame->u[chroma] - 128, e = frame->v[chroma] - 128;
            *out++ = clip((298 * c + 409 * e + 128) >> 8);
            *out++ = clip((298 * c - 100 * d - 208 * e + 128) >> 8);
            *out++ = clip((298 * c + 516 * d + 128) >> 8);
        }
    }
}

int main(void)
{
    struct frame frame = { .width = 640, .height = 360 };
    size_t pixels = (size_t)frame.width * frame.height;
    frame.y = malloc(pixels);
    frame.u = malloc(pixels / 4);
    frame.v = malloc(pixels / 4);
    uint8_t *rgb = malloc(pixels * 3);
    if (!frame.y || !frame.u || !frame.v || !rgb)
        return 1;
    uint32_t sum = 0;
    for (int time = 0; time < 8; time++) {
        draw(&frame, time);
        to_rgb(&frame, rgb);
        for (size_t i = 0; i < pixels * 3; i++)
            sum += rgb[i];
    }
    printf("%u\n", sum);
    free(frame.y);
    free(frame.u);
    free(frame.v);
    free(rgb);
    return 0;
}
