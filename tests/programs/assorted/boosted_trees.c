// Trains gradient-boosted regression trees on binned features, level by level, with histograms.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef SMALL
#define ROWS 600
#define FEATURES 6
#define TREES 3
#else
#define ROWS 60000
#define FEATURES 28
#define TREES 24
#endif
#define BINS 64
#define DEPTH 5
#define LEAVES (1 << DEPTH)

/* Node n has the children 2n and 2n + 1; the root is 1. */
typedef struct {
    int feature[LEAVES], threshold[LEAVES];
    float leaf[LEAVES];
} Tree;

typedef struct {
    double sum;
    int count;
} Bin;

static uint8_t *column[FEATURES];
static Bin histogram[FEATURES][LEAVES / 2][BINS];

static uint32_t scramble(uint32_t x)
{
    x *= 0x9e3779b1u;
    x ^= x >> 15;
    x *= 0x85ebca77u;
    return x ^ x >> 13;
}

static void choose_split(Tree *tree, int node, int slot)
{
    double best = -1;
    for (int f = 0; f < FEATURES; f++) {
        const Bin *bins = histogram[f][slot];
        Bin all = { 0, 0 }, low = { 0, 0 };
        for (int b = 0; b < BINS; b++) {
            all.sum += bins[b].sum;
            all.count += bins[b].count;
        }
        for (int b = 0; b < BINS - 1; b++) {
            low.sum += bins[b].sum;
            low.count += bins[b].count;
            double high = all.sum - low.sum;
            double gain =
                low.sum * low.sum / (low.count + 1) + high * high / (all.count - low.count + 1);
            if (gain > best) {
                best = gain;
                tree->feature[node] = f;
                tree->threshold[node] = b;
            }
        }
    }
}

static void grow(Tree *tree, const float *residual, int *node_of)
{
    Bin leaves[LEAVES] = { { 0, 0 } };
    for (int i = 0; i < ROWS; i++)
        node_of[i] = 1;
    for (int first = 1; first < LEAVES; first *= 2) {
        memset(histogram, 0, sizeof histogram);
        for (int f = 0; f < FEATURES; f++)
            for (int i = 0; i < ROWS; i++) {
                Bin *bin = &histogram[f][node_of[i] - first][column[f][i]];
                bin->sum += residual[i];
                bin->count++;
            }
        for (int slot = 0; slot < first; slot++)
            choose_split(tree, first + slot, slot);
        for (int i = 0; i < ROWS; i++) {
            int n = node_of[i];
            node_of[i] = 2 * n + (column[tree->feature[n]][i] > tree->threshold[n]);
        }
    }
    for (int i = 0; i < ROWS; i++) {
        leaves[node_of[i] - LEAVES].sum += residual[i];
        leaves[node_of[i] - LEAVES].count++;
    }
    for (int l = 0; l < LEAVES; l++)
        tree->leaf[l] = (float)(0.3 * leaves[l].sum / (leaves[l].count + 1));
}

static float predict(const Tree *trees, int count, int row)
{
    float sum = 0;
    for (const Tree *t = trees; t < trees + count; t++) {
        int n = 1;
        while (n < LEAVES)
            n = 2 * n + (column[t->feature[n]][row] > t->threshold[n]);
        sum += t->leaf[n - LEAVES];
    }
    return sum;
}

int main(void)
{
    static Tree forest[TREES];
    float *target = malloc(ROWS * sizeof(float)), *residual = malloc(ROWS * sizeof(float));
    int *node_of = malloc(ROWS * sizeof(int));
    for (int f = 0; f < FEATURES; f++) {
        column[f] = malloc(ROWS);
        for (int i = 0; i < ROWS; i++)
            column[f][i] = scramble(f * ROWS + i) % BINS;
    }
    for (int i = 0; i < ROWS; i++) {
        target[i] = 0.01f * column[0][i] * column[1][i] + (column[2][i] > 20 ? 5 : -5) +
                    0.2f * abs(column[3][i] - column[5][i]);
        residual[i] = target[i];
    }
    for (int t = 0; t < TREES; t++) {
        grow(&forest[t], residual, node_of);
        for (int i = 0; i < ROWS; i++)
            residual[i] -= forest[t].leaf[node_of[i] - LEAVES];
    }
    double error = 0;
    for (int i = 0; i < ROWS; i++) {
        double miss = predict(forest, TREES, i) - target[i];
        error += miss * miss;
    }
    printf("mean squared error %a, last root splits on %d\n", error / ROWS,
           forest[TREES - 1].feature[1]);
    for (int f = 0; f < FEATURES; f++)
        free(column[f]);
    free(target);
    free(residual);
    free(node_of);
    return 0;
}
