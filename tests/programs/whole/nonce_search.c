/* Proof of work: hashes a header with each nonce, by SHA-256's compression function with other
 * constants, and keeps the least digest. */
#include <stdint.h>
#include <stdio.h>

#ifdef SMALL
#define NONCES 3001
#else
#define NONCES 3000001
#endif
#define ROR(x, n) ((x) >> (n) | (x) << (32 - (n)))

static uint32_t round_key[64];

static void compress(uint32_t state[8], const uint32_t block[16])
{
    uint32_t w[64];
    for (int t = 0; t < 16; t++)
        w[t] = block[t];
    for (int t = 16; t < 64; t++) {
        uint32_t s0 = ROR(w[t - 15], 7) ^ ROR(w[t - 15], 18) ^ w[t - 15] >> 3;
        uint32_t s1 = ROR(w[t - 2], 17) ^ ROR(w[t - 2], 19) ^ w[t - 2] >> 10;
        w[t] = w[t - 16] + s0 + w[t - 7] + s1;
    }
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
    uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
    for (int t = 0; t < 64; t++) {
        uint32_t t1 =
            h + (ROR(e, 6) ^ ROR(e, 11) ^ ROR(e, 25)) + ((e & f) ^ (~e & g)) + round_key[t] + w[t];
        uint32_t t2 = (ROR(a, 2) ^ ROR(a, 13) ^ ROR(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
        h = g, g = f, f = e, e = d + t1, d = c, c = b, b = a, a = t1 + t2;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
    state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

int main(void)
{
    for (uint32_t t = 0; t < 64; t++)
        round_key[t] = (t + 1) * 0x9e3779b9u;
    uint32_t least = UINT32_MAX, winner = 0, shares = 0;
    for (uint32_t nonce = 0; nonce < NONCES; nonce++) {
        uint32_t block[16] = { 0x77656674, nonce, 0x80000000 }, state[8];
        block[15] = 64;
        for (int i = 0; i < 8; i++)
            state[i] = round_key[i] ^ 0x5bd1e995;
        compress(state, block);
        shares += state[0] >> 24 == 0;
        if (state[0] < least) {
            least = state[0];
            winner = nonce;
        }
    }
    printf("nonce_search %u %08x %u\n", winner, least, shares);
    return 0;
}
