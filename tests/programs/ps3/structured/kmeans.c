/* k-means on points in three dimensions. */
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    float x, y, z;
    int cluster;
} Point;

typedef struct {
    float x, y, z;
} Centre;

static float distance2(const Point *p, const Centre *c)
{
    float dx = p->x - c->x, dy = p->y - c->y, dz = p->z - c->z;
    return dx * dx + dy * dy + dz * dz;
}

static int assign(Point *points, size_t count, const Centre *centres, int k)
{
    int moved = 0;
    for (size_t i = 0; i < count; i++) {
        int best = 0;
        float least = distance2(&points[i], &centres[0]);
        for (int c = 1; c < k; c++) {
            float d = distance2(&points[i], &centres[c]);
            if (d < least) {
                least = d;
                best = c;
            }
        }
        if (points[i].cluster != best)
            moved++;
        points[i].cluster = best;
    }
    return moved;
}

static void recentre(const Point *points, size_t count, Centre *centres, int k)
{
    Centre *sums = calloc(k, sizeof *sums);
    int *members = calloc(k, sizeof *members);
    for (const Point *p = points; p < points + count; p++) {
        sums[p->cluster].x += p->x;
        sums[p->cluster].y += p->y;
        sums[p->cluster].z += p->z;
        members[p->cluster]++;
    }
    for (int c = 0; c < k; c++)
        if (members[c])
            centres[c] =
                (Centre){ sums[c].x / members[c], sums[c].y / members[c], sums[c].z / members[c] };
    free(sums);
    free(members);
}

int main(int argc, char **argv)
{
    size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 20000;
    int k = argc > 2 ? atoi(argv[2]) : 32;
    Point *points = malloc(count * sizeof *points);
    Centre *centres = malloc(k * sizeof *centres);
    srand(7);
    for (size_t i = 0; i < count; i++) {
        points[i].x = rand() % 1000 / 10.0f;
        points[i].y = rand() % 1000 / 10.0f;
        points[i].z = rand() % 1000 / 10.0f;
        points[i].cluster = -1;
    }
    for (int c = 0; c < k; c++)
        centres[c] = (Centre){ points[c].x, points[c].y, points[c].z };
    for (int round = 0; round < 10; round++) {
        int moved = assign(points, count, centres, k);
        recentre(points, count, centres, k);
        printf("round %d: %d moved\n", round, moved);
    }
    printf("%.4f %.4f\n", centres[0].x, centres[k - 1].z);
    return 0;
}
