/* Lloyd's k-means clustering of points in a flat array. */
#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef SMALL
#define POINTS 1501
#else
#define POINTS 100001
#endif
#define DIM 12
#define K 40
#define ROUNDS 25

static float distance2(const float *a, const float *b)
{
    float sum = 0;
    for (int d = 0; d < DIM; d++)
        sum += (a[d] - b[d]) * (a[d] - b[d]);
    return sum;
}

static int assign(const float *points, int n, const float *centres, int *label)
{
    int moved = 0;
    for (int i = 0; i < n; i++) {
        int best = 0;
        float least = FLT_MAX;
        for (int c = 0; c < K; c++) {
            float d = distance2(points + i * DIM, centres + c * DIM);
            if (d < least) {
                least = d;
                best = c;
            }
        }
        if (label[i] != best) {
            label[i] = best;
            moved++;
        }
    }
    return moved;
}

static void recentre(const float *points, int n, float *centres, const int *label)
{
    float sums[K][DIM];
    int members[K];
    memset(sums, 0, sizeof sums);
    memset(members, 0, sizeof members);
    for (int i = 0; i < n; i++) {
        members[label[i]]++;
        for (int d = 0; d < DIM; d++)
            sums[label[i]][d] += points[i * DIM + d];
    }
    for (int c = 0; c < K; c++)
        for (int d = 0; d < DIM && members[c]; d++)
            centres[c * DIM + d] = sums[c][d] / members[c];
}

int main(void)
{
    float *points = malloc(sizeof(float) * POINTS * DIM), centres[K * DIM];
    int *label = calloc(POINTS, sizeof(int)), moved = 0;
    if (!points || !label)
        return 1;
    unsigned seed = 1;
    for (int i = 0; i < POINTS * DIM; i++) {
        seed = seed * 1664525 + 1013904223;
        points[i] = (seed >> 8) / 16777216.0f + i / DIM % 7 * (i % 3);
    }
    memcpy(centres, points, sizeof centres);
    for (int round = 0; round < ROUNDS; round++) {
        moved += assign(points, POINTS, centres, label);
        recentre(points, POINTS, centres, label);
    }
    printf("kmeans %d %a %a\n", moved, centres[0], centres[K * DIM - 1]);
    free(label);
    free(points);
    return 0;
}
