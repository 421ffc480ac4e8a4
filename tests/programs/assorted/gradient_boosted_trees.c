// Fits histogram-based gradient boosted trees (logistic loss) to a synthetic
// customer churn table and scores a held-out set.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
#define ROWS 1500
#define ROUNDS 6
#else
#define ROWS 50000
#define ROUNDS 50
#endif
#define COLS 28
#define BINS 64
#define DEPTH 5
#define LAMBDA 1.0
#define ETA 0.2

struct table {
    size_t rows;
    uint8_t *col[COLS];
    uint8_t *label;
};

struct node {
    int feature, bin;
    double value;
    struct node *left, *right;
};

static uint32_t rng = 2463534242u;

static double uniform(void) {
    rng ^= rng << 13;
    rng ^= rng >> 17;
    rng ^= rng << 5;
    return rng / 4294967296.0;
}

static double sigmoid(double z) { return 1 / (1 + exp(-z)); }

static void *must(void *p) {
    if (!p) abort();
    return p;
}

static struct table make_table(size_t rows) {
    struct table t = {.rows = rows, .label = must(malloc(rows))};
    for (int c = 0; c < COLS; c++) t.col[c] = must(malloc(rows));
    for (size_t r = 0; r < rows; r++) {
        double x[COLS];
        for (int c = 0; c < COLS; c++) {
            x[c] = uniform();
            t.col[c][r] = (uint8_t)(x[c] * BINS);
        }
        double z = 5 * x[0] * x[3] - 3 * x[7] + 1.5 * sin(7 * x[11]) + (x[20] > 0.7 ? 2 * x[5] : -0.4);
        t.label[r] = uniform() < sigmoid(z);
    }
    return t;
}

static void free_table(struct table *t) {
    for (int c = 0; c < COLS; c++) free(t->col[c]);
    free(t->label);
}

static struct node *grow(const struct table *t, const double *g, const double *h,
                         size_t *idx, size_t n, int depth) {
    struct node *node = must(calloc(1, sizeof *node));
    double G = 0, H = 0, best = 0;
    for (size_t i = 0; i < n; i++) {
        G += g[idx[i]];
        H += h[idx[i]];
    }
    node->value = -ETA * G / (H + LAMBDA);
    if (depth == DEPTH || n < 40) return node;

    for (int c = 0; c < COLS; c++) {
        double hg[BINS] = {0}, hh[BINS] = {0}, gl = 0, hl = 0;
        for (size_t i = 0; i < n; i++) {
            size_t r = idx[i];
            hg[t->col[c][r]] += g[r];
            hh[t->col[c][r]] += h[r];
        }
        for (int b = 0; b < BINS - 1; b++) {
            gl += hg[b];
            hl += hh[b];
            if (hl < 2 || H - hl < 2) continue;
            double gain = gl * gl / (hl + LAMBDA) + (G - gl) * (G - gl) / (H - hl + LAMBDA)
                        - G * G / (H + LAMBDA);
            if (gain > best) {
                best = gain;
                node->feature = c;
                node->bin = b;
            }
        }
    }
    if (best < 1) return node;

    size_t mid = 0;
    for (size_t i = 0; i < n; i++) {
        size_t r = idx[i];
        if (t->col[node->feature][r] <= node->bin) {
            idx[i] = idx[mid];
            idx[mid++] = r;
        }
    }
    node->left = grow(t, g, h, idx, mid, depth + 1);
    node->right = grow(t, g, h, idx + mid, n - mid, depth + 1);
    return node;
}

static double predict(const struct node *n, const struct table *t, size_t r) {
    while (n->left) n = t->col[n->feature][r] <= n->bin ? n->left : n->right;
    return n->value;
}

static void free_tree(struct node *n) {
    if (!n) return;
    free_tree(n->left);
    free_tree(n->right);
    free(n);
}

int main(void) {
    struct table train = make_table(ROWS), test = make_table(ROWS / 4);
    struct node *trees[ROUNDS];
    double *score = must(calloc(ROWS, sizeof *score));
    double *g = must(malloc(ROWS * sizeof *g)), *h = must(malloc(ROWS * sizeof *h));
    size_t *idx = must(malloc(ROWS * sizeof *idx));

    for (int k = 0; k < ROUNDS; k++) {
        for (size_t r = 0; r < train.rows; r++) {
            double p = sigmoid(score[r]);
            g[r] = p - train.label[r];
            h[r] = p * (1 - p);
            idx[r] = r;
        }
        trees[k] = grow(&train, g, h, idx, train.rows, 0);
        for (size_t r = 0; r < train.rows; r++) score[r] += predict(trees[k], &train, r);
    }

    double loss = 0, checksum = 0;
    size_t right = 0;
    for (size_t r = 0; r < test.rows; r++) {
        double z = 0;
        for (int k = 0; k < ROUNDS; k++) z += predict(trees[k], &test, r);
        loss -= log(sigmoid(test.label[r] ? z : -z));
        right += (z > 0) == test.label[r];
        checksum += z * (r % 11 + 1);
    }
    for (size_t r = 0; r < train.rows; r++) checksum += score[r] * (r % 5 + 1);
    printf("test log loss %.6f, accuracy %zu/%zu\n", loss / test.rows, right, test.rows);
    printf("checksum %.6f\n", checksum);

    for (int k = 0; k < ROUNDS; k++) free_tree(trees[k]);
    free_table(&train);
    free_table(&test);
    free(score);
    free(g);
    free(h);
    free(idx);
    return 0;
}
