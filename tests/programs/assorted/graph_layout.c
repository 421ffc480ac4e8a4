// Draws a road network: all shortest paths by Dijkstra's method, then stress majorization.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
#define SIDE 7
#define ROUNDS 4
#else
#define SIDE 36
#define ROUNDS 25
#endif

struct road {
    int to;
    float length;
    struct road *next;
};

struct entry {
    float distance;
    int town;
};

struct heap {
    struct entry *items;
    int size;
};

struct point {
    float x, y;
};

static void push(struct heap *h, struct entry e)
{
    int i = h->size++;
    for (; i > 0 && h->items[(i - 1) / 2].distance > e.distance; i = (i - 1) / 2)
        h->items[i] = h->items[(i - 1) / 2];
    h->items[i] = e;
}

static struct entry pop(struct heap *h)
{
    struct entry top = h->items[0], last = h->items[--h->size];
    int i = 0, child;
    while ((child = 2 * i + 1) < h->size) {
        if (child + 1 < h->size && h->items[child + 1].distance < h->items[child].distance)
            child++;
        if (h->items[child].distance >= last.distance)
            break;
        h->items[i] = h->items[child];
        i = child;
    }
    h->items[i] = last;
    return top;
}

static void shortest_paths(struct road **roads, int n, int source, float *distance)
{
    struct heap heap = { malloc(4 * n * sizeof(struct entry)), 0 };
    for (int i = 0; i < n; i++)
        distance[i] = INFINITY;
    distance[source] = 0;
    push(&heap, (struct entry){ 0, source });
    while (heap.size > 0) {
        struct entry e = pop(&heap);
        if (e.distance > distance[e.town])
            continue;
        for (const struct road *r = roads[e.town]; r; r = r->next)
            if (e.distance + r->length < distance[r->to]) {
                distance[r->to] = e.distance + r->length;
                push(&heap, (struct entry){ distance[r->to], r->to });
            }
    }
    free(heap.items);
}

static double majorize(int n, const float *distance, const struct point *from, struct point *to)
{
    double stress = 0;
    for (int i = 0; i < n; i++) {
        float x = 0, y = 0, weights = 0, own_stress = 0;
        for (int j = 0; j < n; j++) {
            if (j == i)
                continue;
            float wanted = distance[i * n + j], weight = 1 / (wanted * wanted);
            float dx = from[i].x - from[j].x, dy = from[i].y - from[j].y;
            float apart = sqrtf(dx * dx + dy * dy) + 1e-6f;
            x += weight * (from[j].x + wanted * dx / apart);
            y += weight * (from[j].y + wanted * dy / apart);
            weights += weight;
            own_stress += weight * (apart - wanted) * (apart - wanted);
        }
        to[i].x = x / weights;
        to[i].y = y / weights;
        stress += own_stress;
    }
    return stress;
}

static void add_road(struct road **roads, int from, int to)
{
    struct road *r = malloc(sizeof *r);
    r->to = to;
    r->length = 1 + ((unsigned)(from + to) * 2654435761u >> 24) / 128.0f;
    r->next = roads[from];
    roads[from] = r;
}

int main(void)
{
    int n = SIDE * SIDE;
    struct road **roads = calloc(n, sizeof *roads);
    float *distance = malloc((size_t)n * n * sizeof *distance);
    struct point *place = malloc(n * sizeof *place), *moved = malloc(n * sizeof *moved);
    for (int i = 0; i < n; i++) {
        if (i % SIDE > 0) {
            add_road(roads, i, i - 1);
            add_road(roads, i - 1, i);
        }
        if (i >= SIDE && i % 5 != 3) {
            add_road(roads, i, i - SIDE);
            add_road(roads, i - SIDE, i);
        }
        place[i] = (struct point){ i % SIDE + sinf(i), i / SIDE + cosf(i) };
    }
    for (int i = 0; i < n; i++)
        shortest_paths(roads, n, i, distance + i * n);

    double stress = 0;
    for (int round = 0; round < ROUNDS; round++) {
        stress = majorize(n, distance, place, moved);
        struct point *old = place;
        place = moved;
        moved = old;
    }
    printf("stress %a, last town at %a %a\n", stress, place[n - 1].x, place[n - 1].y);
    for (int i = 0; i < n; i++)
        while (roads[i]) {
            struct road *r = roads[i];
            roads[i] = r->next;
            free(r);
        }
    free(roads);
    free(distance);
    free(place);
    free(moved);
    return 0;
}
