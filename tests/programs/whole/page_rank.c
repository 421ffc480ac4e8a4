/* PageRank by power iteration over a graph in compressed sparse rows. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
#define PAGES 2001
#else
#define PAGES 60001
#endif
#define ROUNDS 300

struct graph {
    int pages, *first, *source, *links_out;
};

static double iterate(const struct graph *g, const double *rank, double *share, double *next)
{
    for (int p = 0; p < g->pages; p++)
        share[p] = g->links_out[p] ? rank[p] / g->links_out[p] : 0;
    double change = 0;
    for (int p = 0; p < g->pages; p++) {
        double sum = 0;
        for (int e = g->first[p]; e < g->first[p + 1]; e++)
            sum += share[g->source[e]];
        next[p] = 0.15 / g->pages + 0.85 * sum;
        change += fabs(next[p] - rank[p]);
    }
    return change;
}

int main(void)
{
    struct graph g = { PAGES, malloc((PAGES + 1) * sizeof(int)), malloc(PAGES * 32 * sizeof(int)),
                       calloc(PAGES, sizeof(int)) };
    double *rank = malloc(PAGES * sizeof *rank), *next = malloc(PAGES * sizeof *next);
    double *share = malloc(PAGES * sizeof *share), change = 0;
    if (!g.first || !g.source || !g.links_out || !rank || !next || !share)
        return 1;
    int edges = 0;
    for (int p = 0; p < PAGES; p++) {
        g.first[p] = edges;
        for (int k = 2 + rand() % 28; k > 0; k--)
            g.links_out[g.source[edges++] = rand() % PAGES]++;
        rank[p] = 1.0 / PAGES;
    }
    g.first[PAGES] = edges;
    for (int round = 0; round < ROUNDS; round++) {
        change += iterate(&g, rank, share, next);
        double *swap = rank;
        rank = next;
        next = swap;
    }
    int top = 0;
    for (int p = 1; p < PAGES; p++)
        if (rank[p] > rank[top])
            top = p;
    printf("page_rank %d %a %a\n", top, rank[top], change);
    return 0;
}
