/* The areas of Voronoi cells on a grid. */
#include <stdio.h>
#include <stdlib.h>

struct site {
    int x, y, area;
};
struct map {
    int w, h, count;
    struct site *sites;
    short *owner;
};

static void assign(struct map *m)
{
    for (int s = 0; s < m->count; s++)
        m->sites[s].area = 0;
    for (int y = 0; y < m->h; y++)
        for (int x = 0; x < m->w; x++) {
            int best = -1, bd = 0;
            for (int s = 0; s < m->count; s++) {
                int d = abs(m->sites[s].x - x) + abs(m->sites[s].y - y);
                if (best < 0 || d < bd) {
                    best = s;
                    bd = d;
                }
            }
            m->owner[y * m->w + x] = best;
        }
    for (int i = 0; i < m->w * m->h; i++)
        m->sites[m->owner[i]].area++;
}

int main(void)
{
    struct map m = { 400, 300, 150 };
    m.sites = calloc(m.count, sizeof *m.sites);
    m.owner = malloc(m.w * m.h * sizeof(short));
    for (int s = 0; s < m.count; s++) {
        m.sites[s].x = rand() % m.w;
        m.sites[s].y = rand() % m.h;
    }
    assign(&m);
    for (int s = 0; s < 9; s++)
        printf("%d\n", m.sites[s].area);
}
