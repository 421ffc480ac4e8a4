/* Toy ring-LWE election: encrypts each ballot, adds the ciphertexts by
   precinct and decrypts only the totals. Not for real use. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef SMALL
#define DEGREE 64
#define VOTERS 24
#else
#define DEGREE 1024
#define VOTERS 18000
#endif
#define Q 998244353u
#define PLAIN_MOD 4096u
#define DELTA (Q / PLAIN_MOD)
#define PRECINCTS 8
#define CANDIDATES 5

typedef struct { uint32_t c[DEGREE]; } poly;
typedef struct { poly u, v; } ciphertext;

static uint32_t zetas[DEGREE], inv_zetas[DEGREE];

static uint32_t addq(uint32_t a, uint32_t b) { return a + b >= Q ? a + b - Q : a + b; }
static uint32_t subq(uint32_t a, uint32_t b) { return a >= b ? a - b : a + Q - b; }
static uint32_t mulq(uint32_t a, uint32_t b) { return (uint32_t)((uint64_t)a * b % Q); }

static uint32_t powq(uint32_t base, uint32_t e) {
  uint32_t r = 1;
  for (; e; e >>= 1, base = mulq(base, base))
    if (e & 1) r = mulq(r, base);
  return r;
}

static uint64_t prf(uint64_t nonce, uint64_t counter) {
  uint64_t z = (nonce << 20 | counter) * 0x9e3779b97f4a7c15u + 77;
  z = (z ^ z >> 33) * 0xff51afd7ed558ccdu;
  z = (z ^ z >> 33) * 0xc4ceb9fe1a85ec53u;
  return z ^ z >> 33;
}

static void ntt(poly *p) {
  unsigned k = 1;
  for (unsigned len = DEGREE / 2; len > 0; len >>= 1)
    for (unsigned start = 0; start < DEGREE; start += 2 * len) {
      uint32_t z = zetas[k++];
      for (unsigned j = start; j < start + len; j++) {
        uint32_t t = mulq(z, p->c[j + len]);
        p->c[j + len] = subq(p->c[j], t);
        p->c[j] = addq(p->c[j], t);
      }
    }
}

static void inverse_ntt(poly *p) {
  for (unsigned len = 1; len < DEGREE; len <<= 1)
    for (unsigned start = 0; start < DEGREE; start += 2 * len) {
      uint32_t z = inv_zetas[(DEGREE + start) / (2 * len)];
      for (unsigned j = start; j < start + len; j++) {
        uint32_t t = p->c[j];
        p->c[j] = addq(t, p->c[j + len]);
        p->c[j + len] = mulq(z, subq(t, p->c[j + len]));
      }
    }
  uint32_t scale = powq(DEGREE, Q - 2);
  for (unsigned i = 0; i < DEGREE; i++) p->c[i] = mulq(p->c[i], scale);
}

static void sample_noise(poly *p, uint64_t nonce) {
  for (unsigned i = 0; i < DEGREE; i++) {
    uint64_t r = prf(nonce, i);
    p->c[i] = subq((r & 1) + (r >> 1 & 1), (r >> 2 & 1) + (r >> 3 & 1));
  }
}

static void mul_add(poly *acc, const poly *a, const poly *b) {
  for (unsigned i = 0; i < DEGREE; i++) acc->c[i] = addq(acc->c[i], mulq(a->c[i], b->c[i]));
}

static void encrypt_vote(ciphertext *ct, const poly *a, const poly *b, int choice, uint64_t nonce) {
  poly r;
  sample_noise(&r, nonce);
  sample_noise(&ct->u, nonce + 1);
  sample_noise(&ct->v, nonce + 2);
  ct->v.c[choice] = addq(ct->v.c[choice], DELTA);
  ntt(&r);
  ntt(&ct->u);
  ntt(&ct->v);
  mul_add(&ct->u, a, &r);
  mul_add(&ct->v, b, &r);
}

int main(void) {
  static ciphertext box[PRECINCTS];
  poly a, b, secret;
  unsigned expected[CANDIDATES] = {0}, counted[CANDIDATES] = {0};
  uint32_t psi = powq(3, (Q - 1) / (2 * DEGREE));
  for (unsigned i = 0; i < DEGREE; i++) {
    unsigned rev = 0;
    for (unsigned bit = 1; bit < DEGREE; bit <<= 1) rev = rev << 1 | !!(i & bit);
    zetas[i] = powq(psi, rev);
    inv_zetas[i] = powq(zetas[i], Q - 2);
    a.c[i] = prf(0, i) % Q;
  }
  sample_noise(&secret, 1);
  sample_noise(&b, 2);
  ntt(&secret);
  ntt(&b);
  mul_add(&b, &a, &secret);

  ciphertext *ballots = malloc(VOTERS * sizeof *ballots);
  if (!ballots) return 1;
  for (int v = 0; v < VOTERS; v++) {
    int choice = prf(3, v) % 13 % CANDIDATES;
    expected[choice]++;
    encrypt_vote(&ballots[v], &a, &b, choice, 10 + 3 * v);
  }
  for (int v = 0; v < VOTERS; v++) {
    ciphertext *sum = &box[v % PRECINCTS];
    for (unsigned i = 0; i < DEGREE; i++) {
      sum->u.c[i] = addq(sum->u.c[i], ballots[v].u.c[i]);
      sum->v.c[i] = addq(sum->v.c[i], ballots[v].v.c[i]);
    }
  }
  uint64_t digest = 0;
  for (int p = 0; p < PRECINCTS; p++) {
    poly m;
    for (unsigned i = 0; i < DEGREE; i++) {
      m.c[i] = subq(box[p].v.c[i], mulq(box[p].u.c[i], secret.c[i]));
      digest = digest * 1000003 + m.c[i];
    }
    inverse_ntt(&m);
    for (int c = 0; c < CANDIDATES; c++) counted[c] += (m.c[c] + DELTA / 2) / DELTA % PLAIN_MOD;
  }
  for (int c = 0; c < CANDIDATES; c++) printf("%c: %u  ", 'A' + c, counted[c]);
  printf("\naudit %s\n", memcmp(counted, expected, sizeof counted) ? "failed" : "passed");
  printf("checksum %016" PRIx64 "\n", digest);
  free(ballots);
  return 0;
}
