/* Classifies samples by the votes of their nearest neighbours, and prints the confusion matrix. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define FEATURES 32
#define CLASSES 5
#define K 7

struct sample {
    short features[FEATURES];
    int label;
};

static struct sample *make_samples(int count)
{
    struct sample *samples = malloc(count * sizeof *samples);
    for (struct sample *s = samples; s != samples + count; s++) {
        s->label = rand() % CLASSES;
        for (int f = 0; f < FEATURES; f += 2) {
            int noise = rand();
            s->features[f] = (s->label * f & 63) + (noise & 255);
            s->features[f + 1] = s->label * 9 + (noise >> 8 & 255);
        }
    }
    return samples;
}

static int distance(const struct sample *a, const struct sample *b)
{
    int sum = 0;
    for (int f = 0; f < FEATURES; f++) {
        int d = a->features[f] - b->features[f];
        sum += d * d;
    }
    return sum;
}

static int classify(const struct sample *query, const struct sample *known, int count)
{
    int best[K], labels[K], votes[CLASSES] = { 0 }, winner = 0;
    for (int i = 0; i < K; i++)
        best[i] = INT_MAX;
    for (int i = 0; i < count; i++) {
        int d = distance(query, &known[i]), at = K - 1;
        if (d >= best[at])
            continue;
        while (at > 0 && best[at - 1] > d) {
            best[at] = best[at - 1];
            labels[at] = labels[at - 1];
            at--;
        }
        best[at] = d;
        labels[at] = known[i].label;
    }
    for (int i = 0; i < K; i++)
        votes[labels[i]]++;
    for (int c = 1; c < CLASSES; c++)
        if (votes[c] > votes[winner])
            winner = c;
    return winner;
}

int main(void)
{
    int known_count = 1500, query_count = 1000, confusion[CLASSES][CLASSES] = { { 0 } };
    struct sample *known = make_samples(known_count), *queries = make_samples(query_count);
    for (int q = 0; q < query_count; q++)
        confusion[queries[q].label][classify(&queries[q], known, known_count)]++;
    for (int row = 0; row < CLASSES; row++)
        for (int column = 0; column < CLASSES; column++)
            printf("%4d%c", confusion[row][column], column == CLASSES - 1 ? '\n' : ' ');
    return 0;
}
