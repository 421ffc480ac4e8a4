/* GPS L1 C/A cold start: searches every satellite, Doppler bin and code phase
   in a noisy baseband capture using FFT correlation. */
#include <complex.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>

#ifdef SMALL
#define NFFT 1024
#define NUM_PRN 2
#define NUM_BINS 3
#define NUM_MS 1
#else
#define NFFT 4096 /* samples per millisecond */
#define NUM_PRN 24
#define NUM_BINS 41
#define NUM_MS 12
#endif
#define TWO_PI 6.283185307179586
#define BIN_HZ 250.0

typedef float complex cf32;
struct acq_result { int phase; double doppler, ratio; };

static const uint8_t g2_taps[24][2] = {
    {2, 6}, {3, 7}, {4, 8}, {5, 9}, {1, 9}, {2, 10}, {1, 8}, {2, 9}, {3, 10}, {2, 3}, {3, 4}, {5, 6},
    {6, 7}, {7, 8}, {8, 9}, {9, 10}, {1, 4}, {2, 5}, {3, 6}, {4, 7}, {5, 8}, {6, 9}, {1, 3}, {4, 6}};
static int8_t ca_code[NUM_PRN][1023];
static cf32 twiddle[NFFT / 2], capture[NUM_MS * NFFT], spectra[NUM_BINS][NUM_MS][NFFT];

static void gold_code(int prn, int8_t *chips)
{
    unsigned g1 = 0x3ff, g2 = 0x3ff;
    for (int i = 0; i < 1023; i++) {
        unsigned bit = (g1 >> 9) ^ (g2 >> (g2_taps[prn][0] - 1)) ^ (g2 >> (g2_taps[prn][1] - 1));
        chips[i] = bit & 1 ? -1 : 1;
        g1 = g1 << 1 | ((g1 >> 2 ^ g1 >> 9) & 1);
        g2 = g2 << 1 | ((g2 >> 1 ^ g2 >> 2 ^ g2 >> 5 ^ g2 >> 7 ^ g2 >> 8 ^ g2 >> 9) & 1);
    }
}

static void fft(cf32 *x)
{
    for (int i = 1, j = 0; i < NFFT; i++) {
        int bit = NFFT >> 1;
        for (; j & bit; bit >>= 1) j ^= bit;
        j |= bit;
        if (i < j) { cf32 t = x[i]; x[i] = x[j]; x[j] = t; }
    }
    for (int half = 1; half < NFFT; half *= 2)
        for (int base = 0; base < NFFT; base += 2 * half)
            for (int k = 0; k < half; k++) {
                cf32 t = twiddle[k * (NFFT / 2 / half)] * x[base + half + k];
                x[base + half + k] = x[base + k] - t;
                x[base + k] += t;
            }
}

static cf32 phasor(double cycles) { return (float)cos(TWO_PI * cycles) + I * (float)sin(TWO_PI * cycles); }
static double bin_hz(int bin) { return (bin - NUM_BINS / 2) * BIN_HZ; }

static void simulate_capture(void)
{
    uint32_t s = 1575420;
    for (int n = 0; n < NUM_MS * NFFT; n++) {
        s = s * 747796405u + 2891336453u;
        double radius = sqrt(-2 * log(((s >> 8) + 1.0) / 16777217.0));
        s = s * 747796405u + 2891336453u;
        capture[n] = (float)radius * phasor((s >> 8) / 16777216.0);
    }
    for (int prn = 1; prn < NUM_PRN; prn += 4) {
        int delay = prn * 617 % NFFT;
        double hz = bin_hz(prn * 5 % NUM_BINS) + 60;
        for (int n = 0; n < NUM_MS * NFFT; n++)
            capture[n] += 0.2f * ca_code[prn][(n + NFFT - delay) % NFFT * 1023 / NFFT] * phasor(hz * n / (NFFT * 1e3));
    }
}

static struct acq_result acquire(int prn)
{
    cf32 replica[NFFT], work[NFFT];
    struct acq_result r = {0};
    double total = 0, peak = 0;

    for (int n = 0; n < NFFT; n++) replica[n] = ca_code[prn][n * 1023 / NFFT];
    fft(replica);
    for (int bin = 0; bin < NUM_BINS; bin++) {
        float power[NFFT] = {0};
        for (int ms = 0; ms < NUM_MS; ms++) {
            /* Conjugating the product turns the forward FFT into an inverse. */
            for (int n = 0; n < NFFT; n++) work[n] = conjf(spectra[bin][ms][n]) * replica[n];
            fft(work);
            for (int n = 0; n < NFFT; n++)
                power[n] += crealf(work[n]) * crealf(work[n]) + cimagf(work[n]) * cimagf(work[n]);
        }
        for (int n = 0; n < NFFT; n++) {
            total += power[n];
            if (power[n] > peak) {
                peak = power[n];
                r.phase = n;
                r.doppler = bin_hz(bin);
            }
        }
    }
    r.ratio = peak * NUM_BINS * NFFT / total;
    return r;
}

int main(void)
{
    struct acq_result res[NUM_PRN];
    double check = 0;

    for (int k = 0; k < NFFT / 2; k++) twiddle[k] = phasor(-(double)k / NFFT);
    for (int prn = 0; prn < NUM_PRN; prn++) gold_code(prn, ca_code[prn]);
    simulate_capture();
    for (int bin = 0; bin < NUM_BINS; bin++)
        for (int ms = 0; ms < NUM_MS; ms++) {
            for (int n = 0; n < NFFT; n++)
                spectra[bin][ms][n] = capture[ms * NFFT + n] * phasor(-bin_hz(bin) * n / (NFFT * 1e3));
            fft(spectra[bin][ms]);
        }
    for (int prn = 0; prn < NUM_PRN; prn++) res[prn] = acquire(prn);

    for (int prn = 0; prn < NUM_PRN; prn++) {
        if (res[prn].ratio > 15)
            printf("PRN %2d: phase %4d, %+5.0f Hz, peak/mean %.1f\n", prn + 1, res[prn].phase, res[prn].doppler, res[prn].ratio);
        check += res[prn].ratio + res[prn].phase;
    }
    printf("checksum %.4f\n", check);
    return 0;
}
