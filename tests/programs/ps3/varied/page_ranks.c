/* PageRank by pulling along each page's incoming links. */
#include <stdio.h>
#include <stdlib.h>
typedef struct {
    int pages, *first, *from;
    float *rank, *next;
} Graph;
static void step(Graph *g)
{
    for (int v = 0; v < g->pages; v++) {
        float sum = 0;
        for (int e = g->first[v]; e < g->first[v + 1]; e++)
            sum += g->rank[g->from[e]];
        g->next[v] = 0.15f + 0.85f * sum / 9;
    }
    float *t = g->rank;
    g->rank = g->next;
    g->next = t;
}
int main(void)
{
    Graph g = { 20000 };
    g.first = malloc((g.pages + 1) * sizeof(int));
    g.from = malloc(g.pages * 16 * sizeof(int));
    g.rank = malloc(g.pages * sizeof(float));
    g.next = malloc(g.pages * sizeof(float));
    unsigned seed = 7;
    int edges = 0;
    for (int v = 0; v < g.pages; v++) {
        g.first[v] = edges;
        g.rank[v] = 1;
        for (int k = 2 + v * 7 % 15; k--;) {
            seed = seed * 1664525 + 1013904223;
            g.from[edges++] = (seed >> 8) % g.pages;
        }
    }
    g.first[g.pages] = edges;
    for (int i = 0; i < 25; i++)
        step(&g);
    double sum = 0;
    for (int v = 0; v < g.pages; v++)
        sum += g.rank[v];
    printf("%a\n", sum);
}
