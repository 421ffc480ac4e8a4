/* Searches that append, print or rank what they find from deep inside a nest. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef N
#define N 300
#endif

static float x[N], y[N], z[N];
static int degree[N], neighbours[N * 400];

static void *checked(void *block)
{
    if (!block) {
        fputs("out of memory\n", stderr);
        exit(1);
    }
    return block;
}

static void *resized(void *block, size_t bytes)
{
    void *moved = realloc(block, bytes);
    if (!moved)
        abort();
    return moved;
}

static int list_neighbours(float reach)
{
    int count = 0;
    for (int i = 0; i < N; i++) { /* parallel */
        int start = count;
        for (int j = 0; j < N; j++) {
            float dx = x[i] - x[j], dy = y[i] - y[j], dz = z[i] - z[j];
            if (dx * dx + dy * dy + dz * dz < reach * reach && j != i)
                neighbours[count++] = j;
        }
        degree[i] = count - start;
    }
    return count;
}

struct pair {
    int a, b;
    double angle;
};

static struct pair *aligned_pairs(const float *u, int *found)
{
    struct pair *pairs = NULL;
    int count = 0, room = 0;
    for (int i = 0; i < N; i++) /* parallel */
        for (int j = i + 1; j < N; j++) {
            double dot = u[i] * u[j] + y[i] * y[j];
            double angle = dot / sqrt((u[i] * u[i] + y[i] * y[i]) * (u[j] * u[j] + y[j] * y[j]));
            if (angle < 0.999999)
                continue;
            if (count == room)
                pairs = resized(pairs, (room = 2 * room + 4) * sizeof *pairs);
            pairs[count++] = (struct pair){ i, j, angle };
        }
    *found = count;
    return pairs;
}

static void print_triples(int limit)
{
    for (int a = 1; a < limit; a++) /* parallel */
        for (int b = a; b < limit; b++) {
            int c = (int)sqrt(a * a + b * b);
            if (c * c == a * a + b * b && a % 7 == 0)
                printf("%d %d %d\n", a, b, c);
        }
}

static void keep_best(void)
{
    enum { KEPT = 8 };
    double best[KEPT] = { 0 };
    int where[KEPT] = { 0 };
    for (int i = 0; i < N; i++) /* parallel */
        for (int j = 0; j < N / 8; j++) {
            double score = 0;
            for (int k = 0; k < 24; k++)
                score += (x[(i + k) % N] - z[j + k]) * (score > 1 ? 0.5 : 1.5);
            if (score <= best[KEPT - 1])
                continue;
            int at = KEPT - 1;
            for (; at > 0 && best[at - 1] < score; at--) {
                best[at] = best[at - 1];
                where[at] = where[at - 1];
            }
            best[at] = score;
            where[at] = i * N + j;
        }
    for (int k = 0; k < KEPT; k++)
        printf("%a %d\n", best[k], where[k]);
}

/* Every pair is a finding, so the notes overflow in each iteration. */
static unsigned hash_all(void)
{
    unsigned hash = 1;
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < 100 * N; j++) {
            float far = sqrtf(x[i] + (float)j) / (y[j % N] + 1) / (z[i] + 2);
            if (far >= 0)
                hash = (hash << 5 | hash >> 27) ^ (unsigned)(far * 4096);
        }
    return hash;
}

/* The search reads what it has found, and a finding reads what the search later changes. */
static int entangled(void)
{
    static int taken[N], marks[N];
    int count = 0, sum = 0;
    for (int i = 0; i < N; i++) /* serial */
        for (int j = 0; j < N; j++)
            if (fabsf(x[i] - y[j]) < 0.01F && !taken[j] && count < N)
                taken[j] = ++count;
    for (int i = 0; i < N; i++) /* serial */
        for (int j = 0; j < N; j++) {
            marks[i] = j * j % 17;
            if (fabsf(x[i] - z[j]) < 0.01F)
                sum = (sum * 3 + marks[i]) % 9973;
        }
    return count + sum;
}

/* The finding stands in no branch, but a jump passes it. */
static int skip_some(void)
{
    int count = 0;
    for (int i = 0; i < N; i++) {
        float reach = x[i] * x[i] + y[i] * y[i];
        if (reach > 0.5F) {
            reach = sqrtf(reach) / (1 + x[i]);
            if (reach > 0.6F)
                continue;
            reach *= 3;
        }
        neighbours[count++] = (int)(reach * 1000);
    }
    return count;
}

/* Long runs of hits alternate with long runs of few. */
static unsigned keep_letters(void)
{
    static unsigned char text[40000], kept[40000];
    for (int i = 0; i < 40000; i++)
        text[i] = (unsigned char)(i / 9000 % 2 ? i * 7 % 40 : 31 + i % 90);
    int count = 0;
    for (int i = 0; i < 40000; i++)
        if (text[i] >= ' ')
            kept[count++] = text[i];
    unsigned hash = 0;
    while (count--)
        hash = hash * 31 + kept[count];
    return hash;
}

/* A hit is a pointer into scratch. */
static unsigned places_in_scratch(char *line)
{
    int count = 0;
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < N; j++)
            line[j] = (char)(100 * sqrtf(fabsf(x[i] - y[j])));
        for (int level = 0; level < 9; level++) {
            char *hit = memchr(line, level, N);
            if (hit)
                neighbours[count++] = (int)(hit - line);
        }
    }
    unsigned hash = 0;
    while (count--)
        hash = hash * 31 + (unsigned)neighbours[count];
    return hash;
}

int main(void)
{
    float *u = checked(malloc(N * sizeof *u));
    unsigned seed = 7, hash = 0;
    for (int i = 0; i < 3 * N; i++) {
        seed = seed * 1664525 + 1013904223;
        (i % 3 == 0 ? x : i % 3 == 1 ? y : z)[i / 3] = (float)(seed >> 8) / (1 << 24);
    }
    for (float *p = u, *q = x; q < x + N; q++)
        *p++ = *q + 0.5F;
    int count = list_neighbours(2 / cbrtf(N));
    for (int i = 0; i < count; i++)
        hash = hash * 31 + (unsigned)(neighbours[i] + degree[i % N]);
    struct pair *pairs = aligned_pairs(u, &count);
    for (int i = 0; i < count; i++)
        hash = hash * 31 + (unsigned)(pairs[i].a * N + pairs[i].b + (pairs[i].angle > 0.9999995));
    print_triples(N);
    keep_best();
    printf("%d %u %u %d\n", count, hash, hash_all(), entangled());
    printf("%d %u\n", skip_some(), keep_letters());
    printf("%u\n", places_in_scratch(checked(malloc(N))));
    free(pairs);
    free(u);
    return 0;
}
