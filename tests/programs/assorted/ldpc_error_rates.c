/* Bit and frame error rates of a rate-1/2 quasi-cyclic LDPC code on an AWGN channel,
 * decoded by normalised min-sum, over a sweep of signal-to-noise ratios. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
#define LIFT            31
#define FRAMES          8
#else
#define LIFT            167
#define FRAMES          1100
#endif
#define VAR_DEG         3
#define CHK_DEG         6
#define N_BITS          (CHK_DEG * LIFT)
#define N_CHECKS        (VAR_DEG * LIFT)
#define N_EDGES         (N_CHECKS * CHK_DEG)
#define MAX_ITER        30
#define N_POINTS        5

typedef struct {
    uint16_t edge_bit[N_EDGES];
    uint16_t bit_edge[N_BITS][VAR_DEG];
} ldpc_code_t;

typedef struct {
    float   channel[N_BITS];
    float   to_check[N_EDGES];
    float   to_bit[N_EDGES];
    uint8_t hard[N_BITS];
} ldpc_dec_t;

typedef struct {
    uint32_t bit_errors;
    uint32_t frame_errors;
    uint32_t iterations;
    uint32_t histogram[MAX_ITER + 1];
} stats_t;

static uint64_t g_prng = 0x2545F4914F6CDD1Du;

static float prng_uniform(void)
{
    g_prng ^= g_prng >> 12;
    g_prng ^= g_prng << 25;
    g_prng ^= g_prng >> 27;
    return (float)(((g_prng * 2685821657736338717u) >> 40) + 1u) / 16777216.0f;
}

static float prng_gauss(void)
{
    float radius = sqrtf(-2.0f * logf(prng_uniform()));
    return radius * cosf(6.2831853f * prng_uniform());
}

static void ldpc_build(ldpc_code_t *code)
{
    for (int r = 0; r < VAR_DEG; r++) {
        for (int c = 0; c < CHK_DEG; c++) {
            int shift = ((r * r + 2 * r) * (c * c * c + 4 * c)) % LIFT;
            for (int k = 0; k < LIFT; k++) {
                int edge = (r * LIFT + k) * CHK_DEG + c;
                int bit  = c * LIFT + (k + shift) % LIFT;
                code->edge_bit[edge]   = (uint16_t)bit;
                code->bit_edge[bit][r] = (uint16_t)edge;
            }
        }
    }
}

static void check_update(const float *in, float *out)
{
    float min1 = 1e30f, min2 = 1e30f;
    int   where = 0, sign = 0;

    for (int k = 0; k < CHK_DEG; k++) {
        float mag = fabsf(in[k]);
        sign ^= in[k] < 0.0f;
        if (mag < min1) {
            min2  = min1;
            min1  = mag;
            where = k;
        } else if (mag < min2) {
            min2 = mag;
        }
    }
    for (int k = 0; k < CHK_DEG; k++) {
        float mag = 0.8f * (k == where ? min2 : min1);
        out[k] = (sign ^ (in[k] < 0.0f)) ? -mag : mag;
    }
}

static int parity_ok(const ldpc_code_t *code, const uint8_t *bits)
{
    for (int c = 0; c < N_CHECKS; c++) {
        uint8_t parity = 0;
        for (int k = 0; k < CHK_DEG; k++) {
            parity ^= bits[code->edge_bit[c * CHK_DEG + k]];
        }
        if (parity != 0) {
            return 0;
        }
    }
    return 1;
}

/* Returns the number of iterations used. */
static int ldpc_decode(const ldpc_code_t *code, ldpc_dec_t *dec)
{
    int iter = 0;

    for (int e = 0; e < N_EDGES; e++) {
        dec->to_check[e] = dec->channel[code->edge_bit[e]];
    }
    do {
        for (int c = 0; c < N_CHECKS; c++) {
            check_update(&dec->to_check[c * CHK_DEG], &dec->to_bit[c * CHK_DEG]);
        }
        for (int b = 0; b < N_BITS; b++) {
            const uint16_t *edges = code->bit_edge[b];
            float total = dec->channel[b];
            for (int k = 0; k < VAR_DEG; k++) {
                total += dec->to_bit[edges[k]];
            }
            for (int k = 0; k < VAR_DEG; k++) {
                dec->to_check[edges[k]] = total - dec->to_bit[edges[k]];
            }
            dec->hard[b] = total < 0.0f;
        }
    } while (++iter < MAX_ITER && !parity_ok(code, dec->hard));
    return iter;
}

int main(void)
{
    static ldpc_code_t code;
    static ldpc_dec_t  dec;
    uint32_t checksum = 0;

    ldpc_build(&code);
    for (int p = 0; p < N_POINTS; p++) {
        float   ebn0  = 1.0f + 0.4f * p;
        float   sigma = powf(10.0f, -ebn0 / 20.0f);
        stats_t st    = { 0 };

        for (int frame = 0; frame < FRAMES; frame++) {
            uint32_t errors = 0;
            /* The code is linear, so the all-zero codeword stands for any. */
            for (int b = 0; b < N_BITS; b++) {
                dec.channel[b] = 2.0f * (1.0f + sigma * prng_gauss()) / (sigma * sigma);
            }
            int used = ldpc_decode(&code, &dec);
            for (int b = 0; b < N_BITS; b++) {
                errors += dec.hard[b];
            }
            st.bit_errors   += errors;
            st.frame_errors += errors != 0;
            st.iterations   += used;
            st.histogram[used]++;
        }
        printf("%.1f dB  BER %.3e  FER %.4f  iterations %.2f\n", ebn0,
               (double)st.bit_errors / (FRAMES * N_BITS), (double)st.frame_errors / FRAMES,
               (double)st.iterations / FRAMES);
        checksum = checksum * 65599u + st.bit_errors * 257u + st.frame_errors;
        for (int i = 0; i <= MAX_ITER; i++) {
            checksum = checksum * 65599u + st.histogram[i];
        }
    }
    printf("checksum %08" PRIx32 "\n", checksum);
    return EXIT_SUCCESS;
}
