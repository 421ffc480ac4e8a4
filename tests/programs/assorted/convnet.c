/* Inference in a small convolutional network, with tensors as records. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    int channels, height, width;
    float *data;
} Tensor;
#define AT(t, c, y, x) (t).data[((c) * (t).height + (y)) * (t).width + (x)]

static Tensor tensor(int channels, int height, int width)
{
    return (Tensor){ channels, height, width, calloc(channels * height * width, sizeof(float)) };
}

static float *weights(int count)
{
    float *w = malloc(count * sizeof *w);
    for (int i = 0; i < count; i++)
        w[i] = (rand() % 2001 - 1000) * 1e-4f;
    return w;
}

static Tensor convolve(Tensor in, const float *w, int filters)
{
    Tensor out = tensor(filters, in.height, in.width);
    for (int f = 0; f < filters; f++)
        for (int y = 0; y < in.height; y++)
            for (int x = 0; x < in.width; x++) {
                float sum = 0;
                for (int c = 0; c < in.channels; c++)
                    for (int ky = 0; ky < 3; ky++)
                        for (int kx = 0; kx < 3; kx++) {
                            int iy = y + ky - 1, ix = x + kx - 1;
                            if (iy >= 0 && iy < in.height && ix >= 0 && ix < in.width)
                                sum += AT(in, c, iy, ix) *
                                       w[((f * in.channels + c) * 3 + ky) * 3 + kx];
                        }
                AT(out, f, y, x) = sum > 0 ? sum : 0;
            }
    return out;
}

static Tensor pool(Tensor in)
{
    Tensor out = tensor(in.channels, in.height / 2, in.width / 2);
    for (int c = 0; c < out.channels; c++)
        for (int y = 0; y < out.height; y++)
            for (int x = 0; x < out.width; x++)
                AT(out, c, y, x) =
                    fmaxf(fmaxf(AT(in, c, 2 * y, 2 * x), AT(in, c, 2 * y, 2 * x + 1)),
                          fmaxf(AT(in, c, 2 * y + 1, 2 * x), AT(in, c, 2 * y + 1, 2 * x + 1)));
    return out;
}

int main(void)
{
    const int filters[] = { 3, 16, 32, 64 };
    float *w[3];
    for (int l = 0; l < 3; l++)
        w[l] = weights(filters[l] * filters[l + 1] * 9);
    for (int image = 0; image < 8; image++) {
        Tensor t = { 3, 128, 128, weights(3 * 128 * 128) };
        for (int l = 0; l < 3; l++) {
            Tensor features = convolve(t, w[l], filters[l + 1]);
            free(t.data);
            t = pool(features);
            free(features.data);
        }
        float total = 0;
        for (int i = 0; i < t.channels * t.height * t.width; i++)
            total += t.data[i];
        printf("%a\n", total);
        free(t.data);
    }
}
