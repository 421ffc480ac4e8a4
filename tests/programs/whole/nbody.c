/* Gravitating bodies, all pairs, kept as an array of records behind a global pointer. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef SMALL
#define BODIES 131
#else
#define BODIES 3001
#endif
#define STEPS 12

typedef struct {
    double x, y, z, vx, vy, vz, mass;
} Body;

Body *bodies;
int count;

static void accelerate(double dt)
{
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < count; j++) {
            if (i == j)
                continue;
            double dx = bodies[j].x - bodies[i].x;
            double dy = bodies[j].y - bodies[i].y;
            double dz = bodies[j].z - bodies[i].z;
            double d2 = dx * dx + dy * dy + dz * dz + 1e-4;
            double f = dt * bodies[j].mass / (d2 * sqrt(d2));
            bodies[i].vx += f * dx;
            bodies[i].vy += f * dy;
            bodies[i].vz += f * dz;
        }
    }
}

static void drift(double dt)
{
    for (Body *b = bodies; b < bodies + count; b++) {
        b->x += dt * b->vx;
        b->y += dt * b->vy;
        b->z += dt * b->vz;
    }
}

static double energy(void)
{
    double e = 0;
    for (int i = 0; i < count; i++) {
        Body *a = &bodies[i];
        e += 0.5 * a->mass * (a->vx * a->vx + a->vy * a->vy + a->vz * a->vz);
        for (int j = i + 1; j < count; j++) {
            double dx = a->x - bodies[j].x, dy = a->y - bodies[j].y, dz = a->z - bodies[j].z;
            e -= a->mass * bodies[j].mass / sqrt(dx * dx + dy * dy + dz * dz + 1e-4);
        }
    }
    return e;
}

int main(int argc, char **argv)
{
    count = argc > 1 ? atoi(argv[1]) : BODIES;
    bodies = calloc(count, sizeof *bodies);
    if (!bodies)
        return 1;
    srand(7);
    for (int i = 0; i < count; i++) {
        bodies[i].x = rand() / (double)RAND_MAX;
        bodies[i].y = rand() / (double)RAND_MAX;
        bodies[i].z = rand() / (double)RAND_MAX;
        bodies[i].mass = 1.0 / count;
    }
    for (int step = 0; step < STEPS; step++) {
        accelerate(0.001);
        drift(0.001);
    }
    printf("nbody %a\n", energy());
    free(bodies);
    return 0;
}
