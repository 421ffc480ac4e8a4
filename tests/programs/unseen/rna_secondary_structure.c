/* Folds a set of RNA transcripts to minimum free energy with a simplified
   Zuker recursion and summarises the structures. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef SMALL
#define TRANSCRIPTS 3
#define MIN_LEN 30
#else
#define TRANSCRIPTS 30
#define MIN_LEN 260
#endif
#define INF 1000000
#define MAX_LOOP 14
#define BRANCH 34
#define MIN(a, b) ((a) < (b) ? (a) : (b))

typedef struct {
    int n, energy;
    char *seq, *structure;
} Rna;

static int pair_strength(char a, char b)
{
    if ((a == 'G' && b == 'C') || (a == 'C' && b == 'G')) return 15;
    if ((a == 'A' && b == 'U') || (a == 'U' && b == 'A')) return 6;
    if ((a == 'G' && b == 'U') || (a == 'U' && b == 'G')) return 3;
    return 0;
}

static int hairpin(int size) { return 48 + size; }

/* Energy, in tenths of a kcal/mol, of the loop between pairs (i,j) and (p,q). */
static int interior(const char *s, int i, int j, int p, int q)
{
    int left = p - i - 1, right = j - q - 1;
    if (left + right == 0) return -pair_strength(s[i], s[j]) - pair_strength(s[p], s[q]);
    return 14 + 2 * (left + right) + 3 * abs(left - right);
}

static int **table(int n)
{
    int **t = malloc(n * sizeof *t);
    if (!t || !(t[0] = malloc(sizeof(int) * n * n))) exit(1);
    for (int i = 0; i < n; i++) {
        t[i] = t[0] + i * n;
        for (int j = 0; j < n; j++) t[i][j] = 0;
    }
    return t;
}

static void traceback(Rna *r, int **V, int **W, int i, int j, int paired)
{
    if (j - i < 4) return;
    if (!paired && W[i][j] != V[i][j]) {
        for (int k = i; k < j; k++)
            if (W[i][j] == W[i][k] + W[k + 1][j]) {
                traceback(r, V, W, i, k, 0);
                traceback(r, V, W, k + 1, j, 0);
                return;
            }
        return;
    }
    r->structure[i] = '(';
    r->structure[j] = ')';
    if (V[i][j] == hairpin(j - i - 1)) return;
    for (int p = i + 1; p <= i + 1 + MAX_LOOP && p < j - 4; p++)
        for (int q = j - 1; q >= p + 4 && (p - i) + (j - q) - 2 <= MAX_LOOP; q--)
            if (V[p][q] < INF && V[i][j] == V[p][q] + interior(r->seq, i, j, p, q)) {
                traceback(r, V, W, p, q, 1);
                return;
            }
    traceback(r, V, W, i + 1, j - 1, 0);
}

static void fold(Rna *r)
{
    int n = r->n, **V = table(n), **W = table(n);
    for (int span = 4; span < n; span++) {
        for (int i = 0; i + span < n; i++) {
            int j = i + span, v = INF;
            if (pair_strength(r->seq[i], r->seq[j])) {
                v = MIN(hairpin(span - 1), W[i + 1][j - 1] + BRANCH + 20);
                for (int p = i + 1; p <= i + 1 + MAX_LOOP && p < j - 4; p++)
                    for (int q = j - 1; q >= p + 4 && (p - i) + (j - q) - 2 <= MAX_LOOP; q--)
                        if (V[p][q] < INF) {
                            int e = V[p][q] + interior(r->seq, i, j, p, q);
                            v = MIN(v, e);
                        }
            }
            V[i][j] = v;
            for (int k = i; k < j; k++) v = MIN(v, W[i][k] + W[k + 1][j]);
            W[i][j] = v;
        }
    }
    r->energy = W[0][n - 1];
    memset(r->structure, '.', n);
    traceback(r, V, W, 0, n - 1, 0);
    free(V[0]); free(V);
    free(W[0]); free(W);
}

int main(void)
{
    Rna set[TRANSCRIPTS];
    unsigned x = 4711, hash = 2166136261u;
    for (int t = 0; t < TRANSCRIPTS; t++) {
        set[t].n = MIN_LEN + t * 37 % (MIN_LEN / 2);
        set[t].seq = calloc(set[t].n + 1, 1);
        set[t].structure = calloc(set[t].n + 1, 1);
        if (!set[t].seq || !set[t].structure) return 1;
        for (int i = 0; i < set[t].n; i++) {
            x = x * 69069u + 1;
            set[t].seq[i] = "ACGUGCGC"[(x >> 20) % (4 + t % 5)];
        }
    }
    for (int t = 0; t < TRANSCRIPTS; t++) fold(&set[t]);

    int best = 0, bases = 0, paired = 0;
    for (int t = 0; t < TRANSCRIPTS; t++) {
        if (set[t].energy * set[best].n < set[best].energy * set[t].n) best = t;
        for (const char *c = set[t].structure; *c; c++) {
            bases++;
            paired += *c != '.';
            hash = (hash ^ (unsigned)*c) * 16777619u;
        }
    }
    printf("most stable: transcript %d, %.1f kcal/mol\n%.60s\n", best, set[best].energy / 10.0, set[best].structure);
    printf("paired %d of %d bases\nchecksum %08x\n", paired, bases, hash);
    for (int t = 0; t < TRANSCRIPTS; t++) {
        free(set[t].seq);
        free(set[t].structure);
    }
    return 0;
}
