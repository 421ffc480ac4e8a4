/* A travelling salesman tour, improved by the best 2-opt move until none is left. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct city {
    double x, y;
};

static double distance(struct city a, struct city b)
{
    return sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y));
}

static int improve(const struct city *cities, int *tour, int n)
{
    double best = -1e-9;
    int from = -1, to = -1;
    for (int i = 0; i < n - 2; i++)
        for (int j = i + 2; j < n; j++) {
            struct city a = cities[tour[i]], b = cities[tour[i + 1]], c = cities[tour[j]],
                        d = cities[tour[(j + 1) % n]];
            double change = distance(a, c) + distance(b, d) - distance(a, b) - distance(c, d);
            if (change < best) {
                best = change;
                from = i + 1;
                to = j;
            }
        }
    for (int i = from, j = to; i < j; i++, j--) {
        int held = tour[i];
        tour[i] = tour[j];
        tour[j] = held;
    }
    return from >= 0;
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 500, moves = 0, *tour = malloc(n * sizeof *tour);
    struct city *cities = malloc(n * sizeof *cities);
    for (int i = 0; i < n; i++) {
        cities[i].x = drand48();
        cities[i].y = drand48();
        tour[i] = i;
    }
    while (improve(cities, tour, n))
        moves++;
    double total = 0;
    for (int i = 0; i < n; i++)
        total += distance(cities[tour[i]], cities[tour[(i + 1) % n]]);
    printf("%d %a\n", moves, total);
}
