/* A spectrogram: a windowed radix-2 FFT of each frame. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#define SIZE 256
#define FRAMES 1200
static float tw_re[SIZE / 2], tw_im[SIZE / 2], window[SIZE];
static void fft(float *re, float *im, int n)
{
    for (int i = 1, j = 0; i < n; i++) {
        int bit = n >> 1;
        for (; j & bit; bit >>= 1)
            j ^= bit;
        j ^= bit;
        if (i < j) {
            float t = re[i];
            re[i] = re[j];
            re[j] = t;
            t = im[i];
            im[i] = im[j];
            im[j] = t;
        }
    }
    for (int len = 2; len <= n; len <<= 1)
        for (int i = 0; i < n; i += len)
            for (int k = 0; k < len / 2; k++) {
                float c = tw_re[k * (n / len)], s = tw_im[k * (n / len)];
                int a = i + k, b = a + len / 2;
                float xr = re[b] * c - im[b] * s, xi = re[b] * s + im[b] * c;
                re[b] = re[a] - xr;
                im[b] = im[a] - xi;
                re[a] += xr;
                im[a] += xi;
            }
}
int main(void)
{
    short *pcm = malloc((FRAMES + 1) * SIZE / 2 * sizeof *pcm);
    float(*power)[SIZE / 2] = malloc(FRAMES * sizeof *power);
    for (int i = 0; i < SIZE / 2; i++) {
        tw_re[i] = cos(2 * M_PI * i / SIZE);
        tw_im[i] = -sin(2 * M_PI * i / SIZE);
    }
    for (int i = 0; i < SIZE; i++)
        window[i] = 0.5 - 0.5 * cos(2 * M_PI * i / SIZE);
    for (unsigned i = 0; i < (FRAMES + 1) * SIZE / 2; i++)
        pcm[i] = (short)(i * i * 31 >> 7);
    for (int f = 0; f < FRAMES; f++) {
        float re[SIZE], im[SIZE];
        for (int i = 0; i < SIZE; i++) {
            re[i] = pcm[f * SIZE / 2 + i] * window[i];
            im[i] = 0;
        }
        fft(re, im, SIZE);
        for (int i = 0; i < SIZE / 2; i++)
            power[f][i] = re[i] * re[i] + im[i] * im[i];
    }
    double total = 0;
    for (int f = 0; f < FRAMES; f++)
        total += power[f][f % (SIZE / 2)];
    printf("%a\n", total);
}
