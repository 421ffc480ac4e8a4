// Resamples a recording to 16 kHz with a windowed sinc and tracks its pitch by the YIN method.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define PI 3.14159265358979323846
#define IN_RATE 44100
#define OUT_RATE 16000
#define HALF_TAPS 16
#define WINDOW 512
#define MAX_LAG 320
#define HOP 160
#ifdef SMALL
#define IN_SAMPLES 5000
#else
#define IN_SAMPLES (IN_RATE * 12)
#endif

static float difference[MAX_LAG];

static void synthesize(short *pcm, long n)
{
    double phase = 0;
    unsigned hiss = 1;
    for (long i = 0; i < n; i++) {
        phase += (140.0 + 20.0 * (i / 9000 % 9)) / IN_RATE;
        if (phase >= 1)
            phase -= 1;
        hiss = hiss * 69069u + 1;
        pcm[i] = (short)(16000 * (phase - 0.5) + (int)(hiss >> 22) - 512);
    }
}

static double sinc(double x)
{
    return x == 0 ? 1 : sin(PI * x) / (PI * x);
}

static long resample(const short *in, long n, float *out)
{
    const double ratio = (double)OUT_RATE / IN_RATE;
    long count = (long)(n * ratio);
    for (long i = 0; i < count; i++) {
        double position = i / ratio, sum = 0;
        long centre = (long)position;
        for (long j = centre - HALF_TAPS + 1; j <= centre + HALF_TAPS; j++) {
            if (j < 0 || j >= n)
                continue;
            double t = (j - position) / HALF_TAPS;
            sum += in[j] * ratio * sinc((j - position) * ratio) * (1 - t * t) * (1 - t * t);
        }
        out[i] = (float)(sum / 32768);
    }
    return count;
}

static float frame_pitch(const float *frame)
{
    int lag, j;
    float running = 0;
    for (lag = 0; lag < MAX_LAG; lag++) {
        difference[lag] = 0;
        for (j = 0; j < WINDOW; j++) {
            float delta = frame[j] - frame[j + lag];
            difference[lag] += delta * delta;
        }
    }
    difference[0] = 1;
    for (lag = 1; lag < MAX_LAG; lag++) {
        running += difference[lag];
        difference[lag] *= lag / running;
    }
    for (lag = 2; lag < MAX_LAG - 1; lag++)
        if (difference[lag] < 0.15f && difference[lag] <= difference[lag + 1])
            break;
    if (lag == MAX_LAG - 1)
        return 0;
    float before = difference[lag - 1], at = difference[lag], after = difference[lag + 1];
    return OUT_RATE / (lag + (before - after) / (2 * (before - 2 * at + after)));
}

int main(void)
{
    short *pcm = malloc(IN_SAMPLES * sizeof(short));
    float *audio = malloc(IN_SAMPLES * sizeof(float));
    float *pitch = malloc((IN_SAMPLES / HOP + 1) * sizeof(float));
    synthesize(pcm, IN_SAMPLES);
    long length = resample(pcm, IN_SAMPLES, audio);

    int frames = 0, voiced = 0;
    for (long start = 0; start + WINDOW + MAX_LAG <= length; start += HOP)
        pitch[frames++] = frame_pitch(audio + start);

    double sum = 0;
    for (int f = 0; f < frames; f++)
        if (pitch[f] > 0) {
            sum += pitch[f];
            voiced++;
        }
    printf("%d of %d frames voiced, pitch sum %a\n", voiced, frames, sum);
    free(pcm);
    free(audio);
    free(pitch);
    return 0;
}
