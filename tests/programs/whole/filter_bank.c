/* Audio: a long FIR filter, then a bank of resonators that each measure one band's energy. */
#include <math.h>
#include <stdio.h>

#ifdef SMALL
#define SAMPLES 5003
#else
#define SAMPLES 2000003
#endif
#define TAPS 255
#define BANDS 48

static float input[SAMPLES], filtered[SAMPLES], taps[TAPS], energy[BANDS];

static void fir(float *out, const float *in, size_t n, const float *h, size_t length)
{
    for (size_t i = 0; i < n; i++) {
        float acc = 0.0f;
        for (size_t k = 0; k < length; k++)
            if (i >= k)
                acc += h[k] * in[i - k];
        out[i] = acc;
    }
}

static float band_energy(const float *in, size_t n, float feedback, float damping)
{
    float y1 = 0, y2 = 0, sum = 0;
    while (n--) {
        float y = *in++ + feedback * y1 - damping * y2;
        y2 = y1;
        y1 = y;
        sum += y * y;
    }
    return sum;
}

int main(void)
{
    for (int i = 0; i < SAMPLES; i++)
        input[i] = (float)(i * 7919u % 2003) / 1001 - 1 + (i % 100 < 50 ? 0.5f : -0.5f);
    for (int k = 0; k < TAPS; k++) {
        double t = k - TAPS / 2 + 1e-9;
        taps[k] = sin(0.6 * t) / (M_PI * t) * (0.54 - 0.46 * cos(2 * M_PI * k / (TAPS - 1)));
    }
    fir(filtered, input, SAMPLES, taps, TAPS);
    for (int b = 0; b < BANDS; b++)
        energy[b] = band_energy(filtered, SAMPLES, 1.98f * cosf(0.012f * (b + 1)), 0.9801f);
    for (int b = 0; b < BANDS; b += 8)
        printf("filter_bank %d %a\n", b, energy[b]);
    return 0;
}
