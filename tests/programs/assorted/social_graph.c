// Clustering coefficients and sampled closeness centrality of a skewed random graph.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
#define VERTICES 400
#define SOURCES 12
#else
#define VERTICES 20000
#define SOURCES 160
#endif
#define EDGES (VERTICES * 10)

typedef struct {
    uint32_t n;
    uint32_t *offset, *target;
} graph_t;

static uint64_t splitmix(uint64_t x)
{
    x += 0x9e3779b97f4a7c15ULL;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
    return x ^ (x >> 31);
}

static int compare_u64(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

static graph_t make_graph(void)
{
    uint64_t *arcs = malloc(2 * EDGES * sizeof *arcs);
    for (size_t e = 0; e < EDGES; e++) {
        uint64_t u = splitmix(3 * e) % VERTICES;
        uint64_t v = splitmix(3 * e + 1) % VERTICES * (splitmix(3 * e + 2) % VERTICES) / VERTICES;
        arcs[2 * e] = u << 32 | v;
        arcs[2 * e + 1] = v << 32 | u;
    }
    qsort(arcs, 2 * EDGES, sizeof *arcs, compare_u64);
    graph_t g = { VERTICES, calloc(VERTICES + 1, sizeof(uint32_t)),
                  malloc(2 * EDGES * sizeof(uint32_t)) };
    size_t kept = 0;
    for (size_t e = 0; e < 2 * EDGES; e++) {
        uint32_t u = arcs[e] >> 32, v = (uint32_t)arcs[e];
        if (u == v || (e > 0 && arcs[e] == arcs[e - 1]))
            continue;
        g.target[kept++] = v;
        g.offset[u + 1]++;
    }
    for (uint32_t v = 0; v < g.n; v++)
        g.offset[v + 1] += g.offset[v];
    free(arcs);
    return g;
}

static uint32_t common_neighbours(const graph_t *g, uint32_t u, uint32_t v)
{
    const uint32_t *a = g->target + g->offset[u], *a_end = g->target + g->offset[u + 1];
    const uint32_t *b = g->target + g->offset[v], *b_end = g->target + g->offset[v + 1];
    uint32_t count = 0;
    while (a < a_end && b < b_end) {
        if (*a < *b)
            a++;
        else if (*b < *a)
            b++;
        else
            count++, a++, b++;
    }
    return count;
}

static double closeness(const graph_t *g, uint32_t source, int *distance, uint32_t *queue)
{
    size_t head = 0, tail = 0;
    uint64_t total = 0;
    for (uint32_t v = 0; v < g->n; v++)
        distance[v] = -1;
    distance[source] = 0;
    queue[tail++] = source;
    while (head < tail) {
        uint32_t u = queue[head++];
        total += distance[u];
        for (uint32_t e = g->offset[u]; e < g->offset[u + 1]; e++) {
            uint32_t v = g->target[e];
            if (distance[v] < 0) {
                distance[v] = distance[u] + 1;
                queue[tail++] = v;
            }
        }
    }
    return total ? (double)(tail - 1) / total : 0.0;
}

int main(void)
{
    graph_t g = make_graph();
    double *clustering = malloc(g.n * sizeof *clustering);
    uint64_t corners = 0;
    for (uint32_t u = 0; u < g.n; u++) {
        uint64_t links = 0, degree = g.offset[u + 1] - g.offset[u];
        for (uint32_t e = g.offset[u]; e < g.offset[u + 1]; e++)
            links += common_neighbours(&g, u, g.target[e]);
        clustering[u] = degree > 1 ? (double)links / (degree * (degree - 1)) : 0.0;
        corners += links;
    }
    double mean = 0;
    for (uint32_t u = 0; u < g.n; u++)
        mean += clustering[u] / g.n;
    printf("%llu triangles, mean clustering %a\n", (unsigned long long)corners / 6, mean);

    int *distance = malloc(g.n * sizeof *distance);
    uint32_t *queue = malloc(g.n * sizeof *queue);
    double score[SOURCES], sum = 0;
    for (int s = 0; s < SOURCES; s++)
        score[s] = closeness(&g, splitmix(~(uint64_t)s) % g.n, distance, queue);
    int best = 0;
    for (int s = 0; s < SOURCES; s++) {
        sum += score[s];
        if (score[s] > score[best])
            best = s;
    }
    printf("most central sample %d, total closeness %a\n", best, sum);
    free(distance);
    free(queue);
    free(clustering);
    free(g.offset);
    free(g.target);
    return 0;
}
