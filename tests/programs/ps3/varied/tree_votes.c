/* Classifies samples with a forest of decision trees. */
#include <stdio.h>
#include <stdlib.h>
#define TREES 20
#define NODES 255
#define FEATURES 16
typedef struct {
    int feature, low, high;
    float threshold;
} Node;
static Node forest[TREES][NODES];
static int classify(const Node *tree, const float *x)
{
    const Node *n = tree;
    while (n->low)
        n = &tree[x[n->feature] < n->threshold ? n->low : n->high];
    return n->feature % 4;
}
int main(void)
{
    int count = 20000;
    float *x = malloc(count * FEATURES * sizeof *x);
    int *label = malloc(count * sizeof *label);
    unsigned seed = 1;
    for (int t = 0; t < TREES; t++)
        for (int i = 0; i < NODES; i++) {
            seed = seed * 1664525 + 1013904223;
            forest[t][i] = (Node){ seed >> 28, i < NODES / 2 ? 2 * i + 1 : 0, 2 * i + 2,
                                   (seed >> 8 & 255) / 256.f };
        }
    for (int i = 0; i < count * FEATURES; i++)
        x[i] = (i * 2654435761u >> 20) / 4096.f;
    for (int s = 0; s < count; s++) {
        int votes[4] = { 0 }, best = 0;
        for (int t = 0; t < TREES; t++)
            votes[classify(forest[t], x + s * FEATURES)]++;
        for (int c = 1; c < 4; c++)
            if (votes[c] > votes[best])
                best = c;
        label[s] = best;
    }
    unsigned h = 0;
    for (int s = 0; s < count; s++)
        h = h * 31 + label[s];
    printf("%u\n", h);
}
