/* Assigns taxi pickups and drop-offs to polygonal fare zones, then builds
   an origin-destination table and revenue per zone. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
#define TRIPS 400
#define ZONE_SIDE 4
#else
#define TRIPS 1100000
#define ZONE_SIDE 12
#endif
#define ZONES (ZONE_SIDE * ZONE_SIDE)
#define CITY_KM 30.0

typedef struct { double x, y; } Point;
typedef struct {
    Point *ring, lo, hi;
    int vertices;
    double area, revenue;
} Zone;
typedef struct {
    Point from, to;
    int origin, destination;
    double fare;
} Trip;

static Zone zones[ZONES];
static int flows[ZONES][ZONES];
static uint64_t pcg = 0x853c49e6748fea9bULL;

static double next_double(void)
{
    uint64_t old = pcg;
    pcg = old * 6364136223846793005ULL + 109;
    uint32_t x = (uint32_t)((old >> 18 ^ old) >> 27), r = old >> 59;
    return (x >> r | x << (-r & 31)) / 4294967296.0;
}

static double downtown(void)
{
    double sum = next_double();
    sum += next_double();
    return CITY_KM * sum / 2;
}

static void draw_zone(Zone *z, int index)
{
    double pitch = CITY_KM / ZONE_SIDE, phase = 6 * next_double();
    Point c = {(index % ZONE_SIDE + 0.5) * pitch, (index / ZONE_SIDE + 0.5) * pitch};
    z->vertices = 40 + (int)(160 * next_double());
    z->ring = malloc(z->vertices * sizeof(Point));
    if (!z->ring) exit(1);
    z->lo = z->hi = c;
    for (int v = 0; v < z->vertices; v++) {
        double a = 6.283185307 * v / z->vertices;
        double r = pitch * (0.56 + 0.09 * sin(3 * a + phase) + 0.05 * next_double());
        Point p = z->ring[v] = (Point){c.x + r * cos(a), c.y + r * sin(a)};
        z->lo = (Point){fmin(z->lo.x, p.x), fmin(z->lo.y, p.y)};
        z->hi = (Point){fmax(z->hi.x, p.x), fmax(z->hi.y, p.y)};
    }
    for (int i = 0, j = z->vertices - 1; i < z->vertices; j = i++)
        z->area += (z->ring[j].x * z->ring[i].y - z->ring[i].x * z->ring[j].y) / 2;
}

static bool contains(const Zone *z, Point p)
{
    if (p.x < z->lo.x || p.x > z->hi.x || p.y < z->lo.y || p.y > z->hi.y) return false;
    bool inside = false;
    for (int i = 0, j = z->vertices - 1; i < z->vertices; j = i++) {
        Point a = z->ring[i], b = z->ring[j];
        if ((a.y > p.y) != (b.y > p.y) && p.x < a.x + (b.x - a.x) * (p.y - a.y) / (b.y - a.y))
            inside = !inside;
    }
    return inside;
}

/* Where zones overlap, the lowest number wins. */
static int locate(Point p)
{
    for (int z = 0; z < ZONES; z++)
        if (contains(&zones[z], p)) return z;
    return -1;
}

int main(void)
{
    Trip *trips = malloc(TRIPS * sizeof *trips);
    if (!trips) return 1;
    for (int z = 0; z < ZONES; z++) draw_zone(&zones[z], z);
    for (Trip *t = trips; t < trips + TRIPS; t++) {
        t->from.x = downtown();
        t->from.y = downtown();
        t->to.x = 0.6 * t->from.x + 0.4 * downtown();
        t->to.y = 0.6 * t->from.y + 0.4 * downtown();
    }

    for (int i = 0; i < TRIPS; i++) {
        Trip *t = &trips[i];
        t->origin = locate(t->from);
        t->destination = locate(t->to);
        t->fare = 3.0 + 2.2 * hypot(t->to.x - t->from.x, t->to.y - t->from.y);
        if (t->origin != t->destination) t->fare += 1.5;
    }

    int unmatched = 0;
    for (int i = 0; i < TRIPS; i++) {
        if (trips[i].origin < 0 || trips[i].destination < 0) {
            unmatched++;
            continue;
        }
        flows[trips[i].origin][trips[i].destination]++;
        zones[trips[i].origin].revenue += trips[i].fare;
    }

    int richest = 0, from = 0, to = 1;
    uint32_t check = 1;
    for (int a = 0; a < ZONES; a++) {
        if (zones[a].revenue / zones[a].area > zones[richest].revenue / zones[richest].area) richest = a;
        for (int b = 0; b < ZONES; b++) {
            if (a != b && flows[a][b] > flows[from][to]) { from = a; to = b; }
            check = check * 65599 + flows[a][b];
        }
        free(zones[a].ring);
    }
    printf("unmatched trips: %d\nbusiest pair: %d -> %d (%d trips)\n", unmatched, from, to, flows[from][to]);
    printf("top zone %d: %.2f per km2\n", richest, zones[richest].revenue / zones[richest].area);
    printf("checksum %08x\n", (unsigned)check);
    free(trips);
    return 0;
}
